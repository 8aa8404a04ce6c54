#include "search/catalogue/candidates.hpp"

#include <algorithm>

namespace linucb::detail {

constexpr double duplicate_cost = 5;       // cycles to visit one duplicate
constexpr double min_bounded_score = 100;  // cycles; a cheaper score is not worth more bounds

Candidates::Candidates(Levels& levels, Widths& widths, const Query& query)
    : levels_(levels),
      widths_(widths),
      segment_(levels.segment),
      query_(query),
      ranking_(query.ranking),
      d_(query.estimator.dim()) {}

// Whether test(copy) holds for this row or one of its duplicates. It stops at the first.
template <class Test>
bool Candidates::any_copy(std::uint32_t row, const Test& test) {
  while (!test(row)) {
    row = segment_.duplicates.after(row);
    if (row == 0) return false;
    levels_.spent += duplicate_cost;
  }
  return true;
}

bool Candidates::wanted(std::uint32_t row) {
  return any_copy(row, [&](Index copy) { return is_new(copy); });
}

// The stages, each followed by `rule_out`: a bound on the mean from the codes, the exact mean, a
// bound on the width in float32, and the exact score.
void Candidates::examine(const Level& level) {
  if (count_ == 0) return;
  levels_.spent += 2 * candidate_overhead * static_cast<double>(count_);
  if (is_full()) room_ = std::min(2 * room_, max_batch);
  const Movement& now = query_.estimator.movement();
  const bool renews = level.rolling || level.taken.steps == now.steps;
  rise_ = renews ? std::optional(level.rise) : std::nullopt;
  const double* theta = query_.estimator.model();
  for (Arm& arm : Span(batch_, count_)) {
    arm.mean = levels_.means[arm.at];
    arm.width = widths_[arm.row];
  }
  if (segment_.codes && !renews) {
    const MeanBound bound(*segment_.codes, theta, level.theta.data());
    compute_means(code_cost(d_), bound);
    for (Index i = 0; i < count_; ++i) batch_[i].mean += new_means_[i];
    rule_out();
  }
  if (score_cost(d_) < min_bounded_score && !ranking_.has_offsets()) {
    return score({batch_, std::exchange(count_, 0)});
  }

  compute_means(dot_cost(d_),
                [=](const Rows& rows, double* out) { kernels().dots(rows, theta, 0, out); });
  for (Index i = 0; i < count_; ++i) batch_[i].mean = new_means_[i];
  rule_out();

  Span<std::uint32_t> rows = rows_of({batch_, count_});
  widths_.tighten(rows, query_.estimator);
  for (Arm& arm : Span(batch_, count_)) arm.width = widths_[arm.row];
  rule_out();
  score_best_first();
}

Span<std::uint32_t> Candidates::rows_of(Span<const Arm> arms) {
  for (Index i = 0; i < arms.size; ++i) picks_[i] = arms[i].row;
  return {picks_, arms.size};
}

// Has kernel(rows, out) write a mean, or a change in it, to `new_means_` for each arm of the batch.
template <class Kernel>
void Candidates::compute_means(double cost_each, const Kernel& kernel) {
  if (count_ == 0) return;
  const Rows all{segment_.features, 0, count_, rows_of({batch_, count_}).data};
  levels_.spent += parallel_pass(all, static_cast<double>(count_) * cost_each,
                                 [&](const Rows& some) { kernel(some, new_means_ + some.first); });
}

// Scores the arms with the highest bounds first, in groups that grow. Each rules out others.
void Candidates::score_best_first() {
  const auto is_lower = [radius = query_.radius](const Arm& a, const Arm& b) {
    return a.mean + radius * a.width < b.mean + radius * b.width;
  };
  for (Index size = ranking_.capacity() + 3; count_ > 0; size *= 6) {
    const Index rest = std::max<Index>(0, count_ - size);
    if (rest > 0) std::nth_element(batch_, batch_ + rest, batch_ + count_, is_lower);
    score({batch_ + rest, std::exchange(count_, rest) - rest});
    rule_out();
  }
}

void Candidates::score(Span<Arm> arms) {
  if (arms.size == 0) return;
  widths_.score(rows_of(arms), query_.estimator, new_means_, new_widths_);
  for (Index i = 0; i < arms.size; ++i) {
    arms[i].mean = new_means_[i];
    arms[i].width = new_widths_[i];
    remember(arms[i]);
    const double score = new_means_[i] + query_.radius * new_widths_[i];
    if (score >= ranking_.threshold()) offer(score, picks_[i]);
  }
}

// Offers a row and its duplicates. Where ties go by position, and there are no offsets, the ranking
// would refuse every duplicate after the first that it refuses.
void Candidates::offer(double score, std::uint32_t row) {
  any_copy(row, [&](Index copy) {
    const bool refused = is_new(copy) && !ranking_.offer(score, copy);
    return refused && ranking_.ties_by_position() && !ranking_.has_offsets();
  });
}

// Drops the arms whose bounds are below the threshold.
void Candidates::rule_out() {
  if (count_ == 0) return;
  if (!margin_) margin_ = query_.margin(query_.radius, query_.estimator.theta_norm());
  const double floor = ranking_.threshold() - *margin_;
  Index kept = 0;
  for (const Arm arm : Span(batch_, count_)) {
    remember(arm);
    batch_[kept] = arm;
    kept += static_cast<Index>(arm.mean + query_.radius * arm.width >= floor);
  }
  count_ = kept;
  if (!ranking_.has_offsets()) return;
  // A row stands for its duplicates too, which may have other offsets.
  const auto falls_short = [&](const Arm& arm) {
    const double bound = arm.mean + query_.radius * arm.width + *margin_;
    return !any_copy(arm.row, [&](Index copy) {
      return ranking_.allowed()(copy) && !(ranking_.ceiling(bound, copy) < ranking_.threshold());
    });
  };
  count_ = std::remove_if(batch_, batch_ + count_, falls_short) - batch_;
}

// Stores an arm's bounds in its level, as bound 6 of PROOF.md says, if the level may take them.
void Candidates::remember(const Arm& arm) {
  if (!rise_) return;
  levels_.means[arm.at] = arm.mean - *rise_ * arm.width;
  levels_.widths[arm.at] = arm.width;
}

}  // namespace linucb::detail
