// Wx and Wᵀu for one vector, with a row of W in each lane. Each Σⱼ Wᵢⱼxⱼ runs in order of j.
#pragma once

#include "kernels/generic/lanes.hpp"

// N vectors of z = Wx, from entry i on. Several at once hide the latency of each sum.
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

// Entries i, ..., d − 1 of z = Wx, which fill at most N vectors.
template <int N>
LINUCB_INLINE void whiten_rest(const double* model, Index d, Index i, const double* x, double* z) {
  if constexpr (N > 1) {
    if (d - i <= (N - 1) * lanes) return whiten_rest<N - 1>(model, d, i, x, z);
  }
  whiten_rows<N>(model, d, i, x, z);
}

[[gnu::noinline]] inline void whiten(const double* model, Index d, const double* x, double* z) {
  constexpr int most = 8;
  Index i = 0;
  for (; d - i > most * lanes; i += most * lanes) whiten_rows<most>(model, d, i, x, z);
  whiten_rest<most>(model, d, i, x, z);
}

inline void colour(const double* model, Index d, const double* u, double* out) {
  for (Index j = 0; j < d; j += lanes) {
    Doubles sums[lanes] = {};
    for (Index i = j; i < d; i += lanes) {
      const Doubles part = load(u + i, d - i);
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        sums[r] = madd(load(model + entry(d, i, std::min(j + r, d - 1))), part, sums[r]);
      }
    }
    store(out + j, row_sums(sums), d - j);
  }
}
