#include "search/contenders.hpp"

#include <algorithm>
#include <cfloat>
#include <functional>

#include "score/rough.hpp"
#include "search/scan.hpp"

namespace linucb::detail {
namespace {

// The dearer a score is, the more rows wait before the best of them are scored.
constexpr double min_step = 48, max_step = 512;
constexpr Index growth = 4;  // from one group of rows that are scored to the next
// Widths in float32 pay only for at least this many rows, with at least this many features.
constexpr Index min_rough_rows = 96, min_rough_dim = 112;

}  // namespace

Contenders::Contenders(const RowScorer& scorer, double max_width, Ranking& ranking, bool shared)
    : scorer_(scorer),
      max_width_(max_width),
      ranking_(ranking),
      shared_(shared),
      first_group_(ranking.capacity() + 2),
      step_(std::max(growth * first_group_,
                     static_cast<Index>(std::clamp(2 * scorer.cost(), min_step, max_step)))),
      ceilings_(2 * step_),
      rows_(2 * step_) {}

void Contenders::add(Span<const std::uint32_t> rows, const double* ceilings) {
  for (Index i = 0, n = 0; i < rows.size; i += n) {
    n = std::min(rows.size - i, due_ - count_);
    if (ranking_.is_unfiltered()) {
      std::copy_n(&rows[i], n, &rows_[count_]);
      std::transform(ceilings + i, ceilings + i + n, &ceilings_[count_],
                     [](double c) { return sanitised(c); });
      count_ += n;
      if (count_ == due_) score_some();
    } else {
      for (Index at = i; at < i + n; ++at) add(rows[at], ceilings[at]);
    }
  }
}

// Scores the best few rows, to raise the threshold. If that rules out too few, it scores the rest.
void Contenders::score_some() {
  score_best(first_group_);
  if (count_ > step_) finish();
  due_ = count_ + step_;
}

double Contenders::finish() {
  rule_out();
  const Index before = count_;
  score_best(first_group_);
  tighten();
  // Ceilings that have ruled few rows out are no guide to the best, so then all are scored at once.
  const bool are_loose = 4 * (count_ + first_group_) > 3 * before;
  for (Index wanted = are_loose ? count_ : growth * first_group_; count_ > 0; wanted *= growth) {
    score_best(wanted);
  }
  return cycles_;
}

// A ceiling that at least `wanted` rows reach, and as a rule few more. It is found among the maxima
// of a few groups of rows.
double Contenders::cut(Index wanted) const {
  const Index groups = 3 * wanted;
  if (2 * count_ <= groups) return -HUGE_VAL;
  const Index size = std::min(groups, count_);
  const Scratch<> maxima(size);
  std::copy_n(ceilings_.data(), size, maxima.data());
  for (Index first = size; first < count_; first += size) {
    const double* next = &ceilings_[first];
    for (Index i = 0, end = std::min(size, count_ - first); i < end; ++i) {
      maxima[i] = std::max(maxima[i], next[i]);
    }
  }
  std::nth_element(maxima.data(), &maxima[wanted - 1], maxima.data() + size, std::greater<>());
  return maxima[wanted - 1];
}

// Scores and offers about `wanted` rows with the highest ceilings. Their ceilings become −∞, so
// that `rule_out` drops them.
void Contenders::score_best(Index wanted) {
  if (count_ == 0) return;
  const Scratch<std::uint32_t> picks(padded(count_));
  const Index found =
      kernels().reaching(ceilings_.data(), ceilings_.data(), count_, 0, cut(wanted), picks.data());
  for (std::uint32_t& at : Span(picks.data(), found)) {
    ceilings_[at] = -HUGE_VAL;
    at = rows_[at];
  }
  scan_range(scorer_.only({picks.data(), found}), {0, found}, ranking_, shared_);
  cycles_ += static_cast<double>(found) * scorer_.cost();
  rule_out();
}

bool Contenders::has_rough_widths() const {
  return scorer_.arms.cols >= min_rough_dim && scorer_.arms.col_stride == 1 &&
         scorer_.radius != 0 && !scorer_.model.diagonal && is_in_rough_range(max_width_);
}

// Lowers the ceilings to the mean plus a bound on the width from float32, where that pays. For a
// young model, the bound is on the prior's width, which is larger.
void Contenders::tighten() {
  const Index d = scorer_.arms.cols;
  if (count_ < min_rough_rows || !has_rough_widths()) return;
  const Rows rows{scorer_.arms, 0, count_, rows_.data()};
  const double cycles = static_cast<double>(count_) * rough_cost(d);
  poll(cycles);
  cycles_ += cycles;
  const Scratch<> squares(count_);
  const Scratch<> means(count_);
  const Scratch<> norms(count_);
  kernels().rough_squares(scorer_.model.model, rows, squares.data());
  kernels().dots(rows, scorer_.model.theta, 0, means.data());
  squared_norms(rows, norms.data());

  const double frobenius = std::sqrt(static_cast<double>(d)) * max_width_;
  const double theta_norm = std::sqrt(squared_norm({scorer_.model.theta, d})) + limit::tiny_norm;
  const double mean_error = 2 * static_cast<double>(d + 4) * DBL_EPSILON * theta_norm;
  for (Index i = 0; i < count_; ++i) {
    const double norm = std::sqrt(norms[i]);
    if (!is_in_rough_range(norm)) continue;
    const double width = rough_width(squares[i], frobenius * norm, d);
    const double bound = means[i] + mean_error * norm + scorer_.radius * width;
    // `add` keeps an unbounded row even if it is not allowed, and then it has no offset to read.
    const bool is_allowed = ceilings_[i] < DBL_MAX;
    ceilings_[i] = std::min(ceilings_[i], is_allowed ? ranking_.ceiling(bound, rows_[i]) : bound);
  }
  rule_out();
}

// Drops the rows whose ceilings are below the threshold.
void Contenders::rule_out() {
  const double floor = std::max(ranking_.threshold(), -DBL_MAX);
  Index left = 0;
  for (Index i = 0; i < count_; ++i) {
    const double ceiling = ceilings_[left] = ceilings_[i];
    rows_[left] = rows_[i];
    left += static_cast<Index>(ceiling >= floor);
  }
  count_ = left;
}

}  // namespace linucb::detail
