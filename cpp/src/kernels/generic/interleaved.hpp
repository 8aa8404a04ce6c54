// `lanes` small models at once, one in each lane. These make exactly the roundings of score.hpp and
// rotate.hpp: what those do across the lanes of a vector, these do across an array of vectors.
#pragma once

#include "kernels/generic/pack.hpp"

// One model's vector, for all the models: lane l of element r is lane r of model l's vector.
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

// Each model's first best arm, among those that it has met.
struct BestArms {
  Doubles top;     // the highest score so far
  Doubles best;    // its arm
  Doubles number;  // of the next arm

  LINUCB_INLINE void meet(Doubles score) {
    best = score > top ? number : best;
    top = larger(top, score);
    number += 1;
  }
};

// Offers `arms_so_far` the upper bounds of the next N arms, whose column j is at x + j·stride.
template <int N>
LINUCB_INLINE void compare_bounds(const double* models, Index d, const double* x, Index stride,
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
  for (int a = 0; a < N; ++a) arms_so_far.meet(mean[a] + radii * root(square[a]));
}

// Offers `arms_so_far` the means of the next N arms, under the interleaved `thetas`.
template <int N>
LINUCB_INLINE void compare_means(const double* thetas, Index d, const double* x, Index stride,
                                 BestArms& arms_so_far) {
  Doubles mean[N] = {};
  for (Index j = 0; j < d; ++j, x += stride) {
    const Doubles theta = load(thetas + j * lanes);
    LINUCB_UNROLL
    for (int a = 0; a < N; ++a) mean[a] = madd(theta, splat<Doubles>(x[a]), mean[a]);
  }
  LINUCB_UNROLL
  for (int a = 0; a < N; ++a) arms_so_far.meet(mean[a]);
}

// out = θ̂ + radii·Wᵀξ, summed as `colour` does.
LINUCB_INLINE void draw_interleaved(const double* models, Index d, Doubles radii,
                                    const Rows& normals, double* out) {
  alignas(64) double xi[padded(max_interleaved_dim) * lanes];
  pack_lanes<double>(normals, xi);
  for (Index j = 0; j < d; ++j) {
    Strip sums = {};
    for (Index i = j - j % lanes; i < d; i += lanes) {
      const double* w = models + entry(d, i, j) * lanes;
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        sums[r] = madd(load(w + r * lanes), load(xi + (i + r) * lanes), sums[r]);
      }
    }
    store(out + j * lanes, load(models + j * lanes) + radii * total(sums));
  }
}

inline void choose_interleaved(const double* models, const MatrixView& arms, const double* radii,
                               const Rows* normals, Index* out) {
  counts.interleaved_choices += lanes;
  constexpr int most = registers / 4;
  const auto* x = static_cast<const double*>(arms.values.data);
  const Index stride = arms.col_stride;
  BestArms arms_so_far{splat<Doubles>(-std::numeric_limits<double>::infinity()), {}, {}};
  with_unrolled(arms.cols, [&](Index d) LINUCB_INLINE_LAMBDA {
    Index i = 0;
    if (normals != nullptr) {
      alignas(64) double drawn[max_interleaved_dim * lanes];
      draw_interleaved(models, d, load(radii), *normals, drawn);
      for (; i < arms.rows; i += most) compare_means<most>(drawn, d, x + i, stride, arms_so_far);
      return;
    }
    for (; i + most <= arms.rows + 1; i += most) {
      compare_bounds<most>(models, d, x + i, stride, load(radii), arms_so_far);
    }
    for (; i < arms.rows; i += 2) {
      compare_bounds<2>(models, d, x + i, stride, load(radii), arms_so_far);
    }
  });
  for (int l = 0; l < lanes; ++l) out[l] = static_cast<Index>(arms_so_far.best[l]);
}

// The rank-one update of rotate.hpp, in its notation, for weights of at least 0.
LINUCB_INLINE void rotate_lanes(double* models, Index d, const double* x, const double* y,
                                const double* scales, Span<Step> steps) {
  alignas(64) double carried[max_interleaved_dim * lanes];
  const Doubles scale = load(scales);
  Strip means = {};
  Strip squares = {};
  auto t = splat<Doubles>(1.0);
  LINUCB_TWICE
  for (Index i = 0; i < d; i += lanes) {
    const Index end = std::min(d, i + lanes);
    // The rows of W past d are zero, and stay so. Only unrolled loops gain by skipping them.
    const Index height = d <= panel ? end - i : lanes;
    double* w = models + entry(d, i, 0) * lanes;
    Strip a = {};
    for (Index j = 0; j < end; ++j) {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        if (r < height) a[r] = madd(load(w + (j * panel + r) * lanes), load(x + j * lanes), a[r]);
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
      for (int r = 1; r < lanes; ++r) {
        if (r - 1 < height) g[r] = a[r - 1] * load(w + (r - 1) * lanes);
      }
      running_sums(g);
      store(carried + j * lanes, madd(a[lanes - 1], load(w + (lanes - 1) * lanes), g[lanes - 1]));
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        if (r < height) store(w + r * lanes, madd(sine[r], g[r], cosine[r] * load(w + r * lanes)));
      }
    }
  }

  const Doubles error = load(y) - total(means);
  const Doubles variance = total(squares);
  const Doubles rate = scale / t;
  for (Index j = 0; j < d * lanes; j += lanes) {
    store(models + j, madd(load(carried + j) * rate, error, load(models + j)));
  }
  for (int l = 0; l < steps.size; ++l) steps[l] = {error[l], variance[l]};
}

inline void rotate_interleaved(double* models, const Rows& rows, const double* y,
                               const double* scales, Step* steps) {
  counts.interleaved_updates += lanes;
  alignas(64) double x[padded(max_interleaved_dim) * lanes];
  rows.matrix.values.is_float32 ? pack_lanes<float>(rows, x) : pack_lanes<double>(rows, x);
  with_unrolled(rows.matrix.cols, [&](Index d) LINUCB_INLINE_LAMBDA {
    rotate_lanes(models, d, x, y, scales, {steps, steps != nullptr ? rows.count : 0});
  });
}
