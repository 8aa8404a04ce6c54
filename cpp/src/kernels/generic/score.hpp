// mean = ⟨x, θ̂⟩ and width = ‖Wx‖. Rows are scored a tile at a time, narrow ones in registers, and
// the last few singly. All three ways make the same roundings in the same order.
#pragma once

#include "kernels/generic/pack.hpp"
#include "kernels/generic/score_row.hpp"

// A tile has `tile_vectors` vectors of arms, and meets `band` rows of W at a time: their products
// fill three quarters of the registers.
constexpr int tile_vectors = 3;
constexpr int band = registers / 4;
constexpr Index tile_rows = tile_vectors * lanes;
static_assert(widest_tile % tile_rows == 0 && panel % band == 0);

// How many vectors the next tile takes, of the `left` that remain. Four make two tiles of two,
// since a tile of one vector waits for its loads.
constexpr Index next_tile(Index left) {
  return left == 4 ? 2 : std::min<Index>(left, tile_vectors);
}

template <int N>
struct TileSums {
  Doubles mean[N];
  Doubles square[N];
};

// Adds to `sums` the terms of rows i, ..., i + R − 1 of W, and of the same entries of θ̂, for a tile
// of N vectors whose columns lie `pitch` apart.
template <int R, int N>
LINUCB_INLINE void add_band(const double* model, Index d, Index i, const double* tile, Index pitch,
                            TileSums<N>& sums) {
  const double* w = model + entry(d, i, 0);
  Doubles z[R][N] = {};
  for (Index j = 0; j < i; ++j, w += panel, tile += pitch) {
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
  for (int j = 0; j < R; ++j, w += panel, tile += pitch) {  // the triangle on the diagonal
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

// `add_band` for the last rows of W, from i to d, which are at most R.
template <int R, int N>
LINUCB_INLINE void add_last_band(const double* model, Index d, Index i, const double* tile,
                                 Index pitch, TileSums<N>& sums) {
  if constexpr (R > 0) {
    if (d - i == R) return add_band<R>(model, d, i, tile, pitch, sums);
    add_last_band<R - 1>(model, d, i, tile, pitch, sums);
  }
}

// A tile's means in O(d), and its squared widths too if W is `diagonal`.
template <int N>
LINUCB_INLINE TileSums<N> linear_sums(const double* model, Index d, const double* tile, Index pitch,
                                      bool diagonal) {
  TileSums<N> sums = {};
  for (Index j = 0; j < d; ++j) {
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) {
      const Doubles x = load(tile + j * pitch + v * lanes);
      sums.mean[v] = madd(splat<Doubles>(model[j]), x, sums.mean[v]);
      if (!diagonal) continue;
      const Doubles z = model[entry(d, j, j)] * x;
      sums.square[v] = madd(z, z, sums.square[v]);
    }
  }
  return sums;
}

// The `feed` for a tile that is packed already.
inline constexpr auto no_feed = [](Index /*begin*/, Index /*end*/) {};

// A tile's means and squared widths. feed(begin, end) is called just before those columns are
// needed, so that packing them, and prefetching the next tile's, overlap the earlier products.
template <int N, class Feed>
LINUCB_INLINE TileSums<N> quadratic_sums(const double* model, Index d, const double* tile,
                                         Index pitch, const Feed& feed) {
  TileSums<N> sums = {};
  Index i = 0;
  for (; i + band <= d; i += band) {
    feed(i, i + band);
    add_band<band>(model, d, i, tile, pitch, sums);
  }
  if (i < d) {
    feed(i, d);
    add_last_band<band - 1>(model, d, i, tile, pitch, sums);
  }
  return sums;
}

// Writes one model's means and widths for a tile.
template <int N, class Feed>
LINUCB_INLINE void score_tile(const double* model, Index d, const double* tile, const Feed& feed,
                              const Scores& out) {
  const bool is_linear = out.width == nullptr || out.diagonal;
  if (is_linear) feed(0, d);
  const TileSums<N> sums = is_linear ? linear_sums<N>(model, d, tile, N * lanes, out.diagonal)
                                     : quadratic_sums<N>(model, d, tile, N * lanes, feed);
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) {
    store(out.mean + v * lanes, sums.mean[v]);
    if (out.width != nullptr) store(out.width + v * lanes, root(sums.square[v]));
  }
}

// Scores rows i, ..., end − 1, in tiles of N vectors. Only the first model has to pack a tile.
template <class T, int N>
[[gnu::noinline]] void score_tiles(Span<const double* const> models, const Rows& rows, Index i,
                                   Index end, const Scores& out, double* tile) {
  constexpr int size = N * lanes;
  const Index d = rows.matrix.cols;
  constexpr Index banded_dim = 48;  // a longer row is read whole, and not band by band
  const bool by_bands = d <= banded_dim || rows.matrix.col_stride != 1;
  // A prefetch must run about 8 KB ahead, which for short rows is more than one tile.
  const Index further =
      rows.picks == nullptr ? std::min<Index>(4, 8192 / (size * d * sizeof(T))) : 0;
  const Index lead = further * size * rows.matrix.row_stride;
  const T* addresses[2][size];
  locate(rows, i, addresses[0]);
  for (int now = 0; i < end; i += size, now = 1 - now) {
    locate(rows, i + size, addresses[1 - now]);
    for (Index m = 0; m < models.size; ++m) {
      const auto feed = [&](Index begin, Index stop) LINUCB_INLINE_LAMBDA {
        if (m > 0) return;
        LINUCB_ROLLED
        for (int r = 0; r < size; r += lanes) {
          if (by_bands || begin == 0) {
            pack(rows, addresses[now] + r, begin, by_bands ? stop : d, tile + r, size);
          }
          prefetch(rows, addresses[1 - now] + r, begin, stop, lead);
        }
      };
      score_tile<N>(models[m], d, tile, feed, out.from(m, i));
    }
  }
}

// Scores rows of at most B·lanes features with no tile: `lanes` of them fit, transposed, in the
// registers.
template <class T, int B>
[[gnu::noinline]] void score_narrow(const double* model, const Rows& rows, const Scores& out) {
  const Index d = rows.matrix.cols;
  const bool streams = rows.picks == nullptr && rows.matrix.rows > block_rows;  // from memory
  const Index lead = 64 * rows.matrix.row_stride;
  for (Index first = 0; first < rows.count; first += lanes) {
    asm("" : "+r"(model));  // or GCC keeps the address of every entry on the stack
    const T* addresses[lanes];
    locate(rows, first, addresses);
    Doubles x[B][lanes];
    LINUCB_UNROLL
    for (int b = 0; b < B; ++b) {
      load_columns(addresses, b * lanes, b + 1 < B ? B * lanes : d, x[b]);
      if (!streams) continue;
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) prefetch(addresses[r], lead + b * lanes);
    }
    Doubles mean = {};
    Doubles square = {};
    LINUCB_UNROLL
    for (int b = 0; b < B; ++b) {
      Doubles z[lanes] = {};
      LINUCB_UNROLL
      for (int j = 0; j < (b + 1) * lanes; ++j) {
        if (j > (B - 1) * lanes && j >= d) break;
        const Doubles xj = x[j / lanes][j % lanes];
        LINUCB_UNROLL
        for (int r = 0; r < lanes; ++r) {
          if (b * lanes + r >= j)
            z[r] = madd(splat<Doubles>(model[entry(B * lanes, b * lanes + r, j)]), xj, z[r]);
        }
        if (j < b * lanes) continue;
        square = madd(z[j % lanes], z[j % lanes], square);
        mean = madd(splat<Doubles>(model[j]), xj, mean);
      }
    }
    store(out.mean + first, mean);
    store(out.width + first, root(square));
  }
}

template <class T>
void score_as(Span<const double* const> models, const Rows& rows, const Scores& out) {
  const Index d = rows.matrix.cols;
  if constexpr (lanes == 8) {  // only AVX-512 can broadcast an entry of W within a multiply-add
    const bool plain =
        models.size == 1 && rows.count > 1 && rows.matrix.col_stride == 1 && out.width != nullptr;
    if (plain && d <= lanes) return score_narrow<T, 1>(models[0], rows, out);
    if (plain && d <= 2 * lanes) return score_narrow<T, 2>(models[0], rows, out);
  }
  const Scratch<> space(padded(d) * tile_rows);
  double* tile = space.data();
  const Index n = rows.count;
  Index i = (n + lanes - 1) / tile_rows * tile_rows;
  if (i > 0) score_tiles<T, 3>(models, rows, 0, i, out, tile);
  if (n - i > lanes) return score_tiles<T, 2>(models, rows, i, n, out, tile);
  if (n - i > (lanes + 3) / 4) return score_tiles<T, 1>(models, rows, i, n, out, tile);
  for (; i < rows.count; ++i) score_row(models, rows.matrix.row(rows[i]), i, out, tile);
}

// Scores a sparse matrix, by making a tile of its rows dense at a time.
[[gnu::noinline]] inline void score_sparse(Span<const double* const> models, const Rows& rows,
                                           const Scores& out) {
  const Index d = rows.matrix.cols;
  const Scratch<> dense(tile_rows * d);
  for (Index first = 0; first < rows.count; first += tile_rows) {
    const MatrixView tile(dense.data(), std::min(tile_rows, rows.count - first), d);
    std::fill_n(dense.data(), tile.rows * d, 0.0);
    Index entries = 0;
    for (Index i = 0; i < tile.rows; ++i)
      entries += add_row(rows.matrix, rows[first + i], &dense[i * d]);
    const bool mostly_zero =
        d >= zeros::batch_min_dim && entries * zeros::batch_ratio <= tile.rows * d;
    const Index step = mostly_zero ? 1 : tile.rows;
    for (Index i = 0; i < tile.rows; i += step)
      score_as<double>(models, {tile, i, step}, out.from(0, first + i));
  }
}

inline void score(Span<const double* const> models, const Rows& rows, const Scores& out) {
  const bool quadratic = out.width != nullptr && !out.diagonal;
  (quadratic ? counts.widths : counts.means) += models.size * rows.count;
  if (rows.matrix.is_sparse()) return score_sparse(models, rows, out);
  const bool is_one_for_many = rows.count == 1 && models.size > 1 && out.stride == 1;
  if (is_one_for_many && quadratic && rows.matrix.cols <= max_narrow_dim) {
    return score_narrow_row(models, rows.matrix.row(rows[0]), out);
  }
  if (rows.matrix.values.is_float32) return score_as<float>(models, rows, out);
  score_as<double>(models, rows, out);
}
