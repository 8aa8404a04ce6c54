#include "search/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/kernels.hpp"
#include "memory.hpp"
#include "threads.hpp"

namespace linucb::detail {
namespace {

constexpr Index ratio = 8;           // of a shortlist's size to the next one in
constexpr Index most_rolling = 256;  // arms on the innermost
constexpr Index most_still = 32;     // the same in a tight cluster, whose bound cannot roll
constexpr double split_cost = 2;     // cycles for each arm

}  // namespace

Figures::Figures(const Catalogue& source)
    : catalogue(source),
      rows(source.order),
      means(rows.size()),
      widths(rows.size()),
      renewed_(
          std::min(1.0, 3 * dot_cost(source.features.cols) / score_cost(source.features.cols))) {}

Ladder Figures::build(const Cluster& cluster, const Estimator& estimator, double radius) {
  const bool tight = !cluster.centre.empty();
  Ladder ladder;
  for (Index size = cluster.end - cluster.begin;; size /= ratio) {
    Level& level = *ladder.emplace(ladder.begin());
    level.begin = cluster.begin;
    level.end = cluster.end;
    if (size <= (tight ? most_still : most_rolling)) break;
    if (size >= 32 * estimator.dim()) level.metric = estimator;
  }
  ladder[0].rolling = !tight;
  rescore(cluster.begin, cluster.end, estimator);
  split(ladder, length(ladder) - 1, estimator, radius);
  return ladder;
}

// Every mean is renewed. An old width is still an upper bound, so only promising ones need to be.
void Figures::refresh(Ladder& ladder, Index outer, const Estimator& estimator, double radius) {
  const Index begin = ladder[0].begin;
  Index end = ladder[outer].end;
  if (renewed_ < 0.5 && end - begin > most_rolling) {
    for_rows(begin, end, dot_cost(estimator.dim()), [&](const Rows& some) {
      kernels().dots(some, estimator.model(), 0, &means[some.first]);
    });
    end = promote(begin, end, static_cast<Index>(renewed_ * static_cast<double>(end - begin)),
                  radius);
  }
  rescore(begin, end, estimator);
  split(ladder, outer, estimator, radius);
}

double Figures::refresh_cost(Index arms) const {
  const Index d = catalogue.features.cols;
  return static_cast<double>(arms) * (dot_cost(d) + renewed_ * score_cost(d) + split_cost) + 600;
}

template <class Body>
void Figures::for_rows(Index begin, Index end, double cost_each, const Body& body) {
  const double cycles = static_cast<double>(end - begin) * cost_each;
  const int threads = threads_for(cycles);
  spent += cycles / threads;
  parallel_ranges(end - begin, block_rows, threads, [&](Index first, Index count) {
    body(Rows{catalogue.features, begin + first, count, rows.data()});
  });
}

void Figures::rescore(Index begin, Index end, const Estimator& estimator) {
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
Index Figures::promote(Index begin, Index end, Index wanted, double radius) {
  const Index n = end - begin;
  if (wanted == 0 || n == 0) return begin;
  constexpr Index most_sampled = 512;
  double sample[most_sampled];
  const Index size = std::min({n, std::max<Index>(n / 32, 48), most_sampled});
  for (Index i = 0; i < size; ++i) {
    const Index at = begin + (2 * i + 1) * n / (2 * size);
    sample[i] = means[at] + radius * widths[at];
  }
  double* pivot = sample + std::min(size - 1, wanted * size / n);
  std::nth_element(sample, pivot, sample + size, std::greater<>());
  spent += static_cast<double>(n) * split_cost + static_cast<double>(size) * 15;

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

// The means must all be today's.
void Figures::split(Ladder& ladder, Index outer, const Estimator& estimator, double radius) {
  const Span<const double> theta = estimator.theta();
  const double norm = std::sqrt(std::inner_product(theta.begin(), theta.end(), theta.data, 0.0));
  const Index begin = ladder[0].begin;
  Index end = ladder[outer].end;
  for (Index i = outer, size = (end - begin) / ratio; i >= 0; --i, size /= ratio) {
    Level& level = ladder[i];
    level.end = end;
    level.begin = end = i > 0 ? promote(begin, end, size, radius) : begin;
    level.theta.assign(theta.begin(), theta.end());
    if (level.metric) *level.metric = estimator;
    level.theta_norm = norm;
    level.measured = estimator.odometer();
    level.taken = level.measured.steps;
    level.drift = level.debt = 0;
    level.knot = radius;
    if (level.begin == level.end) continue;
    const double* width = &widths[level.begin];
    level.widest = kernels().highest(width, width, level.end - level.begin, 0);
    level.top = kernels().highest(&means[level.begin], width, level.end - level.begin, radius);
    spent += 120;
  }
}

}  // namespace linucb::detail
