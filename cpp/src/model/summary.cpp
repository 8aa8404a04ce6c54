#include "model/summary.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/interrupt.hpp"
#include "base/sparse.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// A range may be infinite, as it is with no rows. A mean may have either sign.
Summary::Summary(Span<const double> saved) : values_(saved.begin(), saved.end()) {
  for (Index at = 0; at < saved.size; ++at) {
    const bool has_sign = at >= start(lows) && at < start(squares);
    const double size = has_sign ? std::abs(saved[at]) : saved[at];
    if (size >= 0 && ((has_sign && at < start(means)) || size < limit::max_ratio)) continue;
    fail("impossible state: a summary of the rows holds a NaN, or a huge or negative value");
  }
}

void Summary::clear() {
  std::fill(values_.begin(), values_.end(), 0.0);
  std::fill_n(&values_[start(lows)], dim() + 1, HUGE_VAL);
  std::fill_n(&values_[start(highs)], dim() + 1, -HUGE_VAL);
}

std::pair<double, double> Summary::beside_usual_reward() const {
  for (const auto& [at, statistic] : {std::pair(lowest_at, lows), std::pair(highest_at, highs)}) {
    if (values_[at] <= 0.6 * weight()) continue;
    const double distance = std::abs(read(means, dim()) - read(statistic, dim()));
    return {std::max(0.0, weight() - values_[at]), weight() * distance};
  }
  return {};
}

double Summary::squares_about(double level) const {
  const double offset = read(means, dim()) - level;
  return read(squares, dim()) + weight() * offset * offset;
}

// Adds other rows, of which more(j) gives the statistics of column j, and `at_low` and `at_high`
// the weights with their lowest and highest reward. The means and the squares follow Welford's
// update, which loses nothing to a large mean.
template <class Statistics>
void Summary::absorb(double more_weight, double at_low, double at_high, const Statistics& more) {
  const Index n = dim() + 1;
  const auto reward = more(n - 1);
  const double own_low = read(lows, n - 1);
  const double own_high = read(highs, n - 1);
  if (reward[lows] < own_low) values_[lowest_at] = 0;
  if (reward[lows] <= own_low) values_[lowest_at] += at_low;
  if (reward[highs] > own_high) values_[highest_at] = 0;
  if (reward[highs] >= own_high) values_[highest_at] += at_high;

  const double fraction = more_weight > 0 ? more_weight / (weight() + more_weight) : 0;
  const double reduced_weight = weight() * fraction;
  double* __restrict own = &values_[sums];
  for (Index j = 0; j < n; ++j) {
    const auto theirs = more(j);
    const double step = theirs[means] - own[means * n + j];
    own[lows * n + j] = std::min(own[lows * n + j], theirs[lows]);
    own[highs * n + j] = std::max(own[highs * n + j], theirs[highs]);
    own[means * n + j] += fraction * step;
    own[squares * n + j] += reduced_weight * step * step;
    for (const Index sum : {squares, sizes, nonzeros}) own[sum * n + j] += theirs[sum];
  }
  values_[weight_at] += more_weight;
}

void Summary::add(const VectorView& x, double y, double weight, double share) {
  if (weight == 0) return;
  absorb(weight, weight, weight, [=](Index j) {
    const double value = j < x.size ? x[j] : y;
    return std::array{value, value, value, 0.0, weight * std::abs(value), value != 0 ? weight : 0};
  });
  values_[rows_at] += 1;
  values_[count_at] += share;
}

void Summary::add(const Batch& batch, const Rows& rows, const VectorView& shares) {
  const RowReader x(rows.matrix);
  for (Index i = 0; i < rows.count; ++i) {
    poll_at_row(i);
    const Index row = rows[i];
    add(x(row), batch.rewards[row], batch.weight(row), shares.size > 0 ? shares[row] : 1);
  }
}

void Summary::add(const Summary& more) {
  if (more.rows() == 0) return;
  absorb(more.weight(), more.values_[lowest_at], more.values_[highest_at], [&](Index j) {
    std::array<double, statistics> column{};
    for (Index statistic = 0; statistic < statistics; ++statistic) {
      column[statistic] = more.read(statistic, j);
    }
    return column;
  });
  values_[rows_at] += more.rows();
  values_[count_at] += more.count();
}

void Summary::scale(double keep) {
  if (!*this) return;
  if (keep == 0) return clear();
  for (Index at = count_at; at < sums; ++at) values_[at] = flushed(keep * values_[at]);
  for (Index at = start(means); at < length(values_); ++at) {
    values_[at] = flushed((at < start(squares) ? 1 : keep) * values_[at]);
  }
}

}  // namespace linucb::detail
