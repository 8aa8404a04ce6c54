#include "linucb/detail/random.hpp"

#include <cmath>
#include <random>

namespace linucb::detail {

Random Random::seeded(std::optional<std::uint64_t> seed, bool used) {
  if (seed || !used) return {mix(seed.value_or(0)), 0};
  std::random_device system;
  return {(std::uint64_t{system()} << 32U) | system(), 0};
}

// Marsaglia's polar method: a point uniform in the unit disc gives two normals.
void Random::fill_normal(Span<double> out) {
  const auto signed_unit = [this] {
    return static_cast<double>(static_cast<std::int64_t>(next())) * 0x1p-63;
  };
  for (Index i = 0; i < out.size;) {
    const double u = signed_unit();
    const double v = signed_unit();
    const double s = u * u + v * v;
    if (s >= 1 || s == 0) continue;
    const double stretch = std::sqrt(-2 * std::log(s) / s);
    out[i++] = u * stretch;
    if (i < out.size) out[i++] = v * stretch;
  }
}

}  // namespace linucb::detail
