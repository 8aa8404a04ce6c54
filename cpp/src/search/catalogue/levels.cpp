#include "search/catalogue/levels.hpp"

#include <algorithm>
#include <numeric>

namespace linucb::detail {

constexpr Index max_innermost = 256;                // arms
constexpr Index min_pivots = 48, max_pivots = 512;  // arms sampled to split a level
// A refresh renews stale widths among the best one in `renewed_ratio` arms, for about
// `renewal_share` times its own cost.
constexpr Index renewed_ratio = 4;
constexpr double renewal_share = 2;
// Cycles: for any refresh, for each level, for each arm split, and for each arm sampled.
constexpr double refresh_overhead = 600, level_cost = 120, split_cost = 4, sample_cost = 15;

// Whether reading the codes of all rows in order beats picking out those of the distinct rows.
static bool reads_all_codes(const Segment& segment) {
  return segment.codes && 4 * segment.distinct().count >= segment.size();
}

static Index room_for_means(const Segment& segment) {
  return reads_all_codes(segment) ? segment.size() : segment.distinct().count;
}

Levels::Levels(const Segment& source, const Estimator& estimator)
    : segment(source),
      rows(source.distinct().count),
      means(room_for_means(source)),
      widths(rows.size()) {
  for (Index size = length(rows);; size /= ratio) {
    Level& level = *levels_.emplace(levels_.begin());
    level.theta.resize(estimator.dim());
    if (size <= max_innermost) break;
  }
  levels_[0].rolling = true;
}

double Levels::bytes(const Segment& segment) {
  const Index d = segment.features.cols;
  const Index n = segment.distinct().count;
  Index sum = n * sizeof(std::uint32_t) + (n + room_for_means(segment)) * sizeof(double);
  for (Index size = n; size > 0; size /= ratio) sum += sizeof(Level) + d * sizeof(double);
  return static_cast<double>(sum);
}

double Levels::mean_cost() const {
  return segment.codes ? code_cost(segment.features.cols) : dot_cost(segment.features.cols);
}

double Levels::refresh_cost(Index outer) const {
  return static_cast<double>(arms_within(outer)) * (mean_cost() + split_cost) + refresh_overhead;
}

void Levels::refresh(Index outer, const Estimator& estimator, double radius, Widths& latest,
                     const Retired* retired) {
  if (restarts(outer)) {
    restart(estimator);
  } else {
    compute_means(levels_[0].begin, levels_[0].end, estimator);
    for (Index i = 1; i <= outer; ++i) move_means(levels_[i], estimator);
  }
  if (retired != nullptr) drop(outer, *retired);
  for (Index at = levels_[0].begin, end = levels_[outer].end; at < end; ++at) {
    widths[at] = latest[rows[at]];
  }
  renew_widths(outer, estimator, radius, latest);
  split(outer, estimator, radius);
}

// Puts all the arms back in the order of their rows, in which codes are read fastest, and bounds
// their means.
void Levels::restart(const Estimator& estimator) {
  const Rows distinct = segment.distinct();
  const Index n = distinct.count;
  if (distinct.picks != nullptr) {
    std::copy_n(distinct.picks, n, rows.data());
  } else {
    std::iota(rows.begin(), rows.end(), 0);
  }
  levels_[0].begin = levels_.back().retired = 0;
  levels_.back().end = n;
  if (!reads_all_codes(segment)) return compute_means(0, n, estimator);

  const MeanBound bound(*segment.codes, estimator.model());
  const Rows all{segment.features, 0, segment.size()};
  spent += parallel_pass(all, static_cast<double>(all.count) * mean_cost(),
                         [&](const Rows& some) { bound(some, means.data() + some.first); });
  for (Index at = 0; n < all.count && at < n; ++at) means[at] = means[rows[at]];
}

void Levels::compute_means(Index begin, Index end, const Estimator& estimator) {
  const Rows all{segment.features, begin, end - begin, rows.data()};
  const double cycles = static_cast<double>(all.count) * dot_cost(estimator.dim());
  spent += parallel_pass(all, cycles, [&](const Rows& some) {
    kernels().dots(some, estimator.model(), 0, means.data() + some.first);
  });
}

// Brings a level's means up to date. With codes, it adds to each a bound on its change since the
// snapshot, which is far tighter than a fresh bound.
void Levels::move_means(const Level& level, const Estimator& estimator) {
  if (level.taken.steps == estimator.movement().steps) return;
  if (!segment.codes) return compute_means(level.begin, level.end, estimator);
  const MeanBound bound(*segment.codes, estimator.model(), level.theta.data());
  const Rows all{segment.features, level.begin, level.end - level.begin, rows.data()};
  spent += parallel_pass(all, static_cast<double>(all.count) * mean_cost(), [&](const Rows& some) {
    double moves[code_block];
    for (Index first = some.first, end = first + some.count; first < end; first += code_block) {
      const Index count = std::min(code_block, end - first);
      bound({segment.features, first, count, rows.data()}, moves);
      for (Index i = 0; i < count; ++i) means[first + i] += moves[i];
    }
  });
}

void Levels::swap(Index a, Index b) {
  std::swap(rows[a], rows[b]);
  std::swap(means[a], means[b]);
  std::swap(widths[a], widths[b]);
}

// Moves each arm that is retired, with all its duplicates, to before the innermost level.
void Levels::drop(Index outer, const Retired& retired) {
  const Numbering numbering = segment.numbering(&retired, false);
  const auto is_retired = [&](std::uint32_t row) {  // and so are all its duplicates
    while (retired(numbering.row_of(row))) {
      row = segment.duplicates.after(row);
      if (row == 0) return true;
    }
    return false;
  };
  spent += static_cast<double>(arms_within(outer)) * hit_cost;
  Index front = levels_[0].begin;
  for (Index at = front, end = levels_[outer].end; at < end; ++at) {
    if (is_retired(rows[at])) swap(front++, at);
  }
  levels_[0].begin = front;
  levels_[outer].retired = retired.count();
}

// Calls visit(position) for each arm of a range with mean + radius·width ≥ `floor`, in order.
template <class Visit>
void Levels::for_reaching(Index begin, Index end, double radius, double floor, const Visit& visit) {
  constexpr Index stretch = 1024;
  std::uint32_t found[stretch];
  for (Index first = begin; first < end; first += stretch) {
    const Index n = std::min(stretch, end - first);
    const Index hits = kernels().reaching(&means[first], &widths[first], n, radius, floor, found);
    for (Index i = 0; i < hits; ++i) visit(first + found[i]);
  }
}

// An old width is still an upper bound, but if all were left the bounds would crowd just below the
// best score. So the most promising of the stale widths are renewed. A sample shows how many of
// them the refresh can afford.
void Levels::renew_widths(Index outer, const Estimator& estimator, double radius, Widths& latest) {
  if (radius == 0 || outer == 0) return;
  const Index begin = levels_[0].begin;
  const Index n = arms_within(outer);
  const Index size = std::min({n, std::max(n / 64, min_pivots), max_pivots / 2});
  std::pair<double, double> sample[max_pivots];  // a bound, and the cost of renewing it
  for (Index i = 0; i < size; ++i) {
    const Index at = begin + (2 * i + 1) * n / (2 * size);
    sample[i] = {means[at] + radius * widths[at],
                 latest.is_stale(rows[at]) ? latest.renewal_cost(rows[at]) : 0};
  }
  const Index promising = size / renewed_ratio;
  const auto is_higher = [](const auto& a, const auto& b) { return a.first > b.first; };
  std::nth_element(sample, sample + promising, sample + size, is_higher);
  std::sort(sample, sample + promising, is_higher);
  const double credit = renewal_share * refresh_cost(outer);
  double cost = 0;
  Index count = 0;
  while (count < promising && cost * static_cast<double>(n) < credit * static_cast<double>(size)) {
    cost += sample[count++].second;
  }
  if (cost == 0) return;

  std::uint32_t positions[Widths::max_batch];
  std::uint32_t picks[Widths::max_batch];
  Index waiting = 0;
  const double most = latest.spent + 2 * credit;  // in case many arms tie at the floor
  const auto flush = [&] {
    if (latest.spent < most) latest.renew({picks, waiting}, estimator);
    for (const Index at : Span(positions, std::exchange(waiting, 0))) widths[at] = latest[rows[at]];
  };
  for_reaching(begin, begin + n, radius, sample[count - 1].first, [&](Index at) {
    positions[waiting] = at;
    picks[waiting] = rows[at];
    waiting += static_cast<Index>(latest.is_stale(rows[at]));
    if (waiting == Widths::max_batch) flush();
  });
  flush();
}

// Moves roughly the best `wanted` arms of a range to its front, and returns where they end.
Index Levels::promote(Index begin, Index end, Index wanted, double radius) {
  const Index n = end - begin;
  if (wanted == 0 || n == 0) return begin;
  double sample[max_pivots];
  const Index size = std::min({n, std::max(n / 32, min_pivots), max_pivots});
  const auto bound = [&](Index i) { return means[begin + i] + radius * widths[begin + i]; };
  const double pivot =
      sample_quantile({sample, size}, std::min(size - 1, wanted * size / n), n, bound);
  spent += static_cast<double>(n) * split_cost + static_cast<double>(size) * sample_cost;

  const Index most = begin + 3 * wanted;  // in case many arms tie at the pivot
  Index front = begin;
  for_reaching(begin, end, radius, pivot, [&](Index at) {
    if (front < most) swap(front++, at);
  });
  return front;
}

// Deals the arms within a level out to it and the inner levels, and gives each a new snapshot.
// Their stored means must be upper bounds under the present θ̂.
void Levels::split(Index outer, const Estimator& estimator, double radius) {
  const Span<const double> theta = estimator.theta();
  const double norm = estimator.theta_norm();
  const Index begin = levels_[0].begin;
  Index end = levels_[outer].end;
  for (Index i = outer, size = (end - begin) / ratio; i >= 0; --i, size /= ratio) {
    Level& level = levels_[i];
    level.end = end;
    level.begin = end = i > 0 ? promote(begin, end, size, radius) : begin;
    std::copy(theta.begin(), theta.end(), level.theta.begin());
    level.theta_norm = norm;
    level.taken = level.measured = estimator.movement();
    level.rise = level.drift = level.cost = 0;
    level.top_rho = level.radius = radius;
    level.retired = levels_[outer].retired;
    if (level.begin == level.end) continue;
    const double* width = &widths[level.begin];
    level.max_width = kernels().highest(width, width, level.end - level.begin, 0);
    level.top = kernels().highest(&means[level.begin], width, level.end - level.begin, radius);
    spent += level_cost;
  }
}

}  // namespace linucb::detail
