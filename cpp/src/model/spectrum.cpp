#include "model/spectrum.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <optional>

#include "base/threads.hpp"
#include "model/panels.hpp"

namespace linucb::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Eigen's solver, which does not tell its size before it has computed.
struct Solver : Eigen::SelfAdjointEigenSolver<MatrixXd> {
  using SelfAdjointEigenSolver::SelfAdjointEigenSolver;
  Index size() const { return m_eivalues.size(); }
};

// Calls use(solver), once that holds V⁻¹ = Q·diag(s)·Qᵀ with s ascending. It diagonalises WᵀW and
// not V, since it is the widest directions that must be accurate.
template <class Use>
void with_spectrum(const double* model, Index d, const Use& use) {
  const Scratch<> w(d * d);
  const Scratch<> product(d * d);
  unpack(model, d, w.data());
  auto inverse = MatrixXd::Map(product.data(), d, d).setZero();
  inverse.selfadjointView<Eigen::Lower>().rankUpdate(MatrixXd::Map(w.data(), d, d).transpose());

  constexpr Index max_kept_dim = 256;
  thread_local std::optional<Solver> kept;  // so that small models allocate nothing
  std::optional<Solver> temporary;
  std::optional<Solver>& solver = d <= max_kept_dim ? kept : temporary;
  // Eigen's own resizing would leave the solver with freed memory if an allocation failed.
  if (!solver || solver->size() != d) solver.emplace(d);
  solver->compute(inverse);
  use(*solver);
}

// Writes the z of `best_unit_vector`, whose comment has the notation. It solves f(u) = 1 by
// Newton's method on 1/f. That is concave, so from the left of the root each step stays left of it.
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

void unpack(const double* model, Index d, double* w) {
  auto dense = MatrixXd::Map(w, d, d).setZero();
  for (Index i = 0; i < d; ++i) dense.row(i).head(i + 1) = factor_row(model, d, i);
}

// With A = WWᵀ, ‖W‖₂² = ‖A‖₂ ≤ ‖Aᵏ‖_F^(1/k), which exceeds it by a factor of at most d^(1/2k). A is
// squared again and again, each time after a scaling to a Frobenius norm of 1.
double max_width(const double* model, Index d) {
  constexpr int max_squarings = 6;
  constexpr double close_enough = 0.99;
  const Index n = padded(d);
  const ScratchPanels first(n, n);
  const ScratchPanels second(n, n);
  Panels power = first;
  Panels square = second;
  const auto values = [n](const Panels& matrix) { return VectorXd::Map(matrix.values, n * n); };
  copy_factor(model, d, power);
  double bound = std::max(values(power).lpNorm<Eigen::Infinity>(), limit::underflow);
  values(power) *= 1 / bound;

  double size = 1;
  for (int step = 0; step <= max_squarings; ++step) {
    values(square).setZero();
    parallel_for(n / panel, panel * score_cost(n), [&](Index number) {
      const Index j = number * panel;
      const Range terms{0, step == 0 ? j + panel : n};
      kernels().multiply(square, {j, n}, j, 1 / (size * size), power, power, terms);
    });
    mirror(square);
    std::swap(power, square);
    size = values(power).norm();
    // After the first step, the bound times this factor again is at most ‖W‖₂.
    const double factor = std::pow(size, std::ldexp(1.0, -step - 1));
    bound *= factor;
    if (size == 0 || (step > 0 && factor > close_enough)) break;
  }
  return std::min(bound, max_width_bound(model, d));
}

// ‖W‖₂² ≤ ‖|W|ᵀ|W|‖₂, which is at most that matrix's largest row sum.
double max_width_bound(const double* model, Index d) {
  const Scratch<> space(d);
  auto sums = VectorXd::Map(space.data(), d).setZero();
  for (Index top = 0; top < d; top += panel) {
    const auto w = factor_panel(model, d, top).cwiseAbs();
    const Column along_rows = w.rowwise().sum();
    sums.head(w.cols()) += w.transpose().lazyProduct(along_rows);
  }
  return std::sqrt(sums.maxCoeff());
}

double frobenius_norm(const Estimator& estimator) {
  const Index d = estimator.dim();
  const auto factor =
      VectorXd::Map(estimator.model(), model_size(d)).tail(model_size(d) - padded(d));
  return factor.norm() * (1 + static_cast<double>(d) * rounding_allowance(d, 0));
}

double max_diagonal(const double* model, Index d) {
  double largest = 0;
  for (Index i = 0; i < d; ++i) largest = std::max(largest, model[entry(d, i, i)]);
  return largest;
}

void normalise(Span<double> x) {
  auto vector = VectorXd::Map(x.data, x.size);
  if (vector.isZero(0)) x[0] = 1;
  vector /= vector.lpNorm<Eigen::Infinity>();
  vector.normalize();
}

// The best unit arm points at the longest θ in the ellipsoid. Let V⁻¹ = Q·diag(s)·Qᵀ with s₁ the
// largest, hᵢ = sᵢ/s₁ and p = Qᵀθ̂ / (r√s₁). That θ is a multiple of Qz, where
//
//   zᵢ = pᵢ / (1 − hᵢ + u)    and    u ≥ 0 solves    f(u)² = Σ hᵢzᵢ² = 1.
//
// In the hard case p is 0 wherever h is 1 and f(0) ≤ 1. Then u = 0, and z₁ makes up the rest.
void best_unit_vector(const Estimator& estimator, double radius, Span<double> out) {
  const Index d = estimator.dim();
  auto best = VectorXd::Map(out.data, d);
  const auto theta = as_vector(estimator.theta());
  best = theta;
  if (radius == 0) return normalise(out);
  with_spectrum(estimator.model(), d, [&](const Solver& solver) {
    const VectorXd& s = solver.eigenvalues();
    const MatrixXd& q = solver.eigenvectors();
    const double bonus = radius * std::sqrt(s.maxCoeff());
    if (bonus <= limit::negligible * theta.lpNorm<Eigen::Infinity>()) return;
    const Scratch<> h(d);
    const Scratch<> p(d);
    const Scratch<> z(d);
    for (Index i = 0; i < d; ++i) {
      h[i] = std::max(0.0, s[i] / s[d - 1]);
      p[i] = flushed(theta.dot(q.col(i)) / bonus, limit::negligible);
    }
    solve_secular(h.data(), p.data(), {z.data(), d});
    best.noalias() = q * VectorXd::Map(z.data(), d);
  });
  normalise(out);
}

}  // namespace linucb::detail
