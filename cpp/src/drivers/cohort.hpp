#pragma once

#include <array>
#include <vector>

#include "kernels/kernels.hpp"
#include "linucb/bandit.hpp"
#include "linucb/lin_ucb.hpp"

namespace linucb::detail {

// Copies of a small LinUCB that play the same fixed arms, one copy in each vector lane. Each makes,
// to the bit, the choices and updates of the policy itself, without its checks on every call.
class Cohort {
 public:
  static constexpr Index most = 8;
  template <class T>
  using Each = std::array<T, most>;

  static Index size() { return kernels().lanes; }
  // Whether it would be faster, and no check could fail in this many rounds.
  static bool suits(const LinUCB& policy, const LinearBandit& bandit, Index rounds);

  Cohort(const LinUCB& policy, const ArmSet& arms);

  Each<Index> select() const;
  Each<Step> update(const Each<Index>& arms, const Each<double>& rewards);

  double radius(Index lane) const { return radii_[lane]; }
  double log_det_ratio(Index lane) const;
  Estimator estimator(Index lane) const;

 private:
  const LinUCB& policy_;
  Index d_;
  Index count_;                  // of the arms, padded with copies of the last
  std::vector<double> columns_;  // the arms, column-major
  std::vector<double> squares_;  // their ‖x‖²
  Buffer<double> models_;        // interleaved
  Buffer<double> played_;        // the same
  Each<Totals> totals_;
  Each<double> radii_;
};

}  // namespace linucb::detail
