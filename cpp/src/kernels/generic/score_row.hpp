// The means and widths of one row, rounded as those of a tile are.
#pragma once

#include "kernels/generic/support.hpp"
#include "kernels/generic/whiten.hpp"

// Scores one row for M models. Each sum is a chain of dependent steps, so M chains run side by
// side to hide their latency. z has room for M padded vectors.
template <int M>
LINUCB_INLINE void score_models(const double* const* models, Index d, const double* x, double* z,
                                double* mean, double* width, Index stride) {
  double means[M] = {};
  double squares[M] = {};
  if (width == nullptr) {
    for (Index j = 0; j < d; ++j) {
      LINUCB_UNROLL
      for (int m = 0; m < M; ++m) means[m] = madd(models[m][j], x[j], means[m]);
    }
    for (int m = 0; m < M; ++m) mean[m * stride] = means[m];
    return;
  }
  LINUCB_ROLLED
  for (int m = 0; m < M; ++m) whiten(models[m], d, x, z + m * padded(d));
  for (Index j = 0; j < d; ++j) {
    LINUCB_UNROLL
    for (int m = 0; m < M; ++m) {
      means[m] = madd(models[m][j], x[j], means[m]);
      squares[m] = madd(z[m * padded(d) + j], z[m * padded(d) + j], squares[m]);
    }
  }
  LINUCB_UNROLL
  for (int m = 0; m < M; ++m) {
    mean[m * stride] = means[m];
    width[m * stride] = std::sqrt(squares[m]);
  }
}

// Scores one row for the first `lanes` of some narrow models. Their sums are transposed, so that
// each model has a lane.
LINUCB_INLINE void score_narrow_models(Span<const double* const> models, Index d, const double* x,
                                       const Scores& out) {
  const double* own[lanes];
  LINUCB_UNROLL
  for (int m = 0; m < lanes; ++m) own[m] = models[std::min<Index>(m, models.size - 1)];
  Doubles mean = {};
  Doubles square = {};
  for (Index i = 0; i < d; i += lanes) {
    const Index end = std::min(d, i + lanes);
    Doubles z[lanes] = {};
    Doubles theta[lanes];
    for (Index j = 0; j < end; ++j) {
      LINUCB_UNROLL
      for (int m = 0; m < lanes; ++m) {
        z[m] = madd(load(own[m] + entry(d, i, j)), splat<Doubles>(x[j]), z[m]);
      }
    }
    LINUCB_UNROLL
    for (int m = 0; m < lanes; ++m) theta[m] = load(own[m] + i);
    transpose(z);
    transpose(theta);
    LINUCB_UNROLL
    for (int r = 0; r < lanes; ++r) {
      if (i + r == end) break;
      square = madd(z[r], z[r], square);
      mean = madd(theta[r], splat<Doubles>(x[i + r]), mean);
    }
  }
  store(out.mean, mean, models.size);
  store(out.width, root(square), models.size);
}

constexpr Index max_narrow_dim = std::min<Index>(8 * lanes, zeros::min_dim - 1);

// Scores one row for any number of narrow models. `out` has widths, and a stride of 1.
[[gnu::noinline]] inline void score_narrow_row(Span<const double* const> models,
                                               const VectorView& row, const Scores& out) {
  double spare[max_narrow_dim];
  const double* x = contiguous(row, spare);
  with_unrolled(row.size, [&](Index d) LINUCB_INLINE_LAMBDA {
    for (Index m = 0; m < models.size; m += lanes) {
      score_narrow_models({&models[m], models.size - m}, d, x, {out.mean + m, out.width + m});
    }
  });
}

// Scores one row for all the models if it is mostly zeros, and returns whether it is. z has room
// for M padded vectors.
template <int M>
[[gnu::noinline]] bool score_if_mostly_zero(Span<const double* const> models, Index d,
                                            const double* x, double* z, const Scores& out) {
  Support support;
  if (!support.find(x, d)) return false;
  counts.mostly_zero += models.size;
  for (Index m = 0; m < models.size; ++m) out.mean[m * out.stride] = support.mean(models[m], x);
  for (Index first = 0; out.width != nullptr && first < models.size; first += M) {
    const Index count = std::min<Index>(M, models.size - first);
    const double* own[M];
    for (Index m = 0; m < M; ++m) {
      own[m] = z + std::min(m, count - 1) * padded(d);
      if (m < count) support.whiten(models[first + m], d, x, z + m * padded(d));
    }
    double squares[M] = {};
    for (Index j = 0; j < d; ++j) {
      LINUCB_UNROLL
      for (int m = 0; m < M; ++m) squares[m] = madd(own[m][j], own[m][j], squares[m]);
    }
    for (Index m = 0; m < count; ++m) out.width[(first + m) * out.stride] = std::sqrt(squares[m]);
  }
  return true;
}

// Scores one row, whose results go to place i of `out`. `space` has room for 5 padded vectors.
inline void score_row(Span<const double* const> models, const VectorView& row, Index i,
                      const Scores& out, double* space) {
  constexpr int group = 4;
  const Index d = row.size;
  const double* x = contiguous(row, space + group * padded(d));
  if (d >= zeros::min_dim && score_if_mostly_zero<group>(models, d, x, space, out.from(0, i)))
    return;
  for (Index m = 0; m < models.size;) {
    const auto [mean, width, stride, diagonal] = out.from(m, i);
    if (m + group <= models.size) {
      score_models<group>(&models[m], d, x, space, mean, width, stride);
      m += group;
    } else {
      score_models<1>(&models[m++], d, x, space, mean, width, stride);
    }
  }
}
