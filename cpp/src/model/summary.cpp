#include "model/summary.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "base/sparse.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// No sum of checked rows exceeds twice `max_total`. With no rows, the ranges are infinite.
Summary::Summary(Span<const double> saved) : values_(saved.begin(), saved.end()) {
  for (Index at = 0; at < saved.size; ++at) {
    const bool is_range = at >= start(lows) && at < start(totals);
    const bool has_sign = at == mean_at || (at >= start(lows) && at < start(sizes));
    const double size = has_sign ? std::abs(saved[at]) : saved[at];
    if (size >= 0 && (is_range || size < limit::max_ratio)) continue;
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
  const auto read = [&](Index statistic) { return values_[start(statistic) + j]; };
  const double mean = std::min(std::max(read(totals) / weight(), read(lows)), read(highs));
  return {read(lows), read(highs), mean, read(nonzeros) > 0 ? read(sizes) / read(nonzeros) : 0};
}

Summary::Column Summary::reward() const {
  Column column = feature(dim());
  column.mean = values_[mean_at];
  return column;
}

double Summary::squares_about(double level) const {
  const double offset = values_[mean_at] - level;
  return values_[squares_at] + weight() * offset * offset;
}

// Chan's update of a mean and the squares about it, which loses nothing to a large mean.
void Summary::add_rewards(double weight, double mean, double squares) {
  const double share = weight / (this->weight() + weight);
  const double step = mean - values_[mean_at];
  values_[squares_at] += squares + this->weight() * share * step * step;
  values_[mean_at] += share * step;
  values_[weight_at] += weight;
}

void Summary::add(const VectorView& x, double y, double weight, double share) {
  if (weight == 0) return;
  const Index n = x.size + 1;
  const Scratch<> row(n);
  copy(x, row.data());
  row[n - 1] = y;
  double* __restrict own = &values_[sums];
  for (Index j = 0; j < n; ++j) {
    const double value = row[j];
    own[lows * n + j] = std::min(own[lows * n + j], value);
    own[highs * n + j] = std::max(own[highs * n + j], value);
    own[totals * n + j] += weight * value;
    own[sizes * n + j] += weight * std::abs(value);
    own[nonzeros * n + j] += value != 0 ? weight : 0;
  }
  values_[rows_at] += 1;
  values_[count_at] += share;
  add_rewards(weight, y, 0);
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
  const std::vector<double>& theirs = more.values_;
  const Index first_high = start(highs);
  const Index first_sum = start(totals);
  for (Index at = sums; at < length(values_); ++at) {
    double& own = values_[at];
    if (at >= first_sum) {
      own += theirs[at];
    } else {
      own = at < first_high ? std::min(own, theirs[at]) : std::max(own, theirs[at]);
    }
  }
  values_[rows_at] += more.rows();
  values_[count_at] += more.count();
  if (more.weight() > 0) add_rewards(more.weight(), theirs[mean_at], theirs[squares_at]);
}

void Summary::scale(double keep) {
  if (!*this) return;
  if (keep == 0) return clear();
  for (const Index at : {count_at, weight_at, squares_at})
    values_[at] = flushed(keep * values_[at]);
  for (Index at = start(totals); at < length(values_); ++at) {
    values_[at] = flushed(keep * values_[at]);
  }
}

}  // namespace linucb::detail
