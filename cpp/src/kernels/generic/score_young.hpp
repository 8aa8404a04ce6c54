// A young model's mean = ⟨x, θ̂⟩ and width² = ‖Wx‖² − ‖Gx‖², a tile of rows at a time.
#pragma once

#include "kernels/generic/score.hpp"

// squares += ‖z‖², for the whitened form z of each row of a tile.
template <int N>
LINUCB_INLINE void whitened_squares(const Whitening& whitening, Index d, const double* tile,
                                    Doubles (&squares)[N]) {
  Doubles ones[N];
  for (int v = 0; v < N; ++v) ones[v] = load(tile + (whitening.intercept * N + v) * lanes);
  for (Index j = 0; j < d; ++j) {
    const auto offset = splat<Doubles>(-whitening.offsets[j]);
    const auto scale = splat<Doubles>(whitening.scales[j]);
    LINUCB_UNROLL
    for (int v = 0; v < N; ++v) {
      const Doubles z = scale * madd(offset, ones[v], load(tile + (j * N + v) * lanes));
      squares[v] = madd(z, z, squares[v]);
    }
  }
}

// squares −= ‖Gx‖², for each row x of a tile.
template <int N>
LINUCB_INLINE void subtract_overlaps(const Panels& gains, Index d, const double* tile,
                                     Doubles (&squares)[N]) {
  for (Index first = 0; first < gains.cols; first += band) {
    Doubles overlaps[band][N] = {};
    for (Index top = 0; top < d; top += panel) {
      const double* g = &gains(top, first);
      for (Index j = top, end = std::min(d, top + panel); j < end; ++j, ++g) {
        Doubles x[N];
        LINUCB_UNROLL
        for (int v = 0; v < N; ++v) x[v] = load(tile + (j * N + v) * lanes);
        LINUCB_UNROLL
        for (int r = 0; r < band; ++r) {
          const auto gr = splat<Doubles>(g[r * panel]);
          LINUCB_UNROLL
          for (int v = 0; v < N; ++v) overlaps[r][v] = madd(gr, x[v], overlaps[r][v]);
        }
      }
    }
    LINUCB_UNROLL
    for (int r = 0; r < band; ++r) {
      LINUCB_UNROLL
      for (int v = 0; v < N; ++v) squares[v] = madd(-overlaps[r][v], overlaps[r][v], squares[v]);
    }
  }
}

template <int N>
[[gnu::noinline]] void score_young_tile(const Factors& model, Index d, const double* tile,
                                        const Scores& out) {
  Doubles squares[N] = {};
  if (model.whitening.scales != nullptr) {
    whitened_squares(model.whitening, d, tile, squares);
  } else {
    score_tile<N>(model.model, d, tile, no_feed, {out.mean, out.width, 0, model.diagonal});
    for (int v = 0; v < N; ++v)
      squares[v] = load(out.width + v * lanes) * load(out.width + v * lanes);
  }
  score_tile<N>(model.theta, d, tile, no_feed, {out.mean});
  subtract_overlaps(model.gains, d, tile, squares);
  for (int v = 0; v < N; ++v) store(out.width + v * lanes, root(larger(Doubles{}, squares[v])));
}

// Writes `size` rows from row i on to a tile. Those past the last hold no particular row.
template <class T>
void pack_tile(const Rows& rows, Index i, Index size, double* tile) {
  const Index d = rows.matrix.cols;
  for (Index r = 0; r < size; r += lanes) {
    const T* x[lanes];
    locate(rows, i + r, x);
    pack(rows, x, 0, d, tile + r, size);
  }
}

inline void score_young(const Factors& model, const Rows& rows, const Scores& out) {
  const Index d = rows.matrix.cols;
  const Scratch<> tile(padded(d) * tile_rows);
  counts.young += rows.count;
  for (Index i = 0, size = 0; i < rows.count; i += size) {
    size = next_tile((rows.count - i + lanes - 1) / lanes) * lanes;
    if (rows.matrix.is_sparse()) {
      std::fill_n(tile.data(), d * size, 0.0);
      for (Index r = 0; r < std::min(size, rows.count - i); ++r) {
        add_row(rows.matrix, rows[i + r], &tile[r], size);
      }
    } else if (rows.matrix.values.is_float32) {
      pack_tile<float>(rows, i, size, tile.data());
    } else {
      pack_tile<double>(rows, i, size, tile.data());
    }
    if (size == 3 * lanes) score_young_tile<3>(model, d, tile.data(), out.from(0, i));
    if (size == 2 * lanes) score_young_tile<2>(model, d, tile.data(), out.from(0, i));
    if (size == lanes) score_young_tile<1>(model, d, tile.data(), out.from(0, i));
  }
}
