// Passes over means and widths. A score is mean + radius·width with two roundings, here and in
// scalar code alike. 0·s is 0 for a finite score s and NaN otherwise, so one sum checks them all.
#pragma once

#include "kernels/generic/lanes.hpp"

constexpr double lane_numbers[max_lanes] = {0, 1, 2, 3, 4, 5, 6, 7};

inline double highest(const double* mean, const double* width, Index n, double radius) {
  auto top = splat<Doubles>(-std::numeric_limits<double>::infinity());
  Doubles check = {};
  Index i = 0;
  for (; i + 2 * lanes <= n; i += 2 * lanes) {  // two at a time, since each sum waits for the last
    const Doubles first = load(mean + i) + radius * load(width + i);
    const Doubles second = load(mean + i + lanes) + radius * load(width + i + lanes);
    top = larger(top, larger(first, second));
    check += first * 0 + second * 0;
  }
  for (; i < n; i += lanes) {
    const Doubles score = load(mean + i, n - i) + radius * load(width + i, n - i);
    top = load(lane_numbers) < static_cast<double>(n - i) ? larger(top, score) : top;
    check += score * 0;
  }
  return maximum(top)[0] + total(check)[0];
}

inline bool combine(const double* mean, const double* width, Index n, double radius, double* out) {
  Doubles check = {};
  for (Index i = 0; i < n; i += lanes) {
    const Doubles score = load(mean + i, n - i) + radius * load(width + i, n - i);
    store(out + i, score, n - i);
    check += score * 0;
  }
  return total(check)[0] == 0;
}

// In `argmax` each lane keeps its own first maximum. The tail is read one score at a time, since a
// vector load would wait for the scalar stores that wrote it.
inline Index argmax(const double* scores, Index n) {
  const auto lowest = splat<Doubles>(-std::numeric_limits<double>::infinity());
  Doubles tops = lowest;
  Doubles places = load(lane_numbers);
  Doubles bests = places;
  Index i = 0;
  for (; i + lanes <= n; i += lanes, places += lanes) {
    bests = load(scores + i) > tops ? places : bests;
    tops = larger(tops, load(scores + i));
  }
  double top = maximum(tops)[0];
  auto best = static_cast<Index>(-maximum(tops == top ? -bests : lowest)[0]);
  for (; i < n; ++i) {
    best = scores[i] > top ? i : best;
    top = std::max(top, scores[i]);
  }
  return best;
}

// For each pattern of bits: the positions of those that are set, and how many there are.
struct SetBits {
  alignas(64) std::uint32_t positions[1U << lanes][lanes] = {};
  std::uint8_t count[1U << lanes] = {};

  constexpr SetBits() {
    for (unsigned bits = 0; bits < 1U << lanes; ++bits) {
      for (unsigned i = 0; i < lanes; ++i) {
        if (((bits >> i) & 1U) != 0) positions[bits][count[bits]++] = i;
      }
    }
  }
};

// `reaching` has no branch on the scores, since many reach the floor, and unpredictably.
inline Index reaching(const double* mean, const double* width, Index n, double radius, double floor,
                      std::uint32_t* out) {
  using Positions = std::uint32_t __attribute__((vector_size(4 * lanes)));
  static constexpr SetBits table;
  Positions first = {};
  Index count = 0;
  for (Index i = 0; i < n; i += lanes, first += lanes) {
    const Doubles score = load(mean + i, n - i) + radius * load(width + i, n - i);
    unsigned bits = not_below(score, splat<Doubles>(floor));
    if (n - i < lanes) bits &= (1U << (n - i)) - 1;
    store(out + count, first + load<Positions>(table.positions[bits]));
    count += table.count[bits];
  }
  return count;
}

inline bool best_models(const Scores& scores, Span<const double> radii, Index n, Index* out) {
  counts.batch_choices += n;
  Doubles check = {};
  for (Index i = 0; i < n; i += lanes) {
    auto top = splat<Doubles>(-std::numeric_limits<double>::infinity());
    Doubles best = {};
    Doubles model = {};
    for (Index m = 0; m < radii.size; ++m, model += 1) {
      const Index at = m * scores.stride + i;
      const Doubles score =
          load(scores.mean + at, n - i) + radii[m] * load(scores.width + at, n - i);
      best = score > top ? model : best;
      top = larger(top, score);
      check += score * 0;
    }
    for (Index r = 0; r < std::min<Index>(lanes, n - i); ++r) {
      out[i + r] = static_cast<Index>(best[r]);
    }
  }
  return total(check)[0] == 0;
}
