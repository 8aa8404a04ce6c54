// The bounds of the searches that keep no state, on the inputs that come nearest to them: each
// holds, and is tight.
#include <Eigen/Eigenvalues>
#include <cmath>

#include "arms/centre.hpp"
#include "base/counts.hpp"
#include "score/linear_bound.hpp"
#include "score/row_bound.hpp"
#include "search/block/bounds.hpp"
#include "search/contenders.hpp"
#include "search/norm_bound.hpp"
#include "support.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;
using Floats = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Estimator trained(const Matrix& x, bool young = false, double ridge = 1) {
  Estimator estimator(std::make_shared<Prior>(x.cols(), ridge), young);
  const Vector y = normals(x.rows(), 1);
  const Batch batch{x, y};
  estimator.learn(batch, {batch.x, 0, x.rows()}, batch_totals(batch, "x"));
  return estimator;
}

Vector scores(const Factors& model, double radius, const MatrixView& rows) {
  Vector out(rows.rows);
  score_all(RowScorer{model, radius, Quantity::ucb, rows}, out.data());
  return out;
}

Matrix factor_of(const Estimator& estimator) {
  Eigen::MatrixXd w(estimator.dim(), estimator.dim());
  unpack(estimator.model(), estimator.dim(), w.data());
  return w;
}

double true_norm(const Matrix& w) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(w * w.transpose(),
                                                              Eigen::EigenvaluesOnly);
  return std::sqrt(solver.eigenvalues().maxCoeff());
}

// A model with one row has the prior's width in all directions but that row's. So the bound touches
// the score at every unit vector that has the centre's overlap with the row.
TEST_CASE("the tangent touches the scores, and is nowhere below them") {
  for (const Index d : {32, 45, 200}) {
    for (const double overlap : {0.0, 0.5, 0.99}) {
      const Matrix row = sphere(1, d);
      const Estimator blank = trained(Matrix(0, d));
      const Estimator mature = trained(30 * row);
      const Estimator young = trained(30 * row, true);
      const YoungModel worked_out(blank, young);
      const Vector centre = overlap * row.transpose();
      Matrix touching = sphere(300, d);
      touching -= touching * row.transpose() * row;
      touching = std::sqrt(1 - overlap * overlap) * touching.rowwise().normalized();
      touching.rowwise() += centre.transpose();
      const Matrix others = normals(300, d);

      for (const Factors& model : {Factors{mature.model(), mature.model()}, worked_out.factors()}) {
        const LinearBound bound(model, d, 0.7, 1, centre);
        const auto excess = [&](const Matrix& x) -> Vector {
          return x * Vector::Map(bound.v().data, d) + bound.slope() * x.rowwise().norm() -
                 scores(model, 0.7, x);
        };
        CHECK(excess(others).minCoeff() >= 0);
        CHECK(excess(touching).minCoeff() >= 0);
        CHECK(excess(touching).maxCoeff() < 1e-9);
      }
    }
  }
}

TEST_CASE("a centre is inside the ball, and is 0 where it would not pay") {
  Vector centre(20);
  const Matrix same = sphere(1, 20).replicate(5000, 1);
  CHECK(find_centre(Matrix(3 * same), centre.data()) == doctest::Approx(3));
  CHECK(centre.squaredNorm() == doctest::Approx(0.99));
  Matrix bad = same;
  bad(0, 0) = HUGE_VAL;
  for (const Matrix& rows : {sphere(5000, 20), Matrix(same.topRows(10)), bad}) {
    find_centre(rows, centre.data());
    CHECK(centre.isZero(0));
  }
}

// The ceilings of some rows under one bound.
Vector ceilings(const LinearBound& bound, const Matrix& rows) {
  BlockBounds bounds(1, rows.cols());
  bounds.set(0, [&](float* v, Index stride) { return bound.to_float32(v, stride); });
  const Floats floats = rows.cast<float>();
  const Vector norms = rows.rowwise().norm().unaryExpr(&for_float32);
  Vector out(rows.rows());
  bounds.apply({floats, 0, rows.rows()}, norms.data(),
               [&](Index i, const float* own, auto /*reaching*/) { out[i] = own[0]; });
  return out;
}

// With no radius the bound is the mean itself, so only its margin keeps it above the score.
TEST_CASE("products in float32 have room for their rounding, and for their range") {
  for (const Index d : {3, 40, 900}) {
    for (const double row_scale : {1e-44, 1e-25, 1.0, 1e14, 1e30}) {
      for (const double scale : {1e-44, 1e-25, 1.0, 1e14, 1e30}) {
        const Vector theta = scale * sphere(d, 1).cwiseAbs().normalized();
        Matrix rows = row_scale * sphere(100, d).cwiseAbs();
        rows.bottomRows(50) *= -1;
        const Vector means = rows * theta;
        const Vector bounds = ceilings(LinearBound({theta.data()}, d, 0, 0, {}), rows);
        CHECK(!(bounds.array() < means.array()).any());
        CHECK((scale != 1 || row_scale != 1 || (bounds - means).maxCoeff() < 2e-4));
      }
    }
  }
}

// A blank model's score is r‖x‖, for which the bound is exact at the typical length.
TEST_CASE("the bound on fresh rows has room for its rounding") {
  for (const Index d : {24, 300}) {
    const Estimator blank = trained(Matrix(0, d));
    const Factors model{blank.model(), blank.model()};
    const Matrix doubles = sphere(block_rows, d);
    const Floats floats = doubles.cast<float>();
    for (const MatrixView& rows : {MatrixView(doubles), MatrixView(floats)}) {
      const RowBound bound(LinearBound(model, d, 2, 1, {}), 1, rows.values.is_float32);
      std::uint32_t passed[block_rows];
      Vector bounds(block_rows);
      CHECK(bound.pass({rows, 0, block_rows}, 0, passed, bounds.data()) == block_rows);
      const Vector excess = bounds - scores(model, 2, rows);
      CHECK(excess.minCoeff() >= 0);
      CHECK(excess.maxCoeff() < 1e-3);
    }
  }
}

// The rows differ by less than float32 can tell, and all get the same first ceiling but one.
TEST_CASE("contenders with rough widths rank as a scan does") {
  for (const double radius : {1e-12, 1.0}) {
    for (int trial = 0; trial < 20; ++trial) {
      const Estimator estimator = trained(sphere(100, 128));
      const Factors model{estimator.model(), estimator.model()};
      const Matrix arms =
          sphere(1, 128).replicate(400, 1) + (radius < 1 ? 3e-17 : 1e-9) * normals(400, 128);
      const MatrixView rows(arms);
      Ranking ranking(1, 400, {}, nullptr);
      Contenders contenders({model, radius, Quantity::ucb, rows}, 1, ranking, false);
      for (Index i = 0; i < 400; ++i) contenders.add(i, 1e3 + static_cast<double>(i));
      counts = {};
      contenders.finish();
      Index best = 0;
      scores(model, radius, rows).maxCoeff(&best);
      CHECK(counts.rough > 0);
      CHECK(ranking.finish()[0].arm == best);
    }
  }
}

TEST_CASE("squaring bounds the norm of W closely") {
  for (const Index d : {1, 5, 32, 77}) {
    for (const Index rows : {Index{1}, d, 40 * d}) {
      for (const double ridge : {1e-90, 1.0, 1e90}) {
        const Estimator estimator = trained(std::sqrt(ridge) * sphere(rows, d), false, ridge);
        const double ratio = max_width(estimator.model(), d) / true_norm(factor_of(estimator));
        CHECK(ratio >= 1 - 2e-16 * static_cast<double>((d + 2) * (d + 2)));
        CHECK(ratio < 1.04);
      }
    }
  }
}

// Rows that leave some directions alone. In exact arithmetic the widths there would stay.
TEST_CASE("a block update raises no width by more than it owns to") {
  for (const double scale : {1e-3, 1.0, 5.0}) {
    Estimator estimator = trained(sphere(20, 40));
    const Matrix before = factor_of(estimator);
    const Matrix basis = sphere(3, 40);
    const Matrix x = scale * normals(200, 3) * basis;
    const Batch batch{x, x.col(0)};
    counts = {};
    estimator.learn(batch, {batch.x, 0, 200}, batch_totals(batch, "x"));
    CHECK(counts.block_updates == 1);
    const Matrix change =
        before.triangularView<Eigen::Lower>().solve<Eigen::OnTheRight>(factor_of(estimator));
    CHECK(true_norm(change) <= estimator.movement().growth);
    CHECK(estimator.movement().growth < 1 + 1e-6);
  }
}

}  // namespace
