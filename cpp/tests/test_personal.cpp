// Priors, crossed arms, members and sparse rows, in the forms that C++ gives them. The arrays have
// no spare room, so a sanitizer sees any read past their ends.
#include <Eigen/Cholesky>
#include <Eigen/SparseCore>

#include "base/counts.hpp"
#include "support.hpp"

namespace {

using namespace linucb;
using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;

LinUCB trained(Index d) {
  LinUCB policy(d, textbook());
  const Matrix x = sphere(3 * d, d);
  policy.update(x, x.col(0));
  return policy;
}

TEST_CASE("a prior comes from any array") {
  const Matrix x = normals(9, 4);
  const Matrix precision = x.transpose() * x;
  const std::vector<float> mean{1, 2, 3, 4};
  constexpr Settings settings{};
  LinUCB policy(4, settings, {mean, precision});
  const Vector row = x.row(0);
  CHECK(policy.theta() == std::vector<double>{1, 2, 3, 4});
  CHECK(std::abs(policy.width(row) - std::sqrt(row.dot(precision.llt().solve(row)))) < 1e-12);
  CHECK(same(policy, LinUCB(4, policy.settings(), policy.prior())));
  CHECK_REFUSED(policy.restore(LinUCB(4, textbook()).state()));

  PriorSettings diagonal;
  diagonal.precision = precision.diagonal();
  CHECK(DisjointLinUCB(4, 2, {}, diagonal).ridge() == precision.diagonal().minCoeff());
  CHECK_REFUSED(policy.restore(LinTS(4, {}, diagonal).state()));
}

TEST_CASE("crossed arms equal the formed matrix") {
  for (const Index p : {1, 2, 5, 9}) {
    for (const Index q : {1, 3, 8, 17, 32}) {
      LinUCB policy = trained(p * q);
      const Vector user = normals(p, 1);
      const Matrix items = sphere(300, q);
      const ArmSet set = ArmSet(items.topRows(250)).extended(items.bottomRows(50));
      const Crossed offer(user, set);
      Matrix formed(offer.size(), offer.dim());
      for (Index i = 0; i < offer.size(); ++i) formed.row(i) = Vector::Map(offer[i].data(), p * q);
      CHECK(formed(7, p * q - 1) == user[p - 1] * items(7, q - 1));
      const Vector scores = scores_of(policy, offer);
      CHECK((scores - scores_of(policy, formed)).norm() < 1e-12);
      CHECK(scores == scores_of(policy, Crossed(user, items)));
      CHECK(scores[policy.select(offer)] == scores.maxCoeff());
      CHECK_REFUSED(Crossed(user, offer));
    }
  }
}

TEST_CASE("sparse rows give the bits of dense ones") {
  set_num_threads(1);  // the counts are the calling thread's
  for (const Index d : {3, 49, 133}) {
    for (const Index n : {1, 29, 400}) {
      const Matrix values = normals(n, d);
      const Matrix dense = (values.array() > 2).select(values, 0);
      Sparse rows = dense.sparseView();
      LinUCB policy = trained(d);
      LinUCB twin = policy;
      policy.update(rows, values.col(0));
      twin.update(dense, values.col(0));
      CHECK(same(policy, twin));
      const Vector scores = scores_of(policy, dense);
      CHECK(scores_of(policy, rows) == scores);
      CHECK(scores_of(policy, ArmSet(rows)) == scores);
      CHECK(scores_of(policy, rows.bottomRows(n / 2)) == scores.tail(n / 2));
      detail::counts = {};
      CHECK(policy.ucb(dense.row(0)) == scores[0]);
      CHECK(detail::counts.mostly_zero == (d > 3 ? 1 : 0));
      rows.uncompress();
      CHECK_REFUSED(policy.select(rows));
    }
  }
}

// Rows of one member must not run on two threads at once.
TEST_CASE("members may repeat") {
  set_num_threads(4);
  const ArmSet set(sphere(20'000, 8));
  const std::vector<Index> members{2, 0, 2, 2, 3, 0, 2, 3};
  VectorLinUCB vector(8, 2, textbook());
  vector.grow(2);
  std::vector<LinUCB> singles(4, LinUCB(8, textbook()));
  for (int round = 0; round < 20; ++round) {
    const std::vector<Index> slates = vector.top_k(set, 2, false, {}, members);
    for (Index row = 0; row < 8; ++row) CHECK(slates[2 * row] == singles[members[row]].select(set));
    const Matrix x = sphere(8, 8);
    vector.update(x, x.col(0), {}, members);
    for (Index row = 0; row < 8; ++row) singles[members[row]].update(x.row(row), x(row, 0));
  }
  Vector scores(2);
  const std::vector<Index> last{3};
  vector.mean(MatrixView::of_row(set[0]), {&scores[0], 1}, false, last);
  vector.width(MatrixView::of_row(set[0]), {&scores[1], 1}, false, last);
  CHECK(scores[0] == singles[3].mean(set[0]));
  CHECK(scores[1] == singles[3].width(set[0]));
  CHECK_REFUSED(vector[4]);
  VectorLinUCB restored(8, 4, textbook());
  restored.restore(vector.state());
  restored.reset();
  CHECK(restored.size() == 2);
}

TEST_CASE("slates are filled and arms skipped") {
  DisjointLinUCB policy(1, 2, textbook());
  const Matrix contexts = Matrix::Ones(2, 1);
  CHECK(policy.top_k(Contexts::many(contexts), 3, {}, -1) ==
        std::vector<Index>{0, 1, -1, 0, 1, -1});
  policy.merge(DisjointLinUCB(1, 5, textbook()), false);
  CHECK(policy.arms().size() == 2);
}

}  // namespace
