// Every kernel, through the public calls, against dense algebra. The arrays have no spare room, so
// a sanitizer sees any read past their ends.
#include <Eigen/Cholesky>
#include <cmath>

#include "base/counts.hpp"
#include "kernels/kernels.hpp"
#include "model/young.hpp"
#include "support.hpp"

namespace {

using namespace linucb;

constexpr Index dims[] = {1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 24, 33, 50, 67};

TEST_CASE("scores match a dense factorisation") {
  for (const Index d : dims) {
    const Matrix x = sphere(3 * d + 140, d);
    const Vector y = normals(x.rows(), 1);
    LinUCB policy(d, textbook());
    for (Index i = 0; i < 5; ++i) policy.update(x.row(i), y[i]);
    policy.update(x.bottomRows(x.rows() - 5), y.tail(x.rows() - 5));
    const Eigen::LLT<Matrix> factor(Matrix::Identity(d, d) + x.transpose() * x);
    const Vector theta = factor.solve(x.transpose() * y);

    for (const Index n : {1, 2, 3, 8, 9, 17, 24, 25, 26, 243}) {
      const Eigen::MatrixXf by_columns = sphere(n, d).cast<float>();
      const Matrix arms = by_columns.cast<double>();
      const Matrix z = factor.matrixL().solve(arms.transpose());
      const Vector scores = scores_of(policy, arms);
      CHECK((scores - arms * theta - z.colwise().norm().transpose()).norm() < 1e-12);
      CHECK(scores_of(policy, by_columns) == scores);
      CHECK(scores_of(policy, ArmSet(by_columns)) == scores);
      CHECK(policy.ucb(by_columns.row(n - 1)) == scores[n - 1]);
      CHECK(scores[policy.select(arms)] == scores.maxCoeff());
    }
  }
}

TEST_CASE("screening finds the best") {
  set_num_threads(1);  // the counts are the calling thread's
  for (const Index d : {9, 16, 19}) {
    LinUCB policy(d, textbook());
    const Matrix x = sphere(500, d);
    policy.update(x, x.col(0));
    const Matrix arms = sphere(9001, d);
    const Eigen::Matrix<float, -1, -1, Eigen::RowMajor> floats = arms.cast<float>();
    for (const Arms& given : {Arms(arms), Arms(floats)}) {
      const Vector scores = scores_of(policy, given);
      for (int call = 0; call < 20; ++call) {  // the first ones pay for the bound
        detail::counts = {};
        CHECK(scores[policy.select(given)] == scores.maxCoeff());
      }
      CHECK(detail::counts.screened > 8000);
      CHECK(detail::counts.widths < 2000);
    }
  }
}

TEST_CASE("models side by side equal single ones") {
  constexpr Index n = 11;
  for (const Index d : dims) {
    VectorLinUCB vector(d, n, textbook());
    DisjointLinUCB disjoint(d, n, textbook());
    std::vector<LinUCB> singles(n, LinUCB(d, textbook()));
    std::vector<Index> chosen(n);
    for (const Index count : {1, 5, 13, 26}) {
      const Matrix arms = normals(count, d);
      const Vector y = normals(n, 1);
      Matrix played(n, d);
      detail::counts = {};
      vector.select(arms, chosen);
      for (Index i = 0; i < n; ++i) {
        CHECK(chosen[i] == singles[i].select(arms));
        played.row(i) = arms.row(chosen[i]);
        singles[i].update(played.row(i), y[i]);
        disjoint.update(i, played.row(i), y[i]);
      }
      vector.update(played, y);
      CHECK((d > 24 ||
             (detail::counts.interleaved_choices >= n && detail::counts.interleaved_updates >= n)));
      Matrix table(count, n);
      std::vector<Index> best(count);
      disjoint.ucb(Contexts::many(arms), {table.data(), table.size()});
      disjoint.select(Contexts::many(arms), best);
      for (Index i = 0; i < n; ++i) CHECK(table.col(i) == scores_of(singles[i], arms));
      for (Index i = 0; i < count; ++i) CHECK(table(i, best[i]) == table.row(i).maxCoeff());
    }
    // A young member works out its θ̂ by other sums.
    const double tolerance = d < detail::min_young_dim ? 0 : 1e-13;
    const std::vector<double> ours = vector.theta();
    const std::vector<double> theirs = disjoint.theta();
    CHECK(Vector::Map(ours.data(), n * d).isApprox(Vector::Map(theirs.data(), n * d), tolerance));
  }
}

TEST_CASE("argmax finds the first of the highest") {
  for (Index n = 1; n < 70; ++n) {
    for (int trial = 0; trial < 20; ++trial) {
      const Vector scores = (normals(n, 1).array() - 2).round();  // with many ties, and −0
      const Index first = std::max_element(scores.begin(), scores.end()) - scores.begin();
      CHECK(linucb::detail::kernels().argmax(scores.data(), n) == first);
    }
  }
}

}  // namespace
