#pragma once

#include <array>
#include <vector>

#include "linucb/detail/estimator.hpp"
#include "linucb/settings.hpp"

namespace linucb::detail {

// A few arms as a Cohort reads them: column-major doubles, padded with copies of the last arm.
class PackedArms {
 public:
  // False if some arm is not finite, or so long that a score could overflow.
  bool assign(const MatrixView& arms);

  const MatrixView& matrix() const { return matrix_; }

 private:
  std::vector<double> values_;
  MatrixView matrix_;
};

// Small LinUCB models with the same settings, one in each vector lane. Each makes, to the bit, the
// choices and updates of a LinUCB with ties going to the first. The caller makes all the checks.
class Cohort {
 public:
  template <class T>
  using Each = std::array<T, 8>;

  // How many lanes there are.
  static Index size();
  // Whether it is faster than as many separate policies.
  static bool suits(const Settings& settings, Index dim, Index arms);

  // Every lane starts as this estimator. The settings are resolved.
  Cohort(const Settings& settings, const Estimator& estimator);

  void assign(Index lane, const Estimator& estimator);
  Estimator estimator(Index lane) const;
  const Totals& totals(Index lane) const { return totals_[lane]; }
  double radius(Index lane) const { return radii_[lane]; }
  double log_det_ratio(Index lane) const;

  Each<Index> select(const PackedArms& arms) const;
  // Sets a lane's next row, of weight 1, with its totals. `update` learns them all at once.
  void stage(Index lane, const VectorView& x, double reward, const Totals& totals) {
    for (Index j = 0; j < dim_; ++j) rows_[j * size_ + lane] = x[j];
    rewards_[lane] = reward;
    totals_[lane].add(totals);
  }
  Each<Step> update();

 private:
  Settings settings_;
  Index dim_;
  Index size_ = size();
  Buffer<double> models_, rows_;  // interleaved
  Each<double> rewards_{}, radii_{};
  Each<Totals> totals_{};
};

}  // namespace linucb::detail
