#include "linucb/detail/random.hpp"

#include <algorithm>
#include <cmath>

#include "base/platform.hpp"

namespace linucb::detail {

Random Random::seeded(std::optional<std::uint64_t> seed) {
  return {seed ? mix(*seed) : platform::random_key(), 0};
}

// Marsaglia's polar method: a point uniform in the unit disc gives two normals.
void Random::fill_normal(Span<double> out) {
  const auto signed_unit = [this] {
    return static_cast<double>(static_cast<std::int64_t>(next())) * 0x1p-63;
  };
  // Points are gathered first, without a branch on their acceptance, and then stretched.
  constexpr Index most = 32;
  double u[most];
  double v[most];
  for (Index done = 0; done < out.size;) {
    const Index points = std::min(most, (out.size - done + 1) / 2);
    for (Index i = 0; i < points;) {
      u[i] = signed_unit();
      v[i] = signed_unit();
      const double s = u[i] * u[i] + v[i] * v[i];
      i += static_cast<Index>(s < 1) & static_cast<Index>(s > 0);
    }
    for (Index i = 0; i < points; ++i) {
      const double s = u[i] * u[i] + v[i] * v[i];
      const double stretch = std::sqrt(-2 * std::log(s) / s);
      out[done++] = u[i] * stretch;
      if (done < out.size) out[done++] = v[i] * stretch;
    }
  }
}

}  // namespace linucb::detail
