// z = Wx for one x, with a row of W in each lane: zᵢ = Σⱼ Wᵢⱼxⱼ in order of j.
#pragma once

#include "kernels/generic/lanes.hpp"

// N vectors of rows from row i on. Several at once hide the latency of each sum.
template <int N>
LINUCB_INLINE void whiten_rows(const double* model, Index d, Index i, const double* x, double* z) {
  const double* w[N];
  Doubles sums[N];
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) {
    w[v] = model + entry(d, i + v * lanes, 0);
    sums[v] = Doubles{};
  }
  Index j = 0;
  LINUCB_UNROLL
  for (int done = 0; done < N; ++done) {
    for (const Index end = std::min(d, i + (done + 1) * lanes); j < end; ++j) {
      const auto xj = splat<Doubles>(x[j]);
      LINUCB_UNROLL
      for (int v = done; v < N; ++v) sums[v] = madd(load(w[v] + j * panel), xj, sums[v]);
    }
    store(z + i + done * lanes, sums[done]);
  }
}

LINUCB_INLINE void whiten_inline(const double* model, Index d, const double* x, double* z) {
  Index i = 0;
  for (; d - i > 3 * lanes; i += 4 * lanes) whiten_rows<4>(model, d, i, x, z);
  if (d - i > 2 * lanes) {
    whiten_rows<3>(model, d, i, x, z);
  } else if (d - i > lanes) {
    whiten_rows<2>(model, d, i, x, z);
  } else if (d > i) {
    whiten_rows<1>(model, d, i, x, z);
  }
}

inline void whiten(const double* model, Index d, const double* x, double* z) {
  whiten_inline(model, d, x, z);
}
