#include "model/dense.hpp"

#include <Eigen/Eigenvalues>
#include <string>

#include "kernels/kernels.hpp"
#include "linucb/runtime.hpp"

namespace linucb {
namespace detail {
namespace {

using Eigen::MatrixXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void unpack(const Estimator& estimator, MatrixXd& w) {
  const Index d = estimator.dim();
  w.setZero(d, d);
  for (Index j = 0; j < d; ++j) {
    for (Index i = j; i < d; ++i) w(i, j) = estimator.model()[entry(d, i, j)];
  }
}

MatrixXd lower_factor(const Estimator& estimator) {
  MatrixXd w;
  unpack(estimator, w);
  MatrixXd l = MatrixXd::Identity(w.rows(), w.cols());
  w.triangularView<Eigen::Lower>().solveInPlace(l);
  return l;
}

std::vector<double> by_rows(const MatrixXd& matrix) {
  std::vector<double> values(matrix.size());
  RowMajor::Map(values.data(), matrix.rows(), matrix.cols()) = matrix;
  return values;
}

struct Workspace {
  MatrixXd w, inverse;
  Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
};

Workspace& workspace() {
  thread_local Workspace own;
  return own;
}

}  // namespace

std::vector<double> Estimator::cholesky() const { return by_rows(lower_factor(*this)); }

std::vector<double> Estimator::gram() const {
  MatrixXd v = MatrixXd::Zero(dim_, dim_);
  v.selfadjointView<Eigen::Lower>().rankUpdate(lower_factor(*this));
  return by_rows(v.selfadjointView<Eigen::Lower>());
}

void Estimator::factor_rows(const RowSink& sink) const {
  const MatrixXd l = lower_factor(*this);
  const auto estimate = Eigen::VectorXd::Map(model(), dim_);
  for (Index j = 0; j < dim_; ++j) sink(l.col(j), l.col(j).dot(estimate), 1);
}

// Diagonalises V⁻¹ = WᵀW and not V, since it is the widest directions that must be accurate.
Spectrum::Spectrum(const Estimator& estimator, bool with_vectors) {
  auto& [w, inverse, solver] = workspace();
  unpack(estimator, w);
  inverse.setZero(w.rows(), w.cols());
  inverse.selfadjointView<Eigen::Lower>().rankUpdate(w.transpose());
  solver.compute(inverse, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  values = solver.eigenvalues().data();
  vectors = with_vectors ? solver.eigenvectors().data() : nullptr;
  widest = std::sqrt(solver.eigenvalues().maxCoeff());
}

Spectrum::~Spectrum() {
  if (workspace().w.rows() > 256) workspace() = {};
}

}  // namespace detail

std::string eigen_version() {
  const std::string tail =
      std::to_string(EIGEN_MAJOR_VERSION) + "." + std::to_string(EIGEN_MINOR_VERSION);
  return EIGEN_MAJOR_VERSION >= 5 ? tail : std::to_string(EIGEN_WORLD_VERSION) + "." + tail;
}

}  // namespace linucb
