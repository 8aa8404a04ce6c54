// Products of matrices in Panels. Vectors run along the rows of the left factor, and the entries of
// the right one are broadcast. Each sum runs in the order of its terms.
#pragma once

#include "kernels/generic/score.hpp"

// `multiply` for one tile of c: N vectors of rows from i on, and `band` columns from j on.
template <int N>
LINUCB_INLINE void multiply_tile(const Panels& c, Index i, Index j, double sign, const Panels& a,
                                 const Panels& b, Range terms) {
  const double* left[N];
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) left[v] = &a(i + v * lanes, 0);
  const double* right = &b(j, 0);
  Doubles sums[band][N] = {};
  for (Index at = terms.begin * panel; at < terms.end * panel; at += panel) {
    Doubles x[N];
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) x[v] = load(left[v] + at);
    LINUCB_UNROLL
    for (int r = 0; r < band; ++r) {
      const auto y = splat<Doubles>(right[at + r]);
      LINUCB_UNROLL
      for (int v = 0; v < N; ++v) sums[r][v] = madd(y, x[v], sums[r][v]);
    }
  }
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) {
    double* out = &c(i + v * lanes, j);
    LINUCB_UNROLL
    for (int r = 0; r < band; ++r, out += panel) {
      store(out, madd(splat<Doubles>(sign), sums[r][v], load(out)));
    }
  }
}

[[gnu::noinline]] inline void multiply(const Panels& c, Range rows, Index j, double sign,
                                       const Panels& a, const Panels& b, Range terms) {
  for (Index i = rows.begin, left = (rows.end - i) / lanes; left > 0;) {
    const Index vectors = next_tile(left);
    for (Index column = j; column < j + panel; column += band) {
      if (vectors == 3) multiply_tile<3>(c, i, column, sign, a, b, terms);
      if (vectors == 2) multiply_tile<2>(c, i, column, sign, a, b, terms);
      if (vectors == 1) multiply_tile<1>(c, i, column, sign, a, b, terms);
    }
    i += vectors * lanes;
    left -= vectors;
  }
}

inline void solve(const Panels& c, Range rows, Index j, const Panels& factor) {
  const double* block = &factor(j, j);
  double reciprocals[panel];
  for (Index r = 0; r < panel; ++r) reciprocals[r] = 1 / block[r * panel + r];
  for (Index i = rows.begin; i < rows.end; i += lanes) {
    double* out = &c(i, j);
    Doubles x[panel];
    LINUCB_UNROLL
    for (int r = 0; r < panel; ++r) {
      x[r] = load(out + r * panel);
      LINUCB_UNROLL
      for (int k = 0; k < r; ++k) x[r] = madd(splat<Doubles>(-block[k * panel + r]), x[k], x[r]);
      x[r] *= reciprocals[r];
      store(out + r * panel, x[r]);
    }
  }
}

// Column `column` of `block` becomes √c·x, and sums += cxy.
template <class T>
LINUCB_INLINE void add_column(const T* x, Index d, double weight, double y, const Panels& block,
                              Index column, double* sums) {
  const double scale = weight == 1 ? 1 : std::sqrt(weight);
  const auto reward = splat<Doubles>(scale * y);
  double* out = &block(0, column);
  for (Index top = 0; top < d; top += panel, out += block.cols * panel) {
    LINUCB_UNROLL
    for (int r = 0; r < panel; r += lanes) {
      const Index j = top + r;
      const Doubles scaled = j < d ? load(x + j, d - j) * scale : Doubles{};
      store(out + r, scaled);
      store(sums + j, madd(scaled, reward, load(sums + j)));
    }
  }
}

template <class T>
void moments_as(const Batch& batch, const Rows& rows, const Panels& gram, double* sums) {
  constexpr Index depth = 127;  // rows at a time; being odd, it spreads the panels over the cache
  const Index d = rows.matrix.cols;
  const Index n = padded(d);
  const Scratch<> space(n * depth);
  const Scratch<> spare(d);
  const Panels block{space.data(), depth};
  const RowReader read(rows.matrix);
  for (Index first = 0; first < rows.count; first += depth) {
    const Index count = std::min(depth, rows.count - first);
    for (Index i = 0; i < count; ++i) {
      const Index row = rows[first + i];
      const VectorView x = read(row);
      const T* values = static_cast<const T*>(x.values.data);
      if constexpr (std::is_same_v<T, double>) values = contiguous(x, spare.data());
      add_column(values, d, batch.weight(row), batch.rewards[row], block, i, sums);
    }
    for (Index j = 0; j < n; j += panel) multiply(gram, {j, n}, j, 1, block, block, {0, count});
  }
}

inline void moments(const Batch& batch, const Rows& rows, const Panels& gram, double* sums) {
  const bool are_floats = rows.matrix.values.is_float32 && rows.matrix.col_stride == 1;
  if (are_floats) return moments_as<float>(batch, rows, gram, sums);
  moments_as<double>(batch, rows, gram, sums);
}
