// mean = ⟨x, θ̂⟩ and width = ‖Wx‖. Rows are scored a tile at a time, and the last few singly.
// Both ways make the same roundings in the same order.
#pragma once

#include "kernels/generic/pack.hpp"
#include "kernels/generic/whiten.hpp"

// A tile has `tile_vectors` vectors of arms, and meets `band` rows of W at a time: their products
// fill three quarters of the registers.
constexpr int tile_vectors = 3;
constexpr int band = registers / 4;
constexpr Index tile_rows = tile_vectors * lanes;
static_assert(block_rows % tile_rows == 0 && panel % band == 0);

template <int N>
struct TileSums {
  Doubles mean[N];
  Doubles square[N];
};

// Rows i, ..., i + R − 1 of W, and the same entries of θ̂, against a tile of N vectors.
template <int R, int N>
LINUCB_INLINE void add_band(const double* model, Index d, Index i, const double* tile,
                            TileSums<N>& sums) {
  const double* w = model + entry(d, i, 0);
  Doubles z[R][N] = {};
  for (Index j = 0; j < i; ++j, w += panel, tile += N * lanes) {
    Doubles x[N];
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) x[v] = load(tile + v * lanes);
    LINUCB_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto wr = splat<Doubles>(w[r]);
      LINUCB_UNROLL
      for (int v = 0; v < N; ++v) z[r][v] = madd(wr, x[v], z[r][v]);
    }
  }
  LINUCB_UNROLL
  for (int j = 0; j < R; ++j, w += panel, tile += N * lanes) {  // the triangle on the diagonal
    Doubles x[N];
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) x[v] = load(tile + v * lanes);
    LINUCB_UNROLL
    for (int r = j; r < R; ++r) {
      const auto wr = splat<Doubles>(w[r]);
      LINUCB_UNROLL
      for (int v = 0; v < N; ++v) z[r][v] = madd(wr, x[v], z[r][v]);
    }
    const auto theta = splat<Doubles>(model[i + j]);
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) {
      sums.square[v] = madd(z[j][v], z[j][v], sums.square[v]);
      sums.mean[v] = madd(theta, x[v], sums.mean[v]);
    }
  }
}

// The rows from i to d, fewer than a band.
template <int R, int N>
LINUCB_INLINE void add_last_band(const double* model, Index d, Index i, const double* tile,
                                 TileSums<N>& sums) {
  if constexpr (R > 0) {
    if (d - i == R) return add_band<R>(model, d, i, tile, sums);
    add_last_band<R - 1>(model, d, i, tile, sums);
  }
}

// The next tile's cache lines, fetched a few at a time while this one is scored.
struct Lookahead {
  std::uintptr_t line[tile_rows];  // integers, since they may point past the array
  std::uintptr_t column = 0;       // bytes between columns
  int count = 0;

  template <class T>
  LINUCB_INLINE void aim(const Rows& rows, Index i) {
    const MatrixView& matrix = rows.matrix;
    const Index end = rows.picks != nullptr ? rows.count : matrix.rows - rows.first;
    count = i + tile_rows <= end ? tile_rows : 0;
    if (count == 0) return;
    column = matrix.col_stride * sizeof(T);
    const auto base = reinterpret_cast<std::uintptr_t>(matrix.values.data);
    const std::uintptr_t row = matrix.row_stride * sizeof(T);
    if (matrix.col_stride == 1) {
      LINUCB_UNROLL
      for (int r = 0; r < tile_rows; ++r) line[r] = base + rows[i + r] * row;
    } else {  // eight columns, and a line for every eight rows
      LINUCB_UNROLL
      for (int r = 0; r < tile_rows; ++r)
        line[r] = base + rows[i + r / 8 * 8] * row + r % 8 * column;
    }
  }

  LINUCB_INLINE void fetch(Index j) const {
    if (count == 0 || j % panel != 0) return;
    LINUCB_UNROLL
    for (const std::uintptr_t start : line) {
      __builtin_prefetch(reinterpret_cast<const void*>(start + j * column));
    }
  }
};

template <int N>
void score_tile(const double* model, Index d, const double* tile, const Lookahead& ahead,
                double* mean, double* width) {
  TileSums<N> sums = {};
  if (width == nullptr) {
    for (Index j = 0; j < d; ++j) {
      ahead.fetch(j);
      LINUCB_UNROLL
      for (int v = 0; v < N; ++v) {
        const Doubles x = load(tile + (j * N + v) * lanes);
        sums.mean[v] = madd(splat<Doubles>(model[j]), x, sums.mean[v]);
      }
    }
  } else {
    Index i = 0;
    for (; i + band <= d; i += band) {
      ahead.fetch(i);
      add_band<band>(model, d, i, tile, sums);
    }
    if (i < d) ahead.fetch(i);
    add_last_band<band - 1>(model, d, i, tile, sums);
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) store(width + v * lanes, root(sums.square[v]));
  }
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) store(mean + v * lanes, sums.mean[v]);
}

template <class T, int N>
LINUCB_INLINE void score_rows(Span<const double* const> models, const Rows& rows, Index i,
                              const Scores& out, double* tile) {
  for (int v = 0; v < N; ++v) pack<T>(rows, i + v * lanes, tile + v * lanes, N * lanes);
  Lookahead ahead;
  ahead.aim<T>(rows, i + tile_rows);
  for (Index m = 0; m < models.size; ++m, ahead.count = 0) {
    const Index at = m * out.stride + i;
    score_tile<N>(models[m], rows.matrix.cols, tile, ahead, out.mean + at,
                  out.width != nullptr ? out.width + at : nullptr);
  }
}

inline void score_row(Span<const double* const> models, const VectorView& row, Index i,
                      const Scores& out, double* space) {
  const Index d = row.size;
  double* z = space;
  const double* x = contiguous(row, space + padded(d));
  for (Index m = 0; m < models.size; ++m) {
    const double* model = models[m];
    double mean = 0;
    double square = 0;
    if (out.width == nullptr) {
      for (Index j = 0; j < d; ++j) mean = madd(model[j], x[j], mean);
    } else {
      whiten_inline(model, d, x, z);
      for (Index j = 0; j < d; ++j) {
        mean = madd(model[j], x[j], mean);
        square = madd(z[j], z[j], square);
      }
      out.width[m * out.stride + i] = std::sqrt(square);
    }
    out.mean[m * out.stride + i] = mean;
  }
}

template <class T>
void score_as(Span<const double* const> models, const Rows& rows, const Scores& out) {
  double* tile = scratch(padded(rows.matrix.cols) * tile_rows);
  Index i = 0;
  for (; rows.count - i > 2 * lanes; i += tile_rows) score_rows<T, 3>(models, rows, i, out, tile);
  if (rows.count - i > lanes) return score_rows<T, 2>(models, rows, i, out, tile);
  if (rows.count - i > (lanes + 3) / 4) return score_rows<T, 1>(models, rows, i, out, tile);
  for (; i < rows.count; ++i) score_row(models, rows.matrix.row(rows[i]), i, out, tile);
}

inline void score(Span<const double* const> models, const Rows& rows, const Scores& out) {
  if (rows.matrix.values.single) return score_as<float>(models, rows, out);
  score_as<double>(models, rows, out);
}
