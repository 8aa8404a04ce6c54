// `lanes` small models at once, one in each lane. These make exactly the roundings of score.hpp and
// rotate.hpp: what those do across the lanes of a vector, these do across an array of vectors.
#pragma once

#include "kernels/generic/lanes.hpp"

inline void choose_abreast(const double* models, const MatrixView& arms, const double* radii,
                           Index* out) {
  constexpr int n = arms_abreast;
  const Index d = arms.cols;
  auto top = splat<Doubles>(-std::numeric_limits<double>::infinity());
  Doubles best = {};
  Doubles number = {};
  for (Index first = 0; first < arms.rows; first += n) {
    const double* x = static_cast<const double*>(arms.values.data) + first;
    Doubles mean[n] = {};
    Doubles square[n] = {};
    for (Index i = 0; i < d; ++i) {
      const double* w = models + entry(d, i, 0) * lanes;
      Doubles z[n] = {};
      for (Index j = 0; j <= i; ++j) {
        const Doubles wj = load(w + j * panel * lanes);
        LINUCB_UNROLL
        for (int a = 0; a < n; ++a) z[a] = madd(wj, splat<Doubles>(x[j * arms.col_stride + a]), z[a]);
      }
      const Doubles theta = load(models + i * lanes);
      LINUCB_UNROLL
      for (int a = 0; a < n; ++a) {
        square[a] = madd(z[a], z[a], square[a]);
        mean[a] = madd(theta, splat<Doubles>(x[i * arms.col_stride + a]), mean[a]);
      }
    }
    LINUCB_UNROLL
    for (int a = 0; a < n; ++a, number += 1) {
      const Doubles score = mean[a] + load(radii) * root(square[a]);
      best = score > top ? number : best;
      top = larger(top, score);
    }
  }
  for (int l = 0; l < lanes; ++l) out[l] = static_cast<Index>(best[l]);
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

inline void rotate_abreast(double* models, Index d, const double* x, const double* y, Step* steps) {
  double* carried = scratch(d * lanes);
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
  const Doubles rate = 1 / t;
  for (Index j = 0; j < d * lanes; j += lanes) {
    store(models + j, madd(load(carried + j) * rate, error, load(models + j)));
  }
  for (int l = 0; l < lanes; ++l) steps[l] = {error[l], variance[l]};
}
