// One model's scores of a few arms that are already packed, with exactly the roundings of
// score.hpp. Packing would take most of the time of a small scan, so it is done once for many.
#pragma once

#include "kernels/generic/score.hpp"

// The scores of the N vectors of packed arms from arm i on. Returns their maximum, lane by lane.
template <int N>
LINUCB_INLINE Doubles score_vectors(const Factors& model, double radius, Index d,
                                    const MatrixView& arms, Index i, double* scores) {
  const double* tile = static_cast<const double*>(arms.values.data) + i;
  const TileSums<N> sums = model.model == nullptr
                               ? linear_sums<N>(model.theta, d, tile, arms.col_stride, false)
                               : quadratic_sums<N>(model.model, d, tile, arms.col_stride, no_feed);
  auto top = splat<Doubles>(-std::numeric_limits<double>::infinity());
  LINUCB_UNROLL
  for (int v = 0; v < N; ++v) {
    Doubles score = sums.mean[v];
    if (model.model != nullptr) score += radius * root(sums.square[v]);
    store(scores + i + v * lanes, score);
    top = larger(top, score);
  }
  return top;
}

inline double score_packed(const Factors& model, double radius, const MatrixView& arms,
                           double* scores) {
  (model.model != nullptr ? counts.widths : counts.means) += arms.rows;
  auto top = splat<Doubles>(-std::numeric_limits<double>::infinity());
  with_unrolled(arms.cols, [&](Index d) LINUCB_INLINE_LAMBDA {
    Index i = 0;
    for (; i + tile_rows - lanes < arms.rows; i += tile_rows) {
      top = larger(top, score_vectors<tile_vectors>(model, radius, d, arms, i, scores));
    }
    for (; i < arms.rows; i += lanes) {
      top = larger(top, score_vectors<1>(model, radius, d, arms, i, scores));
    }
  });
  return maximum(top)[0];
}
