// B = W(u ⊗ I), whose column j is the sum over k of uₖ times column k·q + j of W. It is made and
// transposed a square of `lanes` rows and columns at a time.
#pragma once

#include "kernels/generic/lanes.hpp"

inline void contract(const double* model, Span<const double> u, Index q, const Panels& out) {
  const Index d = u.size * q;
  ++counts.contractions;
  for (Index i = 0; i < padded(d); i += lanes) {
    const Index columns = std::min(d, i + lanes);
    for (Index first = 0; first < padded(q); first += lanes) {
      const Index last = q - 1 - first;  // lane c has column last − c
      Doubles sums[lanes] = {};
      for (Index k = 0; k * q < columns; ++k) {
        if (u[k] == 0) continue;
        LINUCB_UNROLL
        for (int c = 0; c < lanes; ++c) {
          const Index j = k * q + last - c;
          if (c <= last && j < columns) {
            sums[c] = madd(splat<Doubles>(u[k]), load(model + entry(d, i, 0) + j * panel), sums[c]);
          }
        }
      }
      transpose(sums);
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) store(&out(first, i + r), sums[r]);
    }
  }
}
