#include "search/catalogue/widths.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "model/spectrum.hpp"
#include "score/rough.hpp"

namespace linucb::detail {

constexpr Index min_gains_dim = 48;  // narrower rows are scored faster than they are caught up
constexpr Index min_rough = 16;      // rows for which it pays to round W to float32
// Widths fall like 1/√(t + d) in t steps, so a bound is stale after (t + d)/stale_ratio more.
constexpr Index stale_ratio = 8;
constexpr double widening_cost = 15;  // cycles for each row

static bool fits_float32(const Segment& segment, const Prior& prior) {
  return segment.codes && is_in_rough_range(segment.max_norm) &&
         is_in_rough_range(prior.max_width());
}

Widths::Widths(const Segment& segment, const Estimator& estimator, double max_width,
               std::shared_ptr<const Gains> gains)
    : segment_(segment),
      gains_(std::move(gains)),
      bounds_(segment.size()),
      fits_float32_(fits_float32(segment, estimator.prior())),
      fresh_cost_(fits_float32_ ? rough_cost(estimator.dim()) : score_cost(estimator.dim())),
      first_step_(estimator.movement().steps),
      followed_(estimator.movement()) {
  segment.measure({segment.features, 0, segment.size()}, bounds_.data());
  for (double& bound : bounds_) bound *= max_width;
  const Movement& moved = estimator.movement();
  const bool is_fitted = estimator.prior().fit().has_value();
  const bool has_few_rows = 16 * estimator.totals().rows <= static_cast<double>(estimator.dim());
  if (moved.is_from_rebuild && is_fitted && has_few_rows && moved.kept == 1 && moved.growth == 1) {
    bound_by_prior(estimator);
  }
  // After many rows, or under a fitted prior, these bounds are far from tight. They are then dated
  // so far back that they count as stale, and are too old to be caught up.
  const double weight = estimator.totals().weight;
  const bool loose = is_fitted ? weight > 0 : 4 * weight > static_cast<double>(estimator.dim());
  stamps_.assign(segment.size(), now() - (loose ? 1U << 30U : 0));
}

// Lowers the bounds to the widths under a fitted prior, which take O(d) each. Such a prior is far
// from λI, so they are far below max_width·‖x‖. After about d/16 rows even they rule out few arms.
void Widths::bound_by_prior(const Estimator& estimator) {
  const Index d = estimator.dim();
  const double allowance = rounding_allowance(d, estimator.movement().steps + 2) *
                           std::max(segment_.max_norm, limit::tiny_norm) *
                           estimator.prior().max_width();
  const Factors prior{estimator.model(), nullptr, true, {}, estimator.prior().whitening()};
  const Scratch<> means(padded(segment_.size()));
  const Scratch<> widths(padded(segment_.size()));
  const double cycles = static_cast<double>(segment_.size()) * young_cost(d, 0);
  parallel_pass({segment_.features, 0, segment_.size()}, cycles, [&](const Rows& some) {
    kernels().score_young(prior, some, {&means[some.first], &widths[some.first]});
  });
  for (Index i = 0; i < segment_.size(); ++i) {
    bounds_[i] = std::min(bounds_[i], widths[i] + allowance);
  }
}

bool Widths::can_use_gains(const Segment& segment, const Prior& prior) {
  return segment.features.cols >= min_gains_dim && fits_float32(segment, prior);
}

bool Widths::can_follow(const Estimator& estimator) const {
  const Movement& movement = estimator.movement();
  return movement.origin == followed_.origin &&
         movement.kept > limit::least_keep * followed_.kept &&
         movement.growth < limit::max_growth * followed_.growth;
}

bool Widths::follow(const Estimator& estimator) {
  const Movement before = std::exchange(followed_, estimator.movement());
  const std::int64_t steps = followed_.steps - first_step_;
  slack_ =
      rounding_allowance(estimator.dim(), steps) * std::max(segment_.max_norm, limit::tiny_norm);
  stale_age_ = std::min<Index>((steps + estimator.dim()) / stale_ratio, 1U << 29U);
  if (followed_.kept == before.kept && followed_.growth == before.growth) return false;
  widen(followed_.kept / before.kept, followed_.growth / before.growth,
        estimator.prior().max_width());
  return true;
}

// Raises each bound by what forgetting and merging can have added, with the rounding of both.
void Widths::widen(double keep, double growth, double prior_width) {
  const double before = slack_ * prior_width;
  const double after = before / std::sqrt(keep);
  const double widest = std::max(segment_.max_norm, limit::tiny_norm) * prior_width + before;
  for (double& bound : bounds_) {
    const double widened = width_after_forgetting(bound + before, widest, keep) + after;
    bound = std::min(growth * widened, limit::max_value);
  }
  spent += widening_cost * static_cast<double>(bounds_.size());
}

// width² ← width² − Σ⟨x, g⟩², over the gains since each bound was tight, and with room for the
// rounding. The rows that are too old for the kept gains are left in `rows`.
void Widths::catch_up(Span<std::uint32_t>& rows, const Estimator& estimator) {
  const Index d = estimator.dim();
  // A counting sort by age, in steps of a panel.
  Index next[Gains::oldest / panel + 2] = {};
  const auto is_due = [&](std::uint32_t row) { return can_catch_up(row) && age(row) > 0; };
  for (const std::uint32_t row : rows) {
    if (is_due(row)) ++next[age(row) / panel + 1];
  }
  const Index bins = gains_->span() / panel + 1;
  std::partial_sum(next, next + bins + 1, next);
  const Index n = next[bins];
  std::uint32_t picks[max_batch];
  std::uint32_t ages[max_batch];
  Index others = 0;
  Index total_age = 0;
  for (const std::uint32_t row : rows) {
    if (!can_catch_up(row)) rows[others++] = row;
    if (!is_due(row)) continue;
    const Index i = next[age(row) / panel]++;
    picks[i] = row;
    total_age += ages[i] = age(row);
  }
  rows.size = others;
  if (n == 0) return;

  const Index mean_age = total_age / n;
  const double cycles = static_cast<double>(n) * overlap_cost(d, mean_age);
  double squares[max_batch];
  spent += parallel_pass({segment_.features, 0, n, picks}, cycles, [&](const Rows& some) {
    kernels().overlaps(gains_->panels(), some, ages + some.first, squares + some.first);
  });

  double gain_norms[Gains::oldest + 1];
  gains_->norms_by_age({gain_norms, *std::max_element(ages, ages + n) + 1});
  const double gamma = float32_error(d);
  const double allowance = slack_ * estimator.prior().max_width();
  for (Index i = 0; i < n; ++i) {
    const std::uint32_t row = picks[i];
    const double computed = std::sqrt(std::max(0.0, squares[i] * (1 - gamma) - FLT_MIN));
    const double overlap =
        std::max(0.0, computed - gamma * segment_.norms[row] * gain_norms[ages[i]]);
    const double old = bounds_[row] + allowance;
    bounds_[row] = std::min(bounds_[row], std::sqrt((old - overlap) * (old + overlap)));
    stamps_[row] = now();
  }
}

void Widths::bound_in_float32(Span<const std::uint32_t> rows, const Estimator& estimator) {
  double squares[max_batch];
  const Rows all{segment_.features, 0, rows.size, rows.data};
  constexpr Index rounding = min_rough / 2;  // rounding W costs as much as this many rows
  const double cycles = static_cast<double>(rows.size + rounding) * fresh_cost_;
  // The threads take large pieces, since each rounds W for itself.
  const int threads = std::min<Index>(threads_for(cycles), rows.size / min_rough);
  parallel_ranges(rows.size, (rows.size + threads - 1) / threads, threads,
                  [&](Index first, Index count) {
                    kernels().rough_squares(estimator.model(),
                                            {all.matrix, first, count, all.picks}, squares + first);
                  });
  spent += call_cost + cycles / threads;

  const double norm = frobenius_norm(estimator);
  for (Index i = 0; i < rows.size; ++i) {
    const std::uint32_t row = rows[i];
    const double bound = rough_width(squares[i], norm * segment_.norms[row], estimator.dim());
    bounds_[row] = std::min(bounds_[row], bound);
    stamps_[row] = now();
  }
}

void Widths::tighten(Span<std::uint32_t>& rows, const Estimator& estimator) {
  if (gains_) catch_up(rows, estimator);
  if (!fits_float32_ || rows.size < min_rough) return;
  bound_in_float32(rows, estimator);
  rows.size = 0;
}

void Widths::renew(Span<std::uint32_t> rows, const Estimator& estimator) {
  alignas(64) double means[max_batch];
  alignas(64) double widths[max_batch];
  tighten(rows, estimator);
  if (rows.size > 0) score(rows, estimator, means, widths);
}

void Widths::score(Span<const std::uint32_t> rows, const Estimator& estimator, double* means,
                   double* widths) {
  const double* model = estimator.model();
  const bool blank = estimator.is_blank();
  const double each = blank ? dot_cost(estimator.dim()) : score_cost(estimator.dim());
  const Rows all{segment_.features, 0, rows.size, rows.data};
  spent += parallel_pass(all, static_cast<double>(rows.size) * each, [&](const Rows& some) {
    kernels().score({&model, 1}, some, {means + some.first, widths + some.first, 0, blank});
  });
  for (Index i = 0; i < rows.size; ++i) {
    bounds_[rows[i]] = widths[i];
    stamps_[rows[i]] = now();
  }
}

}  // namespace linucb::detail
