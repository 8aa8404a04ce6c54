// Many linear bounds on many rows, as one matrix product in float32. Vectors run along the bounds,
// and the entries of the rows are broadcast from where they lie.
#pragma once

#include "kernels/generic/float32.hpp"
#include "kernels/generic/score.hpp"

// The rows that meet a tile of bounds together.
struct FloatBand {
  const float* x[band];
  const float* next[band];  // the band after, to prefetch
  float norms[band];
};

// `ceilings` for a band of rows, and N panels of bounds from number l on. `out` starts at the
// band's first row.
template <int N>
LINUCB_INLINE void ceilings_tile(BoundPanels bounds, Index l, const FloatBand& rows, Index d,
                                 Ceilings out) {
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
  // Few bounds reach their floors, so the whole tile shares one branch.
  std::uint64_t reaching[band] = {};
  std::uint64_t any = 0;
  LINUCB_UNROLL
  for (int r = 0; r < band; ++r) {
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) {
      const Index at = l + v * float_lanes;
      store(out.values + r * bounds.count + at, sums[r][v]);
      const std::uint64_t bits = not_below(sums[r][v], load<Floats>(bounds.floors + at));
      reaching[r] |= bits << (v * float_lanes);
    }
    any |= reaching[r];
  }
  for (int r = 0; any != 0 && r < band; ++r) {
    for (std::uint64_t bits = reaching[r]; bits != 0; bits &= bits - 1) {
      out.reaching[r * bounds.count + out.found[r]++] = l + __builtin_ctzll(bits);
    }
  }
}

inline void ceilings(BoundPanels bounds, const Rows& rows, const double* norms, Ceilings out) {
  const Index d = rows.matrix.cols;
  counts.ceilings += rows.count * bounds.count;
  for (Index i = 0; i < rows.count; i += band) {
    FloatBand own;
    locate(rows, i, own.x);
    locate(rows, i + band, own.next);
    for (int r = 0; r < band; ++r) {
      own.norms[r] = static_cast<float>(norms[std::min(i + r, rows.count - 1)]);
      out.found[r] = 0;
    }
    for (Index l = 0; l < bounds.count;) {
      const Index vectors = next_tile((bounds.count - l) / float_lanes);
      if (vectors == 3) ceilings_tile<3>(bounds, l, own, d, out);
      if (vectors == 2) ceilings_tile<2>(bounds, l, own, d, out);
      if (vectors == 1) ceilings_tile<1>(bounds, l, own, d, out);
      l += vectors * float_lanes;
    }
    out = {out.values + band * bounds.count, out.reaching + band * bounds.count, out.found + band};
  }
}
