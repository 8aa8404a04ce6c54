// Σⱼ xⱼ(vⱼ + κxⱼ) for many rows, at the speed of memory: vectors run along the rows, and one
// transposing sum serves as many rows as there are lanes.
#pragma once

#include "kernels/generic/pack.hpp"

// Lane r is the sum for the row at address(r). The row at ahead(r) is prefetched.
template <class V, class U, class Address, class Ahead>
LINUCB_INLINE V row_dots(Index d, const U* v, V kappa, const Address& address, const Ahead& ahead) {
  constexpr int n = lanes_of<V>;
  V sums[n] = {};
  Index j = 0;
  for (; j + n <= d; j += n) {
    const V vj = load<V>(v + j);
    LINUCB_UNROLL
    for (int r = 0; r < n; ++r) {
      const V x = load<V>(address(r) + j);
      __builtin_prefetch(ahead(r) + j);
      sums[r] = madd(x, madd(kappa, x, vj), sums[r]);
    }
  }
  if (j < d) {
    const V vj = load<V>(v + j, d - j);
    LINUCB_UNROLL
    for (int r = 0; r < n; ++r) {
      const V x = load<V>(address(r) + j, d - j);
      __builtin_prefetch(ahead(r) + j);
      sums[r] = madd(x, madd(kappa, x, vj), sums[r]);
    }
  }
  return row_sums(sums);
}

// The sums for rows i, i + 1, .... Lanes past the last row hold no particular value.
template <class V, class T, class U>
LINUCB_INLINE V dots_from(const Rows& rows, Index i, const U* v, V kappa) {
  constexpr Index n = lanes_of<V>;
  constexpr Index lead = 32;  // rows
  const MatrixView& matrix = rows.matrix;
  const Index d = matrix.cols;
  const Index stride = matrix.row_stride;
  const auto* base = static_cast<const T*>(matrix.values.data);
  if (rows.picks == nullptr && rows.first + i + n <= matrix.rows) {
    const T* x = base + (rows.first + i) * stride;
    const T* later = rows.first + i + n + lead <= matrix.rows ? x + lead * stride : x;
    return row_dots(
        d, v, kappa, [=](int r) { return x + r * stride; },
        [=](int r) { return later + r * stride; });
  }
  const T* x[n];
  const T* later[n];
  locate(rows, i, x);
  locate(rows, i + lead, later);
  return row_dots(d, v, kappa, [&](int r) { return x[r]; }, [&](int r) { return later[r]; });
}

template <class T>
void dots_as(const Rows& rows, const double* v, double kappa, double* out) {
  for (Index i = 0; i < rows.count; i += lanes) {
    store(out + i, dots_from<Doubles, T>(rows, i, v, splat<Doubles>(kappa)), rows.count - i);
  }
}

inline void dots(const Rows& rows, const double* v, double kappa, double* out) {
  if (rows.matrix.values.is_float32) return dots_as<float>(rows, v, kappa, out);
  dots_as<double>(rows, v, kappa, out);
}

template <class V, class T>
Index screen_as(const Rows& rows, const void* v, double kappa, double floor, std::uint32_t* out,
                double* sums) {
  const V kappas = splat<V>(static_cast<T>(kappa));
  const V floors = splat<V>(static_cast<T>(floor));
  Index count = 0;
  for (Index i = 0; i < rows.count; i += lanes_of<V>) {
    const V own = dots_from<V, T>(rows, i, static_cast<const T*>(v), kappas);
    unsigned bits = not_below(own, floors);
    if (bits + 1 == 1U << lanes_of<V> && i + lanes_of<V> <= rows.count) {  // all pass a low floor
      for (int lane = 0; lane < lanes_of<V>; ++lane) {
        sums[count + lane] = own[lane];
        out[count + lane] = static_cast<std::uint32_t>(rows.first + i) + lane;
      }
      count += lanes_of<V>;
      continue;
    }
    for (; bits != 0; bits &= bits - 1) {
      const int lane = __builtin_ctz(bits);
      if (i + lane >= rows.count) break;
      sums[count] = own[lane];
      out[count++] = static_cast<std::uint32_t>(rows.first + i + lane);
    }
  }
  return count;
}

inline Index screen(const Rows& rows, const void* v, double kappa, double floor, std::uint32_t* out,
                    double* sums) {
  counts.screened += rows.count;
  if (rows.matrix.values.is_float32) {
    return screen_as<Floats, float>(rows, v, kappa, floor, out, sums);
  }
  return screen_as<Doubles, double>(rows, v, kappa, floor, out, sums);
}
