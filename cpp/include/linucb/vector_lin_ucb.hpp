#pragma once

#include <cstdint>
#include <vector>

#include "linucb/detail/cohort.hpp"
#include "linucb/lin_ucb.hpp"

namespace linucb {

// n independent LinUCB policies that step together.
//
// `arms` is one K × d matrix for all of them or, with `stacked`, n such matrices one below another.
class VectorLinUCB {
 public:
  VectorLinUCB(Index dim, Index n, const Settings& settings = {});

  Index dim() const { return policies_[0].dim(); }
  Index size() const { return static_cast<Index>(policies_.size()); }
  Settings settings() const;
  LinUCB operator[](Index i) const;   // a copy
  std::vector<double> theta() const;  // n × d, row-major
  std::vector<double> radius() const;
  std::vector<Index> rounds() const;
  void set_alpha(double alpha);

  void select(const Arms& arms, Span<Index> out, bool stacked = false);
  // `out` is n × K, row-major.
  void ucb(const Arms& arms, Span<double> out, bool stacked = false) const;
  // Policy i learns row i.
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {});

  void merge(const VectorLinUCB& other);
  void forget(double keep);
  void reset();
  void reseed(std::uint64_t seed);
  void clear_cache();

  State state() const;
  void restore(const State& state);

 private:
  Index arms_each(const Arms& arms, bool stacked) const;
  template <class Use>
  void with_policy(Index i, const Use& use) const;
  void select_abreast(const detail::PackedArms& arms, Span<Index> out);
  void disband();

  std::vector<LinUCB> policies_;
  // While small policies choose among the same arms, their estimators live here, and those in
  // `policies_` are out of date.
  std::vector<detail::Cohort> cohorts_;
  std::optional<std::uint64_t> seed_;
};

}  // namespace linucb
