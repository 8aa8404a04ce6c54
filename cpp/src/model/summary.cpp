#include "model/summary.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "base/sparse.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// With no rows, the ranges are infinite.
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

Summary::Column Summary::feature(Index j) const {
  if (weight() == 0) return {};
  const double nonzero = read(nonzeros, j);
  if (nonzero == 0) return {};
  return {read(lows, j), read(highs, j), read(means, j), read(sizes, j) / nonzero,
          std::sqrt(read(squares, j) / nonzero)};
}

std::pair<double, double> Summary::beside_usual_reward() const {
  for (const auto& [at, statistic] : {std::pair(lowest_at, lows), std::pair(highest_at, highs)}) {
    if (values_[at] <= 0.6 * weight()) continue;
    const double distance = std::abs(read(means, dim()) - read(statistic, dim()));
    return {std::max(0.0, weight() - values_[at]), weight() * distance};
  }
  return {};
}

// It comes before the ranges take in the same rewards.
void Summary::add_extremes(double low, double at_low, double high, double at_high) {
  const double own_low = read(lows, dim());
  const double own_high = read(highs, dim());
  values_[lowest_at] = (own_low <= low ? values_[lowest_at] : 0) + (low <= own_low ? at_low : 0);
  values_[highest_at] =
      (own_high >= high ? values_[highest_at] : 0) + (high >= own_high ? at_high : 0);
}

double Summary::squares_about(double level) const {
  const double offset = read(means, dim()) - level;
  return read(squares, dim()) + weight() * offset * offset;
}

// The means and the squares follow Welford's update, which loses nothing to a large mean.
void Summary::add(const VectorView& x, double y, double weight, double share) {
  if (weight == 0) return;
  const Index n = x.size + 1;
  const Scratch<> row(n);
  copy(x, row.data());
  row[n - 1] = y;
  add_extremes(y, weight, y, weight);
  const double pull = weight / (this->weight() + weight);
  const double surprise = this->weight() * pull;
  double* __restrict own = &values_[sums];
  for (Index j = 0; j < n; ++j) {
    const double value = row[j];
    const double step = value - own[means * n + j];
    own[lows * n + j] = std::min(own[lows * n + j], value);
    own[highs * n + j] = std::max(own[highs * n + j], value);
    own[means * n + j] += pull * step;
    own[squares * n + j] += surprise * step * step;
    own[sizes * n + j] += weight * std::abs(value);
    own[nonzeros * n + j] += value != 0 ? weight : 0;
  }
  values_[rows_at] += 1;
  values_[count_at] += share;
  values_[weight_at] += weight;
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
  const Index n = dim() + 1;
  add_extremes(more.read(lows, dim()), more.values_[lowest_at], more.read(highs, dim()),
               more.values_[highest_at]);
  const double pull = more.weight() > 0 ? more.weight() / (weight() + more.weight()) : 0;
  const double surprise = weight() * pull;
  double* own = &values_[sums];
  const double* theirs = &more.values_[sums];
  for (Index j = 0; j < n; ++j) {
    const double step = theirs[means * n + j] - own[means * n + j];
    own[lows * n + j] = std::min(own[lows * n + j], theirs[lows * n + j]);
    own[highs * n + j] = std::max(own[highs * n + j], theirs[highs * n + j]);
    own[means * n + j] += pull * step;
    own[squares * n + j] += surprise * step * step;
  }
  for (Index at = squares * n; at < statistics * n; ++at) own[at] += theirs[at];
  for (const Index at : {rows_at, count_at, weight_at}) values_[at] += more.values_[at];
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
