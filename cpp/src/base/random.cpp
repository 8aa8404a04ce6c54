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

// A word's low bits choose a layer, and its high bits a point across it. 98.5% of those lie under
// the layer above, and so under the curve.
double draw_normal(const Ziggurat& table, Random& random) {
  while (true) {
    const std::uint64_t word = random.next();
    const std::uint64_t i = word % Ziggurat::layers;
    const auto across = static_cast<std::int64_t>(word - i);
    const double x = static_cast<double>(across) * 0x1p-63 * table.edges[i];
    if (std::abs(x) < table.edges[i + 1]) return x;
    if (i == 0) return std::copysign(draw_tail(random), x);
    const double rise = random.uniform() * (table.heights[i + 1] - table.heights[i]);
    if (table.heights[i] + rise < bell(x)) return x;
  }
}

}  // namespace

Random Random::seeded(std::optional<std::uint64_t> seed) {
  return {seed ? mix(*seed) : platform::random_key(), 0};
}

void Random::fill_normal(Span<double> out) {
  static const Ziggurat table;
  for (double& value : out) value = draw_normal(table, *this);
}

}  // namespace linucb::detail
