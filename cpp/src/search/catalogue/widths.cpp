#include "search/catalogue/widths.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace linucb::detail {

using namespace shortlisting;

Widths::Widths(const Segment& segment, const Estimator& estimator, double max_width,
               std::shared_ptr<const Gains> gains)
    : segment_(segment),
      gains_(std::move(gains)),
      bounds_(segment.size()),
      first_step_(estimator.movement().steps),
      followed_(estimator.movement()) {
  segment.measure({segment.features, 0, segment.size()}, bounds_.data());
  for (double& bound : bounds_) bound *= max_width;
  // After many rows these bounds are far from tight, which an age beyond any gain's stands for.
  const bool loose = 4 * estimator.totals().weight > static_cast<double>(estimator.dim());
  stamps_.assign(segment.size(), now() - (loose ? 1U << 30U : 0));
}

bool Widths::can_use_gains(const Segment& segment, const Prior& prior) {
  const auto is_in_range = [](double x) {
    return x < limit::gain_range && 1 < x * limit::gain_range;
  };
  return segment.codes && segment.features.cols >= catching_up::min_dim &&
         is_in_range(segment.max_norm) && is_in_range(prior.max_width());
}

bool Widths::can_follow(const Estimator& estimator) const {
  const Movement& movement = estimator.movement();
  return movement.origin == followed_.origin && movement.kept > least_keep * followed_.kept &&
         movement.growth < max_growth * followed_.growth;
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

// 1/width² ≥ keep/old² + (1 − keep)/widest², with the rounding before and after.
void Widths::widen(double keep, double growth, double prior_width) {
  const double before = slack_ * prior_width;
  const double after = before / std::sqrt(keep);
  const double widest = std::max(segment_.max_norm, limit::tiny_norm) * prior_width + before;
  for (double& bound : bounds_) {
    const double old = growth * (bound + before);
    const double share = std::min(1.0, old / widest);
    bound = std::min(old / std::sqrt(keep + (1 - keep) * share * share) + after, limit::max_value);
  }
  spent += widening_cost * static_cast<double>(bounds_.size());
}

double Widths::renewal_cost(Index row) const {
  const Index d = segment_.features.cols;
  return can_catch_up(row) ? overlap_cost(d, age(row)) : score_cost(d);
}

// width² ← width² − Σ⟨x, g⟩², with every rounding taken against it.
void Widths::catch_up(Span<std::uint32_t>& rows, const Estimator& estimator) {
  if (!gains_) return;
  const Index d = estimator.dim();
  std::uint64_t keys[max_batch];  // to sort the rows by age
  Index n = 0;
  Index others = 0;
  for (const std::uint32_t row : rows) {
    if (!can_catch_up(row)) {
      rows[others++] = row;
    } else if (age(row) > 0) {
      keys[n++] = static_cast<std::uint64_t>(age(row)) << 32U | row;
    }
  }
  rows.size = others;
  if (n == 0) return;
  std::sort(keys, keys + n);
  std::uint32_t picks[max_batch];
  std::uint32_t ages[max_batch];
  double cycles = 0;
  for (Index i = 0; i < n; ++i) {
    picks[i] = static_cast<std::uint32_t>(keys[i]);
    cycles += overlap_cost(d, ages[i] = keys[i] >> 32U);
  }
  double squares[max_batch];
  spent += share_out({segment_.features, 0, n, picks}, cycles, [&](const Rows& some) {
    kernels().overlaps(gains_->panels(), some, ages + some.first, squares + some.first);
  });

  const Scratch<> gain_norms(ages[n - 1] + 1);
  gains_->norms_by_age({gain_norms.data(), ages[n - 1] + 1});
  const double gamma = static_cast<double>(d + 4) * FLT_EPSILON;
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

void Widths::renew(Span<std::uint32_t> rows, const Estimator& estimator) {
  alignas(64) double means[max_batch];
  alignas(64) double widths[max_batch];
  catch_up(rows, estimator);
  if (rows.size > 0) score(rows, estimator, means, widths);
}

void Widths::score(Span<const std::uint32_t> rows, const Estimator& estimator, double* means,
                   double* widths) {
  const double* model = estimator.model();
  const bool blank = estimator.is_blank();
  const double each = blank ? dot_cost(estimator.dim()) : score_cost(estimator.dim());
  const Rows all{segment_.features, 0, rows.size, rows.data};
  spent += share_out(all, static_cast<double>(rows.size) * each, [&](const Rows& some) {
    kernels().score({&model, 1}, some, {means + some.first, widths + some.first, 0, blank});
  });
  for (Index i = 0; i < rows.size; ++i) {
    bounds_[rows[i]] = widths[i];
    stamps_[rows[i]] = now();
  }
}

}  // namespace linucb::detail
