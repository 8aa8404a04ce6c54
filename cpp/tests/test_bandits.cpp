// Each kind of bandit: the simulation against a loop of one's own over an episode.
#include <algorithm>
#include <deque>
#include <numeric>

#include "support.hpp"

namespace {

using namespace linucb;

constexpr Index dim = 4, rounds = 300, runs = 40;
constexpr std::uint64_t seed = 3;
const Feedback late_clicks{Feedback::Reward::bernoulli, 5};

template <class Policy, class Bandit>
Traces on_threads(const Policy& policy, const Bandit& bandit) {
  set_num_threads(1);
  const Traces alone = simulate(policy, bandit, {{rounds}, runs, seed});
  set_num_threads(4);
  Traces together = simulate(policy, bandit, {{rounds}, runs, seed});
  CHECK(together.regret == alone.regret);
  CHECK(together.covered == alone.covered);
  return together;
}

TEST_CASE("late clicks that change") {
  const std::vector<double> later = LinearBandit::random_bernoulli(1, dim, 1).theta();
  const LinearBandit bandit =
      LinearBandit::random_bernoulli(12, dim, 0).with(late_clicks, {{100, later}});
  LinUCB policy(dim, textbook());
  const Traces traces = on_threads(policy, bandit);
  CHECK(traces.covered.empty());
  CHECK(bandit.noise() == 0.5);

  Episode episode(bandit, seed, runs - 1);
  std::deque<std::pair<Index, double>> backlog;
  for (Index t = 0; t < rounds; ++t, episode.next_round()) {
    const Index arm = policy.select(episode.arms());
    backlog.emplace_back(arm, episode.pull(arm));
    if (t < late_clicks.delay) continue;
    policy.update((*bandit.arms())[backlog.front().first], backlog.front().second);
    backlog.pop_front();
  }
  CHECK(episode.regret() > 0);
  CHECK(episode.regret() == traces.regret.back());
}

TEST_CASE_TEMPLATE("contexts", Policy, DisjointLinUCB, DisjointLinTS) {
  const Matrix rows = sphere(50, dim);
  const ContextualBandit bandit(rows, rows.leftCols(3), 0.2);
  Policy policy(dim, 3);
  const Traces traces = on_threads(policy, bandit);
  CHECK(traces.potential.empty());
  CHECK(traces.radius.empty());
  CHECK(traces.covered.empty());

  ContextualEpisode episode(bandit, seed, runs - 1);
  policy.reseed(episode.policy_seed());
  for (Index t = 0; t < rounds; ++t, episode.next_round()) {
    const Index arm = policy.select(episode.context());
    policy.update(arm, episode.context(), episode.pull(arm));
  }
  CHECK(episode.regret() > 0);
  CHECK(episode.regret() == traces.regret.back());
}

TEST_CASE("a single pass shows each row once, and then ends") {
  const Matrix rows = sphere(rounds, dim);
  const ContextualBandit bandit = ContextualBandit(rows, rows.leftCols(3)).without_replacement();
  DisjointLinUCB policy(dim, 3);
  const Traces traces = on_threads(policy, bandit);
  CHECK_REFUSED(simulate(policy, bandit, {{rounds + 1}, runs}));

  ContextualEpisode episode(bandit, seed, runs - 1);
  policy.reseed(episode.policy_seed());
  std::vector<Index> shown;
  for (Index t = 0; t < rounds; ++t, episode.next_round()) {
    shown.push_back(episode.row());
    const Index arm = policy.select(episode.context());
    policy.update(arm, episode.context(), episode.pull(arm));
  }
  CHECK(episode.regret() == traces.regret.back());
  std::vector<Index> all(rounds);
  std::iota(all.begin(), all.end(), 0);
  CHECK(shown != all);
  CHECK(std::is_permutation(shown.begin(), shown.end(), all.begin()));

  for (int beyond = 0; beyond < 3; ++beyond, episode.next_round()) {
    CHECK_REFUSED(episode.row());
    CHECK_REFUSED(episode.context());
    CHECK_REFUSED(episode.pull(0));
  }
}

TEST_CASE("each arm has its own noise") {
  const Matrix rows = sphere(50, dim);
  const std::vector<double> noise{0.5, 2, 0};
  const ContextualBandit unit(rows, rows.leftCols(3), 1);
  const ContextualBandit bandit = unit.with_arm_noise(noise);
  CHECK(bandit.noise() == 2);
  CHECK(unit.arm_noise().size == 0);

  ContextualEpisode standard(unit, seed, 0);
  ContextualEpisode scaled(bandit, seed, 0);
  for (Index arm = 0; arm < 3; ++arm) {
    standard.pull(arm);
    scaled.pull(arm);
    CHECK(scaled.last_noise() == noise[arm] * standard.last_noise());
  }
  CHECK_REFUSED(unit.with_arm_noise(std::vector<double>{1, 1}));
  CHECK_REFUSED(unit.with_arm_noise(std::vector<double>{1, -1, 1}));
}

TEST_CASE("bad bandits are refused") {
  const Matrix rows = sphere(2, dim);
  const std::vector<Index> labels{0, 2};
  const ContextualBandit bandit = ContextualBandit::from_labels(rows, labels, 3);
  CHECK_REFUSED(ContextualBandit::from_labels(rows, labels, 2));
  CHECK_REFUSED(ContextualEpisode(bandit, 0, 0).pull(3));
  CHECK_REFUSED(simulate(DisjointLinUCB(dim, 2, textbook()), bandit, {{rounds}}));
  CHECK_REFUSED(simulate(DisjointLinUCB(dim + 1, 3, textbook()), bandit, {{rounds}}));
  CHECK_REFUSED(LinearBandit::random(12, dim, 0.1, 0).with(late_clicks));
}

}  // namespace
