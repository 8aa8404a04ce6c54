// An interrupt at any poll changes nothing, and its handler may use the policy.
#include <map>
#include <thread>

#include "api/shared_policy.hpp"
#include "changes.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;

// Interrupts a call at its check number n. There is a check for each `slice` of cycles.
struct Interrupter {
  double slice = Watch::slice;

  Outcome operator()(Index n, const std::function<void()>& call) const {
    const auto count_down = [&] {
      if (n-- == 0) throw Interrupted();
    };
    try {
      const Watch watch(count_down, 0, slice);
      call();
    } catch (const Interrupted&) {
      return Outcome::stopped;
    }
    CHECK(n >= 0);
    return Outcome::too_few_points;
  }
};

// How often each change stopped.
std::map<std::string, Index> interrupt_each_change(const Sizes& sizes, Interrupter interrupter) {
  std::map<std::string, Index> stops;
  std::vector<Index> out;
  for_each_change(sizes, out, [&](const std::string& name, const auto& policy, const auto& change) {
    stops[name] += require_all_or_nothing(name, policy, change, out, interrupter);
  });
  return stops;
}

TEST_CASE("an interrupt at any poll changes nothing") {
  auto stops = interrupt_each_change({5, 9, 300}, {0});
  for (const std::string name : {"LinUCB", "LinTS", "vector", "disjoint", "hybrid"}) {
    for (const char* call : {" merge", " forget", " select"}) {
      CHECK_MESSAGE(stops[name + call] > 0, name, call, " never stopped");
    }
  }
}

TEST_CASE("long batches stop and change nothing") {
  set_num_threads(2);
  auto stops = interrupt_each_change({40, 24, 24'000}, {4 * Watch::slice});
  CHECK(stops["hybrid batch"] >= 2);
  for (const std::string name : {"LinUCB", "LinTS", "disjoint", "hybrid"}) {
    CHECK(stops[name + " one row"] == 0);
  }
}

// Only the caller's share of the work leads to checks, so the stops are counted on one thread.
TEST_CASE("a long block update stops and changes nothing") {
  const Matrix x = sphere(24'000, 128);
  std::vector<Index> out;
  const auto update = [&](auto& policy) { policy.update(x, x.col(0)); };
  const Interrupter interrupter{4 * Watch::slice};
  set_num_threads(1);
  CHECK(require_all_or_nothing("LinUCB", LinUCB(128, textbook()), update, out, interrupter) >= 2);
  CHECK(require_all_or_nothing("LinTS", LinTS(128, textbook()), update, out, interrupter) >= 2);
  const std::vector<Index> arms(x.rows(), 1);
  const auto update_arm = [&](DisjointLinUCB& policy) { policy.update(arms, x, x.col(0)); };
  CHECK(require_all_or_nothing("disjoint", DisjointLinUCB(128, 2, textbook()), update_arm, out,
                               interrupter) >= 2);
  set_num_threads(2);
  require_all_or_nothing("on two threads", LinUCB(128, textbook()), update, out, interrupter);
}

TEST_CASE("a long batch can stop while its rows are checked") {
  Matrix x = sphere(20'000, 3);
  x(19'999, 0) = std::nan("");
  const std::vector<Index> arms(x.rows(), 1);
  const Batch batch{x, x.col(1), {}};
  const Watch watch([] { throw Interrupted(); }, 0);
  CHECK_THROWS_AS(Policy(Method::ucb, {3}, {}).learn({batch}), Interrupted);
  CHECK_THROWS_AS(Policy(Method::ucb, {3, {}, 2}, {}).learn({batch, {{}, arms}}), Interrupted);
}

TEST_CASE("a draw counts its work, however few the arms are") {
  Policy policy(Method::thompson, {2000}, {});
  std::vector<double> theta(2000);
  const auto draw = [&] {
    for (int i = 0; i < 20; ++i) policy.sample(theta);
  };
  const Watch watch([] { throw Interrupted(); }, 0);
  CHECK_THROWS_AS(draw(), Interrupted);
}

class Learner {
 public:
  Learner() { set_num_threads(1); }  // so that the caller, who checks, does all the work

  void learn(Index rows) {
    const Batch batch{x_.topRows(rows), x_.col(0).head(rows), {}};
    shared_.run([&](LabelledPolicy& own) { own.policy().learn({batch}); });
  }
  Index rounds() {
    return shared_.run([](const LabelledPolicy& own) { return own.policy().rounds()[0]; });
  }
  SharedPolicy& shared() { return shared_; }

  static constexpr Index many = 20'000;

 private:
  Matrix x_ = sphere(many, 64);
  SharedPolicy shared_{LabelledPolicy(Policy(Method::ucb, {64}, {}))};
};

TEST_CASE("a handler finds the policy as it was") {
  for (const bool raises : {false, true}) {
    Learner learner;
    Index seen = -1;
    const auto handler = [&] {
      if (seen >= 0) return;
      SharedPolicy::Lock lock;
      CHECK(learner.shared().if_brief(Effort::brief, lock) == nullptr);
      seen = learner.rounds();
      learner.learn(1);
      if (raises) throw Interrupted();
    };
    bool stopped = false;
    try {
      const Watch watch(handler, 0);
      learner.learn(Learner::many);
    } catch (const Interrupted&) {
      stopped = true;
    }
    CHECK(seen == 0);
    CHECK(stopped == raises);
    CHECK(learner.rounds() == (raises ? 1 : 1 + Learner::many));
  }
}

TEST_CASE("a handler may wait for a thread that uses the policy") {
  Learner learner;
  bool handled = false;
  const auto handler = [&] {
    if (!std::exchange(handled, true)) std::thread([&] { learner.learn(1); }).join();
  };
  const Watch watch(handler, 0);
  learner.learn(Learner::many);
  CHECK(handled);
  CHECK(learner.rounds() == 1 + Learner::many);
}

TEST_CASE("a call can still stop after a handler has read the policy") {
  Learner learner;
  Index checks = 0;
  const auto handler = [&] {
    CHECK(learner.rounds() == 0);
    if (++checks == 2) throw Interrupted();
  };
  try {
    const Watch watch(handler, 0);
    learner.learn(Learner::many);
  } catch (const Interrupted&) {
    ++checks;
  }
  CHECK(checks == 3);
  CHECK(learner.rounds() == 0);
}

// The handler frees every model, so a sanitizer sees any thread that goes on with the stopped call.
TEST_CASE("a handler may change what other threads are reading") {
  set_num_threads(4);
  const Matrix arms = sphere(30'000, 40);
  const ArmSet set(arms);
  for (const Arms& offer : {Arms(arms), Arms(set)}) {
    for (const Index at : {0, 1, 3}) {
      SharedPolicy shared(LabelledPolicy(Policy(Method::ucb, {40, 8}, {})));
      const auto retrain = [&](LabelledPolicy& own) {
        own.reset();
        own.policy().learn({{arms.topRows(8), arms.col(0).head(8)}});
      };
      const auto select = [&](LabelledPolicy& own) {
        std::vector<Index> best(8);
        Answer answer{Span<Index>(best)};
        own.policy().decide(offer, answer);
        return best;
      };
      Index checks = 0;
      const auto handler = [&] {
        if (checks++ == at) shared.run(retrain);
      };
      const Watch watch(handler, 0, 0);
      std::vector<Index> best;
      while (checks <= at) best = shared.run(select);
      CHECK(checks == at + 1);  // the call started again, and ran to its end
      CHECK(best == shared.run(select));
    }
  }
}

TEST_CASE("a call that waits for the policy can be interrupted") {
  Learner learner;
  Outcome outcome{};
  learner.shared().run([&](LabelledPolicy& /*held*/) {
    std::thread([&] { outcome = Interrupter()(2, [&] { learner.learn(1); }); }).join();
  });
  CHECK(outcome == Outcome::stopped);
  CHECK(learner.rounds() == 0);
}

// In Python a check takes the GIL, so one in each round would wait for other threads each time.
TEST_CASE("loops on copies check only once in a period") {
  set_num_threads(1);
  const Index rounds = 200;
  const Matrix x = sphere(rounds, 4);
  const std::vector<Index> actions(rounds, 0);
  const Vector rewards = Vector::Ones(rounds);
  LinTS policy(4, textbook());

  Index checks = 0;
  const Watch watch([&] { ++checks; }, /*seconds=*/1e6, /*cycles=*/0);
  simulate(policy, LinearBandit(ArmSet(x), rewards.head(4), 0.1), {{rounds}});
  simulate(DisjointLinUCB(4, 2, textbook()), ContextualBandit(x, x.leftCols(2)), {{rounds}});
  replay(DisjointLinUCB(4, 1, textbook()), {x, actions, rewards, 1.0});
  CHECK(checks == 0);
  policy.update(x, rewards);
  CHECK(checks > 0);
}

}  // namespace
