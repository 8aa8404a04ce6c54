#include "search/catalogue/candidates.hpp"

#include <algorithm>

namespace linucb::detail {

constexpr double duplicate_cost = 5;       // cycles
constexpr double min_bounded_score = 100;  // cycles; a cheaper score is not worth more bounds

Candidates::Candidates(Levels& levels, Widths& widths, const Query& query)
    : levels_(levels),
      widths_(widths),
      segment_(levels.segment),
      query_(query),
      ranking_(query.ranking),
      d_(query.estimator.dim()) {}

std::uint32_t Candidates::next_duplicate(std::uint32_t row) {
  const std::uint32_t next = segment_.duplicates.after(row);
  if (next != 0) levels_.spent += duplicate_cost;
  return next;
}

bool Candidates::is_new(std::uint32_t row) const {
  return ranking_.allowed()(row) && !(revisiting && ranking_.holds(row));
}

bool Candidates::wanted(std::uint32_t row) {
  while (!is_new(row)) {
    row = next_duplicate(row);
    if (row == 0) return false;
  }
  return true;
}

void Candidates::examine(const Level& level) {
  if (count_ == 0) return;
  levels_.spent += 2 * candidate_overhead * static_cast<double>(count_);
  if (is_full()) room_ = std::min(2 * room_, max_batch);
  const Movement& now = query_.estimator.movement();
  const bool renews = level.rolling || level.taken.steps == now.steps;
  rolled_ = renews ? std::optional(level.drift) : std::nullopt;
  const double* theta = query_.estimator.model();
  for (Arm& arm : Span(batch_, count_)) {
    arm.mean = levels_.means[arm.at];
    arm.width = widths_[arm.row];
  }
  if (segment_.codes && !renews) {
    const MeanBound bound(*segment_.codes, theta, level.theta.data());
    run(code_cost(d_), bound);
    for (Index i = 0; i < count_; ++i) batch_[i].mean += first_[i];
    rule_out();
  }
  if (score_cost(d_) < min_bounded_score && !ranking_.has_offsets()) {
    return score({batch_, std::exchange(count_, 0)});
  }

  run(dot_cost(d_), [=](const Rows& rows, double* out) { kernels().dots(rows, theta, 0, out); });
  for (Index i = 0; i < count_; ++i) batch_[i].mean = first_[i];
  rule_out();
  bound_widths();
  score_best_first();
}

Span<std::uint32_t> Candidates::rows_of(Span<const Arm> arms) {
  for (Index i = 0; i < arms.size; ++i) picks_[i] = arms[i].row;
  return {picks_, arms.size};
}

template <class Kernel>
void Candidates::run(double cost_each, const Kernel& kernel) {
  if (count_ == 0) return;
  const Rows all{segment_.features, 0, count_, rows_of({batch_, count_}).data};
  levels_.spent += share_out(all, static_cast<double>(count_) * cost_each,
                             [&](const Rows& some) { kernel(some, first_ + some.first); });
}

void Candidates::bound_widths() {
  Span<std::uint32_t> rows = rows_of({batch_, count_});
  widths_.tighten(rows, query_.estimator);
  for (Arm& arm : Span(batch_, count_)) arm.width = widths_[arm.row];
  rule_out();
}

// In groups that grow, since the first few usually rule out the rest.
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
  widths_.score(rows_of(arms), query_.estimator, first_, second_);
  for (Index i = 0; i < arms.size; ++i) {
    arms[i].mean = first_[i];
    arms[i].width = second_[i];
    remember(arms[i]);
    const double score = first_[i] + query_.radius * second_[i];
    if (score >= ranking_.threshold()) offer(score, picks_[i]);
  }
}

// Offers a row and its duplicates.
void Candidates::offer(double score, std::uint32_t row) {
  do {
    const bool refused = is_new(row) && !ranking_.offer(score, row);
    if (refused && ranking_.ties_by_position() && !ranking_.has_offsets()) return;
    row = next_duplicate(row);
  } while (row != 0);
}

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
    std::uint32_t row = arm.row;
    while (!ranking_.allowed()(row) || ranking_.ceiling(bound, row) < ranking_.threshold()) {
      row = next_duplicate(row);
      if (row == 0) return true;
    }
    return false;
  };
  count_ = std::remove_if(batch_, batch_ + count_, falls_short) - batch_;
}

void Candidates::remember(const Arm& arm) {
  if (!rolled_) return;
  levels_.means[arm.at] = arm.mean - *rolled_ * arm.width;
  levels_.widths[arm.at] = arm.width;
}

}  // namespace linucb::detail
