#include "model/gains.hpp"

#include <algorithm>
#include <cmath>

namespace linucb::detail {
namespace {

// The slots of the ring. They make whole panels on every instruction set, with one to spare for the
// panel that is being filled.
Index capacity_for(Index dim) {
  constexpr Index widest = 2 * max_lanes;
  return (Gains::max_age(dim) + 2 * widest - 1) / widest * widest;
}

}  // namespace

Gains::Gains(Index dim)
    : values_(capacity_for(dim) * dim, 0.0F),
      squares_(capacity_for(dim)),
      panels_{values_.data(), dim, capacity_for(dim), 0} {}

double Gains::bytes(Index dim) { return static_cast<double>(capacity_for(dim) * (4 * dim + 8)); }

void Gains::norms_by_age(Span<double> out) const {
  double sum = out[0] = 0;
  for (Index age = 1, slot = panels_.count % panels_.capacity; age < out.size; ++age) {
    slot = (slot > 0 ? slot : panels_.capacity) - 1;
    out[age] = std::sqrt(sum += squares_[slot]);
  }
}

void Gains::follow(std::int64_t steps) noexcept {
  if (std::exchange(steps_, steps) != steps) span_ = 0;
}

void Gains::record(std::int64_t steps, const double* direction, double factor) noexcept {
  follow(steps);
  ++steps_;
  span_ = std::min(span_ + 1, max_age(panels_.dim));
  const Index lanes = 2 * kernels().lanes;
  const Index slot = panels_.count++ % panels_.capacity;
  float* g = &values_[slot / lanes * lanes * panels_.dim + slot % lanes];
  double square = 0;
  for (Index j = 0; j < panels_.dim; ++j) {
    const double value = factor * direction[j];
    g[j * lanes] = std::abs(value) < limit::least_gain ? 0 : static_cast<float>(value);
    square += value * value;
  }
  squares_[slot] = square;
}

}  // namespace linucb::detail
