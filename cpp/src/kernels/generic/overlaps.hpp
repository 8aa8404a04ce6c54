// Σ⟨x, g⟩² over the latest gains g, in float32. A vector holds one entry of as many gains as it has
// lanes, and meets a group of rows at a time.
#pragma once

#include "kernels/generic/pack.hpp"

constexpr int gain_lanes = lanes_of<Floats>;
constexpr int overlap_group = 8;  // rows: enough sums to hide the latency of each

// Row r of `x` meets the latest ages[r] gains, and none meets more than `oldest`. The rows at
// `next` are prefetched.
template <class T>
LINUCB_INLINE void overlap_rows(const GainPanels& gains, const float* const (&x)[overlap_group],
                                const float (&ages)[overlap_group], Index oldest,
                                const T* const (&next)[overlap_group],
                                Floats (&squares)[overlap_group]) {
  Floats lane;
  for (int l = 0; l < gain_lanes; ++l) lane[l] = static_cast<float>(l);
  const Index start = (gains.count - oldest) / gain_lanes * gain_lanes;
  for (Index first = start, slot = start % gains.capacity; first < gains.count;
       first += gain_lanes, slot = slot + gain_lanes < gains.capacity ? slot + gain_lanes : 0) {
    const float* g = gains.values + slot * gains.dim;
    Floats sums[overlap_group] = {};
    for (Index j = 0; j < gains.dim;) {
      for (int r = 0; first == start && r < overlap_group; ++r) prefetch(next[r], j);
      for (const Index end = std::min<Index>(gains.dim, j + 64 / sizeof(T)); j < end; ++j) {
        const auto gj = load<Floats>(g + j * gain_lanes);
        LINUCB_UNROLL
        for (int r = 0; r < overlap_group; ++r) sums[r] = madd(splat<Floats>(x[r][j]), gj, sums[r]);
      }
    }
    const Floats age = static_cast<float>(gains.count - first) - lane;  // 1 for the latest
    LINUCB_UNROLL
    for (int r = 0; r < overlap_group; ++r) {
      const Floats overlap = (age > 0) & (age <= ages[r]) ? sums[r] : Floats{};
      squares[r] = madd(overlap, overlap, squares[r]);
    }
  }
}

template <class T>
void overlaps_as(const GainPanels& gains, const Rows& rows, const std::uint32_t* ages,
                 double* out) {
  constexpr bool single = std::is_same_v<T, float>;
  const Index d = gains.dim;
  const Scratch<float> rounded(single ? 0 : overlap_group * d);
  for (Index i = 0; i < rows.count; i += overlap_group) {
    const Index n = std::min<Index>(overlap_group, rows.count - i);
    const T* given[overlap_group];
    const T* next[overlap_group];
    locate(rows, i, given);
    locate(rows, i + overlap_group, next);
    const float* x[overlap_group];
    float own_ages[overlap_group] = {};
    for (int r = 0; r < overlap_group; ++r) {
      if constexpr (single) {
        x[r] = given[r];
      } else {
        x[r] = std::copy_n(given[r], d, &rounded[r * d]) - d;
      }
      if (r < n) own_ages[r] = static_cast<float>(ages[i + r]);
    }
    const Index oldest = *std::max_element(ages + i, ages + i + n);
    poll(overlap_group * overlap_cycles(d, oldest, lanes));
    Floats squares[overlap_group] = {};
    overlap_rows(gains, x, own_ages, oldest, next, squares);
    for (Index r = 0; r < n; ++r) {
      float parts[gain_lanes];
      std::memcpy(parts, &squares[r], sizeof parts);
      out[i + r] = total(load(parts) + load(parts + lanes))[0];
    }
  }
}

inline void overlaps(const GainPanels& gains, const Rows& rows, const std::uint32_t* ages,
                     double* out) {
  counts.caught_up += rows.count;
  if (rows.matrix.values.single) return overlaps_as<float>(gains, rows, ages, out);
  overlaps_as<double>(gains, rows, ages, out);
}
