// The C++ interface: the calls that Python does not reach in the same form, errors and threads.
#include <cmath>
#include <future>

#include "support.hpp"

namespace {

using namespace linucb;

bool near(const std::vector<double>& a, const std::vector<double>& b) {
  const auto size = static_cast<Index>(a.size());
  return a.size() == b.size() &&
         (Vector::Map(a.data(), size) - Vector::Map(b.data(), size)).norm() < 1e-10;
}

TEST_CASE("a policy with no settings tunes itself, and its state suits no other") {
  const Matrix x = sphere(200, 3);
  const Vector y = 1000 * x.col(0);
  LinUCB policy(3);
  policy.update(x, y);
  CHECK((!policy.settings().alpha && policy.settings().ties == Ties::random));
  LinUCB fixed(3, {}, policy.prior());
  fixed.update(x, y);
  CHECK(Vector::Map(fixed.gram().data(), 9).isApprox(Vector::Map(policy.gram().data(), 9), 1e-12));

  LinUCB restored(3);
  restored.restore(policy.state());
  CHECK(same(restored, policy));
  CHECK_REFUSED(restored.restore(LinUCB(3, textbook()).state()));
  CHECK_REFUSED(LinUCB(3, textbook()).restore(policy.state()));
}

TEST_CASE("bad input throws and changes nothing") {
  LinUCB policy(3, textbook());
  Matrix x = sphere(200, 3);
  policy.update(x, x.col(0));
  const LinUCB before = policy;
  Vector small(2);
  x(199, 2) = std::nan("");
  CHECK_REFUSED(policy.update(x, x.col(0)));
  CHECK_REFUSED(policy.select(x));
  CHECK_REFUSED(policy.select(x.leftCols(2)));
  CHECK_REFUSED(policy.ucb(x.topRows(3), small));
  CHECK_REFUSED(policy.restore(LinUCB(4, textbook()).state()));
  CHECK_REFUSED(DisjointLinUCB(3, 2, textbook()).update(2, x.row(0), 1));
  CHECK_REFUSED(HybridLinUCB(3, 1, 2, textbook()).top_k(Contexts::one(x.row(0)), 1));
  CHECK(same(policy, before));
}

TEST_CASE("merging forgetting and restoring agree") {
  const std::vector<Label> labels{"a", std::int64_t{7}};
  const Matrix x = normals(40, 5);
  const Matrix shared = normals(40, 3);
  const Vector y = normals(40, 1);
  HybridLinUCB whole(5, 3, labels, textbook());
  std::vector<HybridLinUCB> halves(2, whole);
  for (Index i = 0; i < 40; ++i) {
    whole.update(i % 2, x.row(i), shared.row(i), y[i], 0.25);
    halves[i / 20].update(i % 2, x.row(i), shared.row(i), y[i]);
  }
  halves[0].merge(halves[1]);
  halves[0].forget(0.25);
  halves[1].restore(halves[0].state());
  CHECK(near(halves[1].theta(), whole.theta()));
  CHECK(near(halves[1].shared_theta(), whole.shared_theta()));
}

TEST_CASE("a state fits only its own arms and ridge") {
  const std::vector<Label> labels{"a", "b"};
  const std::vector<Label> reversed{"b", "a"};
  Settings other_ridge;
  other_ridge.ridge = 2;
  DisjointLinUCB policy(3, labels, textbook());
  policy.update(0, normals(1, 3).row(0), 1);
  const DisjointLinUCB before = policy;
  CHECK_REFUSED(policy.restore(DisjointLinUCB(3, reversed, textbook()).state()));
  CHECK_REFUSED(policy.restore(DisjointLinUCB(3, labels, other_ridge).state()));
  CHECK_REFUSED(
      HybridLinUCB(3, 1, labels, textbook()).restore(HybridLinUCB(3, 1, 2, textbook()).state()));
  CHECK_REFUSED(LinTS(3, other_ridge).restore(LinTS(3, textbook()).state()));
  CHECK_REFUSED(VectorLinUCB(3, 2, textbook()).restore(policy.state()));
  CHECK(same(policy, before));

  const State state = policy.state();
  policy.reset();
  policy.restore(state);
  CHECK(same(policy, before));
}

// Python calls the core directly, so this is what tests the facades' other calls.
TEST_CASE("the facades agree on one model") {
  const Matrix x = normals(8, 3);
  const VectorView row = x.row(7);
  LinUCB one(3, textbook());
  LinTS sampler(3, textbook());
  DisjointLinUCB arms(3, 2, textbook());
  one.update(row, 2, 0.5);
  sampler.update(row, 2, 0.5);
  arms.update(1, row, 2, 0.5);
  arms.remove_arm(0);
  const std::vector<double>& radius = arms.radius();
  arms = DisjointLinUCB(arms);
  arms.set_alpha(3);
  Vector scores(3);
  arms.mean(Contexts::one(row), {&scores[0], 1});
  arms.width(Contexts::one(row), {&scores[1], 1});
  arms.ucb(Contexts::one(row), {&scores[2], 1});
  one.set_alpha(radius[0]);
  CHECK(scores == Eigen::Vector3d(sampler.mean(row), sampler.width(row), one.ucb(row)));
  CHECK(one.radius() == 3);
  CHECK(arms.rounds() == std::vector{one.rounds()});
  CHECK(one.rounds() == 1);
  CHECK(one.cholesky() == sampler.cholesky());
  CHECK(one.log_det_ratio() > 0);
  CHECK(!sampler.settings().alpha);
  one.reset();
  CHECK(same(one, LinUCB(3, textbook())));
  CHECK(VectorLinUCB(3, 2, textbook())[1].gram() == one.gram());
}

TEST_CASE("the best direction beats a sample") {
  LinUCB policy(4, textbook());
  policy.update(normals(6, 4), normals(6, 1).col(0));
  Vector best(4);
  Vector theta(4);
  Vector scores(1000);
  policy.best_direction(best);
  policy.optimistic_theta(best, theta);
  policy.ucb(sphere(1000, 4), scores);
  CHECK(policy.ucb(best) >= scores.maxCoeff());
  CHECK(policy.contains(theta));
}

TEST_CASE("threads change nothing") {
  const Matrix arms = sphere(60'000, 16);
  const ArmSet set(arms);
  LinUCB trained(16, textbook());
  trained.update(arms.topRows(50), arms.col(0).head(50));
  const Plan plan{{10, 300}, 20, 1, 0};
  const auto work = [&] {
    const ArmSet fresh(arms);
    Vector scores(arms.rows());
    trained.ucb(arms, scores);  // a const call, from several threads at once
    LinUCB own = trained;
    for (int t = 0; t < 20; ++t) {
      for (const Index i : own.top_k(set, 2)) own.update(set[i], scores[i]);
    }
    std::vector<double> results = own.theta();
    for (const Index n : {10, 300}) {
      results.push_back(simulate(trained, LinearBandit::random(n, 16, 0.1, 0), plan).regret.back());
    }
    // Threads race to code the set's rows.
    const LinearBandit bandit(fresh, arms.row(0), 0.1);
    results.push_back(simulate(LinTS(16, textbook()), bandit, {{40}, 4}).regret.back());
    results.push_back(simulate(LinTS(16, textbook()), bandit, {{30}, 1}).regret.back());
    results.push_back(
        simulate(LinTS(16, textbook()), LinearBandit::ball(own.theta(), 1), plan).regret.back());
    return results;
  };
  set_num_threads(1);
  const std::vector<double> expected = work();
  set_num_threads(4);
  auto other = std::async(std::launch::async, work);
  CHECK(work() == expected);
  CHECK(other.get() == expected);
}

TEST_CASE("a set changes and keeps its rows") {
  const Matrix arms = sphere(100, 4);
  const ArmSet set =
      ArmSet(arms.topRows(60)).extended(arms.bottomRows(40)).without(std::vector<Index>{7, 3});
  CHECK(set.size() == 100);
  CHECK(set.retired() == std::vector<Index>{3, 7});
  CHECK(set[99][2] == arms(99, 2));
  CHECK(Matrix::Map(static_cast<const double*>(set.features().values.data), 100, 4) == arms);
  CHECK(&set.features() == &set.features());
  std::vector<Index> out(2);
  CHECK_REFUSED(VectorLinUCB(4, 2, textbook()).select(set, out, true));
}

TEST_CASE("a float32 set refuses the rows that it would round") {
  const ArmSet set(Eigen::MatrixXf::Ones(1, 1).eval());
  const Matrix exact = Matrix::Constant(1, 1, 0.25);
  CHECK(set.extended(exact)[1][0] == 0.25);
  for (const double value : {0.1, 1e100}) {
    const Matrix row = Matrix::Constant(1, 1, value);
    CHECK_REFUSED(set.extended(row));
  }
}

// Removals leave vacant slots, in the labels until there are many.
TEST_CASE("labels keep their order") {
  Labels labels(100);
  std::vector<Label> expected = labels.list();
  detail::Random random;
  for (int step = 0; step < 300; ++step) {
    const Index gone = step % 7 == 0 ? labels.size() - 1 : random.below(labels.size());
    const Label label = labels[gone];
    labels.remove(gone);
    expected.erase(expected.begin() + gone);
    CHECK_THROWS_AS(labels.position(label), UnknownLabel);
    if (step % 5 != 0)
      labels.add(expected.emplace_back(step % 2 == 0 ? label : std::to_string(step)));
    REQUIRE(labels.list() == expected);
    for (Index i = 0; i < labels.size(); ++i) CHECK(labels.position(expected[i]) == i);
  }
}

}  // namespace
