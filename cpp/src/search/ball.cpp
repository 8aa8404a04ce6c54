// The best unit arm points at the longest θ in the ellipsoid. Let V⁻¹ = Q·diag(s)·Qᵀ with s₁ the
// largest, hᵢ = sᵢ/s₁ and p = Qᵀθ̂ / (r√s₁). That θ is a multiple of Qz, where
//
//   zᵢ = pᵢ / (1 − hᵢ + u)    and    u ≥ 0 solves    f(u)² = Σ hᵢzᵢ² = 1.
//
// In the hard case p is 0 wherever h is 1 and f(0) ≤ 1. Then u = 0, and z₁ makes up the rest.
#include "search/ball.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "memory.hpp"
#include "model/dense.hpp"

namespace linucb::detail {
namespace {

double largest_entry(Span<const double> x) {
  double largest = 0;
  for (const double value : x) largest = std::max(largest, std::abs(value));
  return largest;
}

// Newton's method on 1/f, which is concave: from the left of the root it rises to it.
void solve_secular(const double* h, const double* p, Span<double> z) {
  double u = 0;
  for (Index i = 0; i < z.size; ++i) u = std::max(u, std::sqrt(h[i]) * std::abs(p[i]) - (1 - h[i]));
  for (int iteration = 0; iteration < 200; ++iteration) {
    double square = 0;
    double slope = 0;
    for (Index i = 0; i < z.size; ++i) {
      z[i] = p[i] == 0 ? 0 : p[i] / (1 - h[i] + u);
      square += h[i] * z[i] * z[i];
      if (p[i] != 0) slope += h[i] * z[i] * z[i] / (1 - h[i] + u);
    }
    if (u == 0 && square <= 1) {
      z[z.size - 1] = std::sqrt(1 - square);
      return;
    }
    const double next = u + (std::sqrt(square) - 1) * square / slope;
    if (!(next > u)) return;
    u = next;
  }
}

}  // namespace

void normalise(Span<double> x) {
  if (largest_entry(x) == 0) x[0] = 1;
  const double largest = largest_entry(x);
  for (double& value : x) value /= largest;
  const double norm = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
  for (double& value : x) value /= norm;
}

void best_unit_vector(const Estimator& estimator, double radius, Span<double> out) {
  const Index d = estimator.dim();
  const Span<const double> theta = estimator.theta();
  std::copy(theta.begin(), theta.end(), out.begin());
  if (radius == 0) return normalise(out);
  const Spectrum spectrum(estimator, true);
  const double* s = spectrum.values;
  const double* q = spectrum.vectors;
  const double bonus = radius * spectrum.widest;
  if (bonus <= 1e-100 * largest_entry(theta)) return normalise(out);

  thread_local Scratch<> space;
  double* h = space.get(3 * d);
  double* p = h + d;
  double* z = p + d;
  for (Index i = 0; i < d; ++i) {
    h[i] = std::max(0.0, s[i] / s[d - 1]);
    p[i] = std::inner_product(theta.begin(), theta.end(), q + i * d, 0.0) / bonus;
    if (std::abs(p[i]) < 1e-100) p[i] = 0;
  }
  solve_secular(h, p, {z, d});
  std::fill(out.begin(), out.end(), 0.0);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) out[j] += z[i] * q[i * d + j];
  }
  normalise(out);
}

}  // namespace linucb::detail
