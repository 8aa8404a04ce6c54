// The triangular factor of B = W(u ⊗ I). B is made a block of rows at a time, as `reflect` takes
// it.
#pragma once

#include "kernels/generic/compress.hpp"

// Adds the panel of B from row `top` on to a block whose columns are in reverse order. Column j of
// B is the sum over k of uₖ times column k·q + j of W.
inline void add_panel(const double* model, Span<const double> u, Index q, Index top, double* out) {
  const Index d = u.size * q;
  const Index columns = std::min(d, top + panel);
  for (Index k = 0; k * q < columns; ++k) {
    if (u[k] == 0) continue;
    const auto uk = splat<Doubles>(u[k]);
    const double* w = model + entry(d, top, k * q);
    double* b = out + (q - 1) * column_rows;
    for (Index j = 0, end = std::min(q, columns - k * q); j < end; ++j) {
      LINUCB_UNROLL
      for (int i = 0; i < panel; i += lanes) {
        double* sum = b - j * column_rows + i;
        store(sum, madd(uk, load(w + j * panel + i), load(sum)));
      }
    }
  }
}

inline void contract(const double* model, Span<const double> u, Index q, double* factor) {
  const Index d = u.size * q;
  const Scratch<> block(q * column_rows);
  ++counts.contractions;
  for (Index first = 0; first < d; first += column_rows) {
    std::fill_n(block.data(), q * column_rows, 0.0);
    for (Index top = first; top < std::min(d, first + column_rows); top += panel) {
      add_panel(model, u, q, top, block.data() + (top - first));
    }
    reflect(factor, q, q, block.data());
  }
}
