// Leader clustering: balls of a fixed radius are placed on a sample, and those that hold enough of
// it become clusters. A catalogue without such balls costs only the look at the sample.
#include <algorithm>
#include <cmath>

#include "base/memory.hpp"
#include "base/threads.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/random.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {
namespace {

using namespace shortlisting;
using Point = std::vector<double>;
using Picks = std::vector<std::uint32_t>;

// out[i] = ‖x − c‖² for each row, as Σⱼ xⱼ(xⱼ − 2cⱼ) + ‖c‖². Good enough to choose clusters by.
struct Distances {
  Point slope;
  double offset;

  explicit Distances(const Point& centre) : slope(centre), offset(dot(centre, centre)) {
    for (double& c : slope) c *= -2;
  }
  void operator()(const Rows& rows, double* out) const {
    kernels().dots(rows, slope.data(), 1, out);
    for (Index i = 0; i < rows.count; ++i) out[i] += offset;
  }
};

Point mean_of(const MatrixView& features, const Picks& picks) {
  Point mean(features.cols);
  for (const std::uint32_t i : picks) {
    for (Index j = 0; j < features.cols; ++j) mean[j] += features.row(i)[j];
  }
  for (double& sum : mean) sum /= static_cast<double>(picks.size());
  return mean;
}

struct Balls {
  std::vector<Point> centres;
  double square = 0;  // of the radius
};

Balls place_balls(const Catalogue& catalogue) {
  const MatrixView& features = catalogue.features;
  const Index n = length(catalogue.order);
  // A smaller cluster would save less than it costs to search, and more of them to assign.
  const Index smallest = std::max(min_cluster, 2 * features.cols);
  const Index most = std::min({n / smallest, 8 * features.cols, max_clusters});
  if (n < 8 * smallest) return {};

  Random random;
  Picks sample(std::min(n / 2, cluster_sample));
  for (std::uint32_t& pick : sample) pick = catalogue.order[random.below(n)];
  const Index quorum = std::max(min_quorum, smallest * length(sample) / n);
  std::vector<double> squares(sample.size());
  const auto measure = [&](const Point& centre) {
    squares.resize(sample.size());
    Distances{centre}({features, 0, length(sample), sample.data()}, squares.data());
  };

  // The radius is half the typical distance from the catalogue's mean.
  measure(mean_of(features, sample));
  std::nth_element(squares.begin(), squares.begin() + length(squares) / 2, squares.end());
  Balls balls{{}, squares[squares.size() / 2] / 4};
  for (Index misses = 0; misses < max_misses + length(balls.centres) && !sample.empty() &&
                         length(balls.centres) < most;) {
    measure(mean_of(features, {sample.back()}));
    Picks inside{sample.back()};
    Picks outside;
    for (Index i = 0; i + 1 < length(sample); ++i) {
      (squares[i] <= balls.square ? inside : outside).push_back(sample[i]);
    }
    sample = std::move(outside);
    if (length(inside) >= quorum) {
      balls.centres.push_back(mean_of(features, inside));
    } else {
      ++misses;
    }
  }
  return balls;
}

// The nearest ball that holds each distinct arm, or else the number of balls.
std::vector<std::uint8_t> assign(const Catalogue& catalogue, const Balls& balls) {
  const Index n = length(catalogue.order);
  const Index count = length(balls.centres);
  const std::vector<Distances> distances(balls.centres.begin(), balls.centres.end());
  std::vector<std::uint8_t> labels(n, static_cast<std::uint8_t>(count));
  const int threads =
      threads_for(static_cast<double>(n * count) * dot_cost(catalogue.features.cols));
  parallel_ranges(n, block_rows, threads, [&](Index begin, Index size) {
    double squares[block_rows];
    double nearest[block_rows];
    for (Index first = begin; first < begin + size; first += block_rows) {
      const Rows rows{catalogue.features, first, std::min(block_rows, begin + size - first),
                      catalogue.order.data()};
      std::fill_n(nearest, rows.count, balls.square);
      for (Index c = 0; c < count; ++c) {
        distances[c](rows, squares);
        for (Index i = 0; i < rows.count; ++i) {
          if (!(squares[i] < nearest[i])) continue;
          nearest[i] = squares[i];
          labels[first + i] = static_cast<std::uint8_t>(c);
        }
      }
    }
  });
  return labels;
}

// The certificates rest on the spread, so it is summed from differences, without cancellation.
double distance(const VectorView& x, const Point& centre) {
  double square = 0;
  for (Index j = 0; j < x.size; ++j) square += (x[j] - centre[j]) * (x[j] - centre[j]);
  return std::sqrt(square);
}

}  // namespace

void find_clusters(Catalogue& catalogue) {
  std::vector<Cluster>& clusters = catalogue.clusters;
  Balls balls = place_balls(catalogue);
  clusters.resize(balls.centres.size() + 1);
  if (balls.centres.empty()) {
    clusters[0].end = length(catalogue.order);
    return;
  }
  const std::vector<std::uint8_t> labels = assign(catalogue, balls);
  std::vector<Index> sizes(clusters.size());
  for (const std::uint8_t label : labels) ++sizes[label];
  balls.centres.emplace_back();
  for (Index c = 0, begin = 0; c < length(clusters); begin += sizes[c++]) {
    clusters[c] = {begin, begin, std::move(balls.centres[c])};
  }
  Buffer<std::uint32_t> sorted(catalogue.order.size());
  for (Index i = 0; i < length(labels); ++i) {
    Cluster& cluster = clusters[labels[i]];
    const std::uint32_t row = sorted[cluster.end++] = catalogue.order[i];
    if (cluster.centre.empty()) continue;
    poll(static_cast<double>(4 * catalogue.features.cols));
    cluster.spread =
        std::max(cluster.spread, distance(catalogue.features.row(row), cluster.centre));
  }
  catalogue.order = std::move(sorted);
}

}  // namespace linucb::detail
