#pragma once

#include <cstdint>
#include <memory>

#include "arms/segment.hpp"
#include "model/estimator.hpp"
#include "search/passes.hpp"

namespace linucb::detail {

// For each row of a segment, an upper bound on its width, and the step at which that was last
// tight. Every method must be given the estimator that the constructor was.
class Widths {
 public:
  // The bounds start at max_width·‖x‖. `gains` are those of the estimator, or null.
  Widths(const Segment& segment, const Estimator& estimator, double max_width,
         std::shared_ptr<const Gains> gains);

  static constexpr Index bytes_per_row = sizeof(double) + sizeof(std::uint32_t);
  static constexpr Index max_batch = 2 * block_rows;
  // Whether this segment's bounds can be caught up: tightened by the gains since they were set.
  static bool can_use_gains(const Segment& segment, const Prior& prior);

  // Call this first in each decision. If the estimator has forgotten, merged or made a block update
  // since the last call, it widens the bounds and returns true.
  bool follow(const Estimator& estimator);
  // Whether `follow` may be called. If not, the estimator has changed too much for these bounds.
  bool can_follow(const Estimator& estimator) const;

  double operator[](Index row) const { return bounds_[row]; }
  // ηX of PROOF.md.
  double slack() const { return slack_; }
  // Whether enough has been learned since the row's bound was tight for a new one to be far lower.
  bool is_stale(Index row) const { return age(row) > stale_age_; }
  // The cycles to make it tight again.
  double renewal_cost(Index row) const {
    const Index d = segment_.features.cols;
    return can_catch_up(row) ? overlap_cost(d, age(row)) : fresh_cost_;
  }

  // These take at most `max_batch` rows, and the first two reorder them.

  // Tightens bounds by sums in float32, where those cost less than a score. The rows that it does
  // not tighten are left in `rows`.
  void tighten(Span<std::uint32_t>& rows, const Estimator& estimator);
  // Tightens every bound, by a score if need be.
  void renew(Span<std::uint32_t> rows, const Estimator& estimator);
  // Writes the exact means and widths, and takes those widths as the bounds.
  void score(Span<const std::uint32_t> rows, const Estimator& estimator, double* means,
             double* widths);

  double spent = 0;  // cycles, for the owner to collect

 private:
  // The steps since the row's bound was tight, modulo 2³². An age that is too low is safe.
  Index age(Index row) const { return now() - stamps_[row]; }
  std::uint32_t now() const { return static_cast<std::uint32_t>(followed_.steps); }
  bool can_catch_up(Index row) const { return gains_ && age(row) <= gains_->span(); }
  void catch_up(Span<std::uint32_t>& rows, const Estimator& estimator);
  void bound_in_float32(Span<const std::uint32_t> rows, const Estimator& estimator);
  void bound_by_prior(const Estimator& estimator);
  void widen(double keep, double growth, double prior_width);

  const Segment& segment_;
  std::shared_ptr<const Gains> gains_;
  Buffer<double> bounds_;
  Buffer<std::uint32_t> stamps_;  // the step at which each bound was last tight
  bool fits_float32_;
  double fresh_cost_;  // the cycles to bound a width without the gains
  std::int64_t first_step_;
  Movement followed_;  // as of the last call of `follow`
  double slack_ = 0;
  Index stale_age_ = 0;
};

}  // namespace linucb::detail
