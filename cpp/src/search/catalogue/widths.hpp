#pragma once

#include <cstdint>
#include <memory>

#include "arms/segment.hpp"
#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "model/estimator.hpp"

namespace linucb::detail {

constexpr double call_cost = 100;  // the cycles of one step of the search, beside its rows

// For each row of a segment, an upper bound on its width, and the step at which it was last tight.
// A call takes the estimator that it was made for, and adds its cycles to `spent`.
class Widths {
 public:
  // The bounds start at max_width·‖x‖. `gains` are those of the estimator, or null.
  Widths(const Segment& segment, const Estimator& estimator, double max_width,
         std::shared_ptr<const Gains> gains);

  static constexpr Index bytes_per_row = sizeof(double) + sizeof(std::uint32_t);
  static constexpr Index max_batch = 2 * block_rows;
  // Whether the widths of this segment can be caught up in float32.
  static bool can_use_gains(const Segment& segment, const Prior& prior);

  // Call this first in each decision. It widens the bounds after a `forget` or a `merge`, and
  // returns whether there was one.
  bool follow(const Estimator& estimator);
  // Whether that is still possible, after all that the estimator has done.
  bool can_follow(const Estimator& estimator) const;

  double operator[](Index row) const { return bounds_[row]; }
  // ηX of PROOF.md.
  double slack() const { return slack_; }
  // Whether enough has been learned since the row's bound was tight for a new one to be far lower.
  bool is_stale(Index row) const { return age(row) > stale_age_; }
  double renewal_cost(Index row) const {
    const Index d = segment_.features.cols;
    return can_catch_up(row) ? overlap_cost(d, age(row)) : fresh_cost_;
  }

  // These take at most `max_batch` rows, and the first two reorder them.

  // Tightens the bounds that float32 can for less than a score costs. The other rows are left in
  // `rows`.
  void tighten(Span<std::uint32_t>& rows, const Estimator& estimator);
  // Tightens them all.
  void renew(Span<std::uint32_t> rows, const Estimator& estimator);
  // The exact means and widths.
  void score(Span<const std::uint32_t> rows, const Estimator& estimator, double* means,
             double* widths);

  double spent = 0;

 private:
  // Modulo 2³², which is never more than the true age.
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
  Buffer<std::uint32_t> stamps_;
  bool fits_float32_;
  double fresh_cost_;  // of a width that is not caught up
  std::int64_t first_step_;
  Movement followed_;
  double slack_ = 0;
  Index stale_age_ = 0;
};

// Calls kernel(some rows) on pieces of `rows`, and returns each thread's share of the cycles.
template <class Kernel>
double share_out(const Rows& rows, double cycles, const Kernel& kernel) {
  poll(cycles);
  const int threads = threads_for(cycles);
  parallel_ranges(rows.count, widest_tile, threads, [&](Index first, Index count) {
    kernel(Rows{rows.matrix, rows.first + first, count, rows.picks});
  });
  return call_cost + cycles / threads;
}

}  // namespace linucb::detail
