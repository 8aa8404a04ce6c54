#pragma once

#include <cstdint>
#include <optional>

#include "linucb/view.hpp"

namespace linucb::detail {

// SplitMix64: draw number n is a hash of (key, n). So a stream is two integers, is the same under
// every standard library, and can be read out of order.
struct Random {
  std::uint64_t key = 0;
  std::uint64_t position = 0;

  // A position that no stream reaches by itself.
  static constexpr std::uint64_t remote = std::uint64_t{1} << 62U;

  // Without a seed the key comes from the system.
  static Random seeded(std::optional<std::uint64_t> seed);

  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31U);
  }

  std::uint64_t at(std::uint64_t n) const { return mix(key + (n + 1) * 0x9e3779b97f4a7c15ULL); }
  std::uint64_t next() { return at(position++); }
  // The unrelated stream whose key is draw number n.
  Random branch(std::uint64_t n) const { return {at(n), 0}; }

  // Uniform on [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  // Uniform on 0, ..., n − 1, with a bias below n/2⁶⁴.
  Index below(Index n) { return static_cast<Index>(next() % static_cast<std::uint64_t>(n)); }
  void fill_normal(Span<double> out);
};

}  // namespace linucb::detail
