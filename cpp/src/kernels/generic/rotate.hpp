// The rank-one update. With a = √|c|·Wx, σ the sign of c, and
//
//   tᵢ = 1 + σ Σ_{k<i} aₖ²        Gᵢ = Σ_{k<i} aₖWₖ        (Wₖ is row k)
//
// the Givens rotations that take (1, a) to (√t_d, 0) give
//
//   Wᵢ ← (tᵢWᵢ − σaᵢGᵢ) / √(tᵢtᵢ₊₁)        θ̂ ← θ̂ + σ√|c|·G_d (y − ⟨x, θ̂⟩) / t_d.
//
// In this form no square root waits for another, and rows of W share a vector.
#pragma once

#include "kernels/generic/support.hpp"
#include "kernels/generic/whiten.hpp"

// Writes z = Wx if x is mostly zeros, and returns whether it is.
[[gnu::noinline]] inline bool whiten_if_mostly_zero(const double* model, Index d, const double* x,
                                                    double* z) {
  Support support;
  if (!support.find(x, d)) return false;
  ++counts.mostly_zero;
  support.whiten(model, d, x, z);
  return true;
}

LINUCB_INLINE bool are_zero(Doubles v) {
  return not_below(Doubles{}, larger(v, -v)) == (1U << lanes) - 1;
}

// `rotate`, in a working `space` of (2 + lanes)·padded(d) values.
LINUCB_INLINE Step rotate_in(double* space, double* model, Index d, const VectorView& row, double y,
                             double weight, double* gain) {
  double* a = space;
  const double* x = contiguous(row, a + padded(d));
  double* carried = a + 2 * padded(d);  // a vector for each column, with G in its last lane
  const double scale = weight == 1 ? 1 : std::sqrt(std::abs(weight));
  const double sign = std::copysign(1.0, weight);

  const bool mostly_zero = d >= zeros::min_dim && whiten_if_mostly_zero(model, d, x, a);
  if (d <= panel) {
    whiten_rest<panel / lanes>(model, d, 0, x, a);  // inlined, and so unrolled
  } else if (!mostly_zero) {
    whiten(model, d, x, a);
  }
  Doubles means = {};
  for (Index j = 0; j < d; j += lanes) means = madd(load(model + j), load(x + j, d - j), means);
  const double error = y - total(means)[0];

  auto t = splat<Doubles>(1.0);
  Doubles squares = {};
  for (Index i = 0; i < d; i += lanes) {
    const Doubles ai = load(a + i) * scale;
    if (mostly_zero && are_zero(ai)) {  // these rows of W stay, and add nothing to G
      std::fill_n(carried + i * lanes, lanes * lanes, 0.0);
      continue;
    }
    const Doubles signed_ai = ai * sign;
    const Doubles growth = ai * signed_ai;
    const Doubles before = sums_before(t, growth);
    t = before + growth;
    squares += growth;
    const Doubles norm = root(before * t);
    const Doubles cosine = before / norm;  // exactly 1 where a is 0
    const Doubles sine = -signed_ai / norm;
    double* w = model + entry(d, i, 0);
    for (Index j = 0, end = std::min(d, i + lanes); j < end; ++j, w += panel) {
      const Doubles old = load(w);
      const Doubles g = sums_before(j < i ? load(carried + j * lanes) : Doubles{}, ai * old);
      store(w, madd(sine, g, cosine * old));
      store(carried + j * lanes, madd(ai, old, g));
    }
  }

  const double rate = sign * scale / t[lanes - 1];
  const double* g = carried + lanes - 1;
  LINUCB_ROLLED
  for (Index j = 0; j < d; ++j) model[j] = madd(g[j * lanes] * rate, error, model[j]);
  for (Index j = 0; gain != nullptr && j < d; ++j) gain[j] = g[j * lanes] * rate;
  return {error, total(squares)[0]};
}

inline Step rotate(double* model, Index dim, const VectorView& row, double y, double weight,
                   double* gain) {
  Step step{};
  with_unrolled(dim, [&](Index d) LINUCB_INLINE_LAMBDA {
    if (d <= panel) {
      alignas(64) double space[(2 + lanes) * panel];
      step = rotate_in(space, model, d, row, y, weight, gain);
    } else {
      step = rotate_in(Scratch<>((2 + lanes) * padded(d)).data(), model, d, row, y, weight, gain);
    }
  });
  return step;
}
