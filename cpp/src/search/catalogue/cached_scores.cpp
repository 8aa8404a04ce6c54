#include "search/catalogue/cached_scores.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/memory.hpp"
#include "base/threads.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

using namespace shortlisting;

CachedScores::CachedScores(const Catalogue& source)
    : catalogue(source),
      rows(source.order),
      means(rows.size()),
      widths(rows.size()),
      renewed_share_(
          std::min(1.0, 3 * dot_cost(source.features.cols) / score_cost(source.features.cols))) {}

Levels CachedScores::build(const Cluster& cluster, const Estimator& estimator, double radius) {
  const bool tight = !cluster.centre.empty();
  Levels levels;
  for (Index size = cluster.end - cluster.begin;; size /= ratio) {
    Level& level = *levels.emplace(levels.begin());
    level.begin = cluster.begin;
    level.end = cluster.end;
    if (size <= (tight ? max_innermost_tight : max_innermost)) break;
    if (size >= snapshot_arms * estimator.dim()) level.snapshot = estimator;
  }
  levels[0].rolling = !tight;
  rescore(cluster.begin, cluster.end, estimator);
  split(levels, length(levels) - 1, estimator, radius);
  return levels;
}

// Every mean is renewed. An old width is still an upper bound, so only promising ones need to be.
void CachedScores::refresh(Levels& levels, Index outer, const Estimator& estimator, double radius) {
  const Index begin = levels[0].begin;
  Index end = levels[outer].end;
  if (renewed_share_ < max_renewed && end - begin > max_innermost) {
    for_rows(begin, end, dot_cost(estimator.dim()), [&](const Rows& some) {
      kernels().dots(some, estimator.model(), 0, &means[some.first]);
    });
    end = promote(begin, end, static_cast<Index>(renewed_share_ * static_cast<double>(end - begin)),
                  radius);
  }
  rescore(begin, end, estimator);
  split(levels, outer, estimator, radius);
}

double CachedScores::refresh_cost(Index arms) const {
  const Index d = catalogue.features.cols;
  return static_cast<double>(arms) * (dot_cost(d) + renewed_share_ * score_cost(d) + split_cost) +
         refresh_overhead;
}

template <class Body>
void CachedScores::for_rows(Index begin, Index end, double cost_each, const Body& body) {
  const double cycles = static_cast<double>(end - begin) * cost_each;
  const int threads = threads_for(cycles);
  spent += cycles / threads;
  parallel_ranges(end - begin, block_rows, threads, [&](Index first, Index count) {
    body(Rows{catalogue.features, begin + first, count, rows.data()});
  });
}

void CachedScores::rescore(Index begin, Index end, const Estimator& estimator) {
  const double* model = estimator.model();
  for_rows(begin, end, score_cost(estimator.dim()), [&](const Rows& some) {
    // The kernel writes whole vectors, so the last few results go by way of a buffer.
    const Index whole = some.count / panel * panel;
    const Rows tail{some.matrix, some.first + whole, some.count - whole, some.picks};
    double mean[panel];
    double width[panel];
    kernels().score({&model, 1}, {some.matrix, some.first, whole, some.picks},
                    {means.data() + some.first, widths.data() + some.first});
    kernels().score({&model, 1}, tail, {mean, width});
    std::copy_n(mean, tail.count, means.data() + tail.first);
    std::copy_n(width, tail.count, widths.data() + tail.first);
  });
}

// Moves roughly the best `wanted` arms of a range to its front, and returns where they end.
Index CachedScores::promote(Index begin, Index end, Index wanted, double radius) {
  const Index n = end - begin;
  if (wanted == 0 || n == 0) return begin;
  double sample[max_pivots];
  const Index size = std::min({n, std::max(n / 32, min_pivots), max_pivots});
  for (Index i = 0; i < size; ++i) {
    const Index at = begin + (2 * i + 1) * n / (2 * size);
    sample[i] = means[at] + radius * widths[at];
  }
  double* pivot = sample + std::min(size - 1, wanted * size / n);
  std::nth_element(sample, pivot, sample + size, std::greater<>());
  spent += static_cast<double>(n) * split_cost + static_cast<double>(size) * sample_cost;

  constexpr Index stretch = 1024;
  const Index most = std::min(end, begin + 3 * wanted);  // for when many arms tie
  std::uint32_t found[stretch];
  Index front = begin;
  for (Index first = begin; first < end && front < most; first += stretch) {
    const Index hits = kernels().reaching(&means[first], &widths[first],
                                          std::min(stretch, end - first), radius, *pivot, found);
    for (Index i = 0; i < hits && front < most; ++i, ++front) {
      std::swap(rows[front], rows[first + found[i]]);
      std::swap(means[front], means[first + found[i]]);
      std::swap(widths[front], widths[first + found[i]]);
    }
  }
  return front;
}

// Every mean in these levels must be that of the current estimate.
void CachedScores::split(Levels& levels, Index outer, const Estimator& estimator, double radius) {
  const Span<const double> theta = estimator.theta();
  const double norm = std::sqrt(dot({theta.data, theta.size}, {theta.data, theta.size}));
  const Index begin = levels[0].begin;
  Index end = levels[outer].end;
  for (Index i = outer, size = (end - begin) / ratio; i >= 0; --i, size /= ratio) {
    Level& level = levels[i];
    level.end = end;
    level.begin = end = i > 0 ? promote(begin, end, size, radius) : begin;
    level.theta.assign(theta.begin(), theta.end());
    if (level.snapshot) *level.snapshot = estimator;
    level.theta_norm = norm;
    level.measured = estimator.movement();
    level.snapshot_step = level.measured.steps;
    level.drift = level.cost = 0;
    level.top_rho = radius;
    if (level.begin == level.end) continue;
    const double* width = &widths[level.begin];
    level.max_width = kernels().highest(width, width, level.end - level.begin, 0);
    level.top = kernels().highest(&means[level.begin], width, level.end - level.begin, radius);
    spent += level_cost;
  }
}

}  // namespace linucb::detail
