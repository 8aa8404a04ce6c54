#include "linucb/detail/random.hpp"

#include <cmath>

#include "base/platform.hpp"

namespace linucb::detail {
namespace {

double bell(double x) { return std::exp(-x * x / 2); }

// Marsaglia and Tsang's ziggurat: layers of one area that cover the bell curve. Layer i reaches out
// to edges[i], from heights[i] up to heights[i + 1]. Layer 0 stands for the tail too.
struct Ziggurat {
  static constexpr int layers = 256;
  static constexpr double tail = 3.6541528853610088, area = 4.928673233974658e-3;

  Ziggurat() {
    for (int i = 1; i < layers; ++i) {
      edges[i] = i == 1 ? tail : std::sqrt(-2 * std::log(heights[i - 1] + area / edges[i - 1]));
      heights[i] = bell(edges[i]);
    }
    heights[layers] = 1;
  }

  double edges[layers + 1] = {area / bell(tail)};
  double heights[layers + 1] = {};
};

// The size of a normal, given that it lies in the tail.
double draw_tail(Random& random) {
  while (true) {
    const double excess = -std::log1p(-random.uniform()) / Ziggurat::tail;
    if (-2 * std::log1p(-random.uniform()) > excess * excess) return Ziggurat::tail + excess;
  }
}

// A point across a layer.
struct Point {
  // The word's low bits choose the layer, and its other bits the point.
  Point(const Ziggurat& table, std::uint64_t word)
      : layer(word % Ziggurat::layers),
        x(static_cast<double>(static_cast<std::int64_t>(word - layer)) * 0x1p-63 *
          table.edges[layer]) {}

  // Whether it is under the layer above, and so under the curve. 98.5% are.
  bool is_covered(const Ziggurat& table) const { return std::abs(x) < table.edges[layer + 1]; }

  std::uint64_t layer;
  double x;
};

// Goes on from a point that is not covered.
[[gnu::noinline]] double finish_normal(const Ziggurat& table, Point point, Random& random) {
  for (; !point.is_covered(table); point = Point(table, random.next())) {
    if (point.layer == 0) return std::copysign(draw_tail(random), point.x);
    const double low = table.heights[point.layer], high = table.heights[point.layer + 1];
    if (low + random.uniform() * (high - low) < bell(point.x)) break;
  }
  return point.x;
}

}  // namespace

Random Random::seeded(std::optional<std::uint64_t> seed) {
  return {seed ? mix(*seed) : platform::random_key(), 0};
}

void Random::fill_normal(Span<double> out) {
  static const Ziggurat table;
  for (double& value : out) {
    const Point point(table, next());
    value = point.is_covered(table) ? point.x : finish_normal(table, point, *this);
  }
}

}  // namespace linucb::detail
