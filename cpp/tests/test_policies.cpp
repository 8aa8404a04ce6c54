// The C++ interface: the calls that Python does not reach in the same form, errors and threads.
#include <cmath>
#include <future>

#include "check.hpp"

namespace {

using namespace linucb;

bool near(const std::vector<double>& a, const std::vector<double>& b) {
  const auto size = static_cast<Index>(a.size());
  return a.size() == b.size() &&
         (Vector::Map(a.data(), size) - Vector::Map(b.data(), size)).norm() < 1e-10;
}

void bad_input_throws_and_changes_nothing() {
  LinUCB policy(3);
  Matrix x = sphere(200, 3);
  policy.update(x, x.col(0));
  const LinUCB before = policy;
  Vector small(2);
  x(199, 2) = std::nan("");
  CHECK(is_refused([&] { policy.update(x, x.col(0)); }));
  CHECK(is_refused([&] { policy.select(x); }));
  CHECK(is_refused([&] { policy.select(x.leftCols(2)); }));
  CHECK(is_refused([&] { policy.ucb(x.topRows(3), small); }));
  CHECK(is_refused([&] { policy.restore(LinUCB(4).state()); }));
  CHECK(is_refused([&] { DisjointLinUCB(3, 2).update(2, x.row(0), 1); }));
  CHECK(is_refused([&] { HybridLinUCB(3, 1, 2).top_k(Contexts::one(x.row(0)), 1); }));
  CHECK(same(policy, before));
}

void merging_forgetting_and_restoring_agree() {
  const std::vector<Label> labels{"a", std::int64_t{7}};
  const Matrix x = normals(40, 5);
  const Matrix shared = normals(40, 3);
  const Vector y = normals(40, 1);
  HybridLinUCB whole(5, 3, labels);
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

void a_state_fits_only_its_own_arms_and_ridge() {
  const std::vector<Label> labels{"a", "b"};
  const std::vector<Label> reversed{"b", "a"};
  Settings other_ridge;
  other_ridge.ridge = 2;
  DisjointLinUCB policy(3, labels);
  policy.update(0, normals(1, 3).row(0), 1);
  const DisjointLinUCB before = policy;
  CHECK(is_refused([&] { policy.restore(DisjointLinUCB(3, reversed).state()); }));
  CHECK(is_refused([&] { policy.restore(DisjointLinUCB(3, labels, other_ridge).state()); }));
  CHECK(is_refused([&] { HybridLinUCB(3, 1, labels).restore(HybridLinUCB(3, 1, 2).state()); }));
  CHECK(is_refused([&] { LinTS(3, other_ridge).restore(LinTS(3).state()); }));
  CHECK(is_refused([&] { VectorLinUCB(3, 2).restore(policy.state()); }));
  CHECK(same(policy, before));

  State by_hand = policy.state();  // as a program reads it from a file of its own
  by_hand.ridge.reset();
  by_hand.arms.reset();
  policy.reset();
  policy.restore(by_hand);
  CHECK(same(policy, before));
}

// Python calls the core directly, so this is what tests the facades' other calls.
void the_facades_agree_on_one_model() {
  const Matrix x = normals(8, 3);
  const VectorView row = x.row(7);
  LinUCB one(3);
  LinTS sampler(3);
  DisjointLinUCB arms(3, 2);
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
  CHECK(one.radius() == 3 && arms.rounds() == std::vector{one.rounds()} && one.rounds() == 1);
  CHECK(one.cholesky() == sampler.cholesky() && one.log_det_ratio() > 0 &&
        !sampler.settings().alpha);
  one.reset();
  CHECK(same(one, LinUCB(3)) && VectorLinUCB(3, 2)[1].gram() == one.gram());
}

void the_best_direction_beats_a_sample() {
  LinUCB policy(4);
  policy.update(normals(6, 4), normals(6, 1).col(0));
  Vector best(4);
  Vector theta(4);
  Vector scores(1000);
  policy.best_direction(best);
  policy.optimistic_theta(best, theta);
  policy.ucb(sphere(1000, 4), scores);
  CHECK(policy.ucb(best) >= scores.maxCoeff() && policy.contains(theta));
}

void threads_change_nothing() {
  const Matrix arms = sphere(60'000, 16);
  const ArmSet set(arms);
  LinUCB trained(16);
  trained.update(arms.topRows(50), arms.col(0).head(50));
  const Plan plan{{10, 300}, 20, 1, 0};
  const auto work = [&] {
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
    results.push_back(simulate(LinTS(16), LinearBandit::ball(own.theta(), 1), plan).regret.back());
    return results;
  };
  set_num_threads(1);
  const std::vector<double> expected = work();
  set_num_threads(4);
  auto other = std::async(std::launch::async, work);
  CHECK(work() == expected);
  CHECK(other.get() == expected);
}

void a_set_changes_and_keeps_its_rows() {
  const Matrix arms = sphere(100, 4);
  const ArmSet set =
      ArmSet(arms.topRows(60)).extended(arms.bottomRows(40)).without(std::vector<Index>{7, 3});
  CHECK(set.size() == 100 && set.retired() == std::vector<Index>{3, 7} &&
        set[99][2] == arms(99, 2));
  CHECK(Matrix::Map(static_cast<const double*>(set.features().values.data), 100, 4) == arms);
  CHECK(&set.features() == &set.features());
  std::vector<Index> out(2);
  CHECK(is_refused([&] { VectorLinUCB(4, 2).select(set, out, true); }));
}

}  // namespace

int main() {
  return run({a_set_changes_and_keeps_its_rows, bad_input_throws_and_changes_nothing,
              merging_forgetting_and_restoring_agree, a_state_fits_only_its_own_arms_and_ridge,
              the_facades_agree_on_one_model, the_best_direction_beats_a_sample,
              threads_change_nothing});
}
