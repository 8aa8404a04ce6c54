// Many linear bounds on many rows, as one matrix product in float32. Vectors run along the bounds,
// and the entries of the rows are broadcast from where they lie.
#pragma once

#include "kernels/generic/float32.hpp"
#include "kernels/generic/score.hpp"

struct FloatBand {
  const float* x[band];
  const float* next[band];  // the band after, to prefetch
  float norms[band];
};

// N panels of bounds from number l on. `out` is the band's first row.
template <int N>
LINUCB_INLINE void ceilings_tile(const BoundPanels& bounds, Index l, const FloatBand& rows, Index d,
                                 float* out) {
  const Index pitch = (d + 1) * float_lanes;
  const float* values = bounds.values + l * (d + 1);
  Floats sums[band][N];
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) {
    const auto slopes = load<Floats>(values + v * pitch + d * float_lanes);
    LINUCB_UNROLL
    for (int r = 0; r < band; ++r) sums[r][v] = rows.norms[r] * slopes;
  }
  for (Index j = 0; j < d; ++j, values += float_lanes) {
    prefetch(rows.next[j & (band - 1)], j);
    Floats columns[N];
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) columns[v] = load<Floats>(values + v * pitch);
    LINUCB_UNROLL
    for (int r = 0; r < band; ++r) {
      const auto x = splat<Floats>(rows.x[r][j]);
      LINUCB_UNROLL
      for (int v = 0; v < N; ++v) sums[r][v] = madd(x, columns[v], sums[r][v]);
    }
  }
  LINUCB_UNROLL
  for (int r = 0; r < band; ++r) {
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) store(out + r * bounds.count + l + v * float_lanes, sums[r][v]);
  }
}

inline void ceilings(const BoundPanels& bounds, const Rows& rows, const double* norms, float* out) {
  const Index d = rows.matrix.cols;
  counts.ceilings += rows.count * bounds.count;
  for (Index i = 0; i < rows.count; i += band, out += band * bounds.count) {
    FloatBand own;
    locate(rows, i, own.x);
    locate(rows, i + band, own.next);
    for (int r = 0; r < band; ++r) {
      own.norms[r] = static_cast<float>(norms[std::min(i + r, rows.count - 1)]);
    }
    for (Index l = 0; l < bounds.count;) {
      const Index vectors = next_tile((bounds.count - l) / float_lanes);
      if (vectors == 3) ceilings_tile<3>(bounds, l, own, d, out);
      if (vectors == 2) ceilings_tile<2>(bounds, l, own, d, out);
      if (vectors == 1) ceilings_tile<1>(bounds, l, own, d, out);
      l += vectors * float_lanes;
    }
  }
}

// Few pass, so 64 values share one branch.
inline Index passing(Span<const float> values, Span<const float> floors, std::uint32_t* out) {
  Index count = 0;
  for (Index first = 0, at = 0; first < values.size; first += 64) {
    std::uint64_t bits = 0;
    for (Index i = 0; i < 64 && first + i < values.size; i += float_lanes) {
      const std::uint64_t own =
          not_below(load<Floats>(&values[first + i]), load<Floats>(&floors[at]));
      bits |= own << i;
      at = at + float_lanes < floors.size ? at + float_lanes : 0;
    }
    for (; bits != 0; bits &= bits - 1) {
      out[count++] = static_cast<std::uint32_t>(first + __builtin_ctzll(bits));
    }
  }
  return count;
}
