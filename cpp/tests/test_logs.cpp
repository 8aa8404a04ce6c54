// Chances and replay, in the forms that C++ gives them.
#include <cmath>

#include "support.hpp"

namespace {

using namespace linucb;

bool near(const Vector& values, const Vector& expected) {
  return (values - expected).norm() < 1e-14;
}

Settings exploring() {
  Settings settings = textbook();
  settings.epsilon = 0.5;
  settings.seed = 1;
  return settings;
}

TEST_CASE("chances count ties and filters") {
  Settings settings = exploring();
  settings.ties = Ties::random;
  const Matrix arms = Vector{{2, 1, 2, 2, 1}};
  const std::vector<Index> exclude{3};
  const Filter filter{{}, exclude};
  const Vector expected{{0.375, 0.125, 0.375, 0, 0.125}};

  LinUCB policy(1, settings);
  Vector chances(5);
  policy.probabilities(arms, chances, filter);
  CHECK(near(chances, expected));
  CHECK(same(policy, LinUCB(1, settings)));
  LinUCB twin = policy;
  for (int round = 0; round < 20; ++round) {
    const auto [arm, probability] = policy.choose(arms, filter);
    CHECK(arm == twin.select(arms, filter));
    CHECK(probability == expected[arm]);
  }

  VectorLinUCB vector(1, 2, settings);
  Vector both(10);
  Vector chosen(2);
  std::vector<Index> best(2);
  vector.probabilities(arms, both, false, filter);
  vector.choose(arms, best, chosen, false, filter);
  CHECK(near(both.tail(5), expected));
  CHECK(chosen[1] == expected[best[1]]);
  CHECK_REFUSED(vector.choose(arms, best, both));
  CHECK_REFUSED(policy.probabilities(arms, both));
  CHECK_REFUSED(policy.set_epsilon(2));
}

TEST_CASE("thompson sampling reports its own chances") {
  DisjointLinTS policy(2, 3, exploring());
  const Vector context{{1, 0.5}};
  policy.update(0, context, 1);
  Vector chances(3);
  for (int round = 0; round < 20; ++round) {
    policy.probabilities(Contexts::one(context), chances, {}, 5);
    const Choice choice = policy.choose(context, {}, 5);
    CHECK(std::abs(chances.sum() - 1) < 1e-14);
    CHECK(choice.probability == chances[choice.arm]);
  }
  policy.set_epsilon(0);
  CHECK(!policy.settings().epsilon);
  policy.reset();
  CHECK(same(policy, DisjointLinTS(2, 3, exploring())));
}

TEST_CASE("replay keeps the matching rows") {
  const Matrix contexts = Matrix::Ones(4, 1);
  const std::vector<Index> actions{1, 0, 0, 1};
  const std::vector<double> rewards{9, -5, 9, 1};
  const std::vector<Index> kept{1, 3};
  Log log{contexts, actions, rewards, 0.5};
  const ReplayResult result = replay(DisjointLinUCB(1, 2, textbook()), log);
  CHECK(result.rows == kept);
  CHECK(result.value == -2);
  CHECK(result.low < -5);
  CHECK(result.high > 1);

  const Matrix shared = Matrix::Zero(8, 1);
  CHECK_REFUSED(replay(HybridLinUCB(1, 1, 2, textbook()), log));
  log.shared = shared;
  CHECK(replay(HybridLinUCB(1, 1, 2, textbook()), log).rows == kept);

  const Matrix items = Matrix::Identity(2, 2);
  const Matrix stacked = items.replicate(4, 1);
  CHECK(replay(LinUCB(2, textbook()), {stacked, actions, rewards, 0.5}).policy.theta() ==
        result.policy.theta());
  CHECK_REFUSED(replay(VectorLinUCB(2, 1, textbook()), {stacked, actions, rewards, 0.5}));
  log = {contexts, actions, rewards, 0.5};
  log.items = items;
  CHECK(replay(LinUCB(2, textbook()), log).rows == kept);
}

TEST_CASE("replay refuses a log that cannot support it") {
  const Matrix contexts = Matrix::Zero(400, 1);  // so that the policy always picks arm 0
  const std::vector<double> rewards(400, 0.0);
  const std::vector<double> halves(400, 0.5);
  std::vector<Index> actions(400, 0);
  const auto kept = [&](auto propensities, std::optional<double> least = {}) {
    return replay(DisjointLinUCB(1, 2, textbook()),
                  {contexts, actions, rewards, propensities, least})
        .rows;
  };
  CHECK_THROWS_AS(kept(0.5), LogError);
  CHECK_THROWS_AS(kept(1.0), LogError);
  std::fill_n(actions.begin(), 200, 1);
  CHECK(kept(0.5).size() == 200);
  CHECK(kept(VectorView(halves)) == kept(0.5));
  CHECK_THROWS_AS(kept(0.2), LogError);
  CHECK_THROWS_AS(kept(0.5, 0.6), LogError);
  CHECK_REFUSED(kept(VectorView()));
}

TEST_CASE("the interval without clicks is not empty") {
  const Matrix contexts = Matrix::Ones(100, 1);
  const std::vector<Index> actions(100, 0);
  const auto result =
      replay(DisjointLinTS(1, 1, textbook()), {contexts, actions, std::vector(100, 0.0), 1.0});
  CHECK(result.low == 0);
  CHECK(std::abs(std::pow(1 - result.high, 100) - 0.025) < 1e-9);
}

}  // namespace
