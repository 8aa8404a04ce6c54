// `lanes` small models at once, one in each lane. These make exactly the roundings of score.hpp and
// rotate.hpp: what those do across the lanes of a vector, these do across an array of vectors.
#pragma once

#include "kernels/generic/pack.hpp"

struct BestArms {
  Doubles top;     // the highest score so far
  Doubles best;    // its arm
  Doubles number;  // of the next arm
};

// The next N arms, whose column j is at x + j·stride.
template <int N>
LINUCB_INLINE void compare_arms(const double* models, Index d, const double* x, Index stride,
                                Doubles radii, BestArms& arms_so_far) {
  Doubles mean[N] = {};
  Doubles square[N] = {};
  for (Index i = 0; i < d; ++i) {
    const double* w = models + entry(d, i, 0) * lanes;
    const double* column = x;
    Doubles z[N] = {};
    for (Index j = 0; j < i; ++j, w += panel * lanes, column += stride) {
      LINUCB_UNROLL
      for (int a = 0; a < N; ++a) z[a] = madd(load(w), splat<Doubles>(column[a]), z[a]);
    }
    const Doubles diagonal = load(w);
    const Doubles theta = load(models + i * lanes);
    LINUCB_UNROLL
    for (int a = 0; a < N; ++a) {
      const auto xi = splat<Doubles>(column[a]);
      z[a] = madd(diagonal, xi, z[a]);
      square[a] = madd(z[a], z[a], square[a]);
      mean[a] = madd(theta, xi, mean[a]);
    }
  }
  LINUCB_UNROLL
  for (int a = 0; a < N; ++a, arms_so_far.number += 1) {
    const Doubles score = mean[a] + radii * root(square[a]);
    arms_so_far.best = score > arms_so_far.top ? arms_so_far.number : arms_so_far.best;
    arms_so_far.top = larger(arms_so_far.top, score);
  }
}

inline void choose_interleaved(const double* models, const MatrixView& arms, const double* radii,
                               Index* out) {
  counts.interleaved_choices += lanes;
  constexpr int most = registers / 4;
  const auto* x = static_cast<const double*>(arms.values.data);
  BestArms arms_so_far{splat<Doubles>(-std::numeric_limits<double>::infinity()), {}, {}};
  Index i = 0;
  for (; i + most <= arms.rows; i += most) {
    compare_arms<most>(models, arms.cols, x + i, arms.col_stride, load(radii), arms_so_far);
  }
  for (; i < arms.rows; i += arm_step) {
    compare_arms<arm_step>(models, arms.cols, x + i, arms.col_stride, load(radii), arms_so_far);
  }
  for (int l = 0; l < lanes; ++l) out[l] = static_cast<Index>(arms_so_far.best[l]);
}

using Strip = Doubles[lanes];

template <int S = 1>
LINUCB_INLINE void running_sums(Strip& v) {
  if constexpr (S < lanes) {
    LINUCB_UNROLL
    for (int r = lanes - 1; r >= S; --r) v[r] += v[r - S];
    running_sums<2 * S>(v);
  }
}

LINUCB_INLINE Doubles total(Strip& v) {
  running_sums(v);
  return v[lanes - 1];
}

template <class T>
LINUCB_INLINE void pack_lanes(const Rows& rows, double* x) {
  const T* addresses[lanes];
  locate(rows, 0, addresses);
  pack(rows, addresses, 0, rows.matrix.cols, x, lanes);
}

inline void rotate_interleaved(double* models, const Rows& rows, const double* y,
                               const double* scales, Step* steps) {
  counts.interleaved_updates += lanes;
  const Index d = rows.matrix.cols;
  alignas(64) double x[padded(max_interleaved_dim) * lanes];
  alignas(64) double carried[max_interleaved_dim * lanes];
  rows.matrix.values.is_float32 ? pack_lanes<float>(rows, x) : pack_lanes<double>(rows, x);
  const Doubles scale = load(scales);
  Strip means = {};
  Strip squares = {};
  auto t = splat<Doubles>(1.0);
  for (Index i = 0; i < d; i += lanes) {
    const Index end = std::min(d, i + lanes);
    double* w = models + entry(d, i, 0) * lanes;
    Strip a = {};
    for (Index j = 0; j < end; ++j) {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        a[r] = madd(load(w + (j * panel + r) * lanes), load(x + j * lanes), a[r]);
      }
    }
    LINUCB_UNROLL
    for (int r = 0; r < lanes; ++r) a[r] *= scale;
    Strip before = {t};
    LINUCB_UNROLL
    for (int r = 1; r < lanes; ++r) before[r] = a[r - 1] * a[r - 1];
    running_sums(before);
    Strip cosine = {};
    Strip sine = {};
    LINUCB_UNROLL
    for (int r = 0; r < lanes; ++r) {
      t = before[r] + a[r] * a[r];
      if (i + r >= d) continue;
      squares[r] += a[r] * a[r];
      means[r] = madd(load(models + (i + r) * lanes), load(x + (i + r) * lanes), means[r]);
      const Doubles norm = root(before[r] * t);
      cosine[r] = before[r] / norm;
      sine[r] = -a[r] / norm;
    }
    for (Index j = 0; j < end; ++j, w += panel * lanes) {
      Strip g = {j < i ? load(carried + j * lanes) : Doubles{}};
      LINUCB_UNROLL
      for (int r = 1; r < lanes; ++r) g[r] = a[r - 1] * load(w + (r - 1) * lanes);
      running_sums(g);
      store(carried + j * lanes, madd(a[lanes - 1], load(w + (lanes - 1) * lanes), g[lanes - 1]));
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        store(w + r * lanes, madd(sine[r], g[r], cosine[r] * load(w + r * lanes)));
      }
    }
  }

  const Doubles error = load(y) - total(means);
  const Doubles variance = total(squares);
  const Doubles rate = scale / t;
  for (Index j = 0; j < d * lanes; j += lanes) {
    store(models + j, madd(load(carried + j) * rate, error, load(models + j)));
  }
  for (int l = 0; steps != nullptr && l < rows.count; ++l) steps[l] = {error[l], variance[l]};
}
