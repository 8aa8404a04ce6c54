// B = W(u ⊗ I), whose column j is the sum over k of uₖ times column k·q + j of W. Each panel of W
// is read once, a few blocks of q columns at a time, and its sums are then transposed.
#pragma once

#include "kernels/generic/lanes.hpp"

// Adds N blocks of a panel's columns, or the first `count` values of one block, to the sums.
template <int N>
LINUCB_INLINE void add_blocks(const double* w, const double* u, Index count, double* sums) {
  Doubles weights[N];
  LINUCB_UNROLL
  for (int k = 0; k < N; ++k) weights[k] = splat<Doubles>(u[k]);
  for (Index at = 0; at < count; at += lanes) {
    Doubles sum = load(sums + at);
    LINUCB_UNROLL
    for (int k = 0; k < N; ++k) sum = madd(weights[k], load(w + k * count + at), sum);
    store(sums + at, sum);
  }
}

inline void contract(const double* model, Span<const double> u, Index q, Panels out) {
  constexpr int group = 4;
  const Index d = u.size * q;
  const Scratch<> space(padded(q) * panel);
  // The sums are read in reverse order, so the zeros that pad them to padded(q) lie before them.
  double* sums = &space[(padded(q) - q) * panel];
  ++counts.contractions;
  for (Index top = 0; top < d; top += panel) {
    const Index columns = std::min(d, top + panel);
    std::fill_n(space.data(), padded(q) * panel, 0.0);
    Index k = 0;
    for (; (k + group) * q <= columns; k += group) {
      add_blocks<group>(model + entry(d, top, k * q), &u[k], q * panel, sums);
    }
    for (; k * q < columns; ++k) {
      const Index count = std::min(q, columns - k * q);
      add_blocks<1>(model + entry(d, top, k * q), &u[k], count * panel, sums);
    }
    for (Index first = 0; first < padded(q); first += lanes) {
      for (Index i = 0; i < panel; i += lanes) {
        Doubles square[lanes];
        LINUCB_UNROLL
        for (int c = 0; c < lanes; ++c) square[c] = load(sums + (q - 1 - first - c) * panel + i);
        transpose(square);
        LINUCB_UNROLL
        for (int r = 0; r < lanes; ++r) store(&out(first, top + i + r), square[r]);
      }
    }
  }
}
