// An interrupt at any poll changes nothing, and its handler may use the policy.
#include <future>
#include <map>
#include <thread>

#include "api/shared_policy.hpp"
#include "changes.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;

// Interrupts a call at its check number n. There is a check for each `slice` of cycles.
struct Interrupter {
  double slice = interrupts::slice;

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

void an_interrupt_at_any_poll_changes_nothing() {
  auto stops = interrupt_each_change({5, 9, 300}, {0});
  for (const std::string name : {"LinUCB", "LinTS", "vector", "disjoint", "hybrid"}) {
    for (const char* call : {" merge", " forget", " reset", " restore", " select"}) {
      check(stops[name + call] > 0, (name + call + " never stopped").c_str(), __LINE__);
    }
  }
}

void long_batches_stop_and_change_nothing() {
  set_num_threads(2);
  auto stops = interrupt_each_change({40, 24, 24'000}, {4 * interrupts::slice});
  for (const std::string name : {"LinUCB", "LinTS", "disjoint", "hybrid"}) {
    CHECK(stops[name + " batch"] >= 2 && stops[name + " one row"] == 0);
  }
}

void work_that_cannot_poll_is_left_behind() {
  const Matrix x = sphere(10, interrupts::detached_dim + 1);
  LinUCB policy(x.cols());
  policy.update(x, x.col(0));
  std::vector<Index> out;
  const auto merge = [&](LinUCB& p) { p.merge(policy); };
  CHECK(require_all_or_nothing("merge", policy, merge, out, Interrupter()) > 0);

  std::promise<void> release;
  const auto endless = [released = release.get_future().share()] { return released.wait(), 0; };
  CHECK(Interrupter()(0, [&] { detached_if_long(x.cols(), endless); }) == Outcome::stopped);
  release.set_value();
}

class Learner {
 public:
  void learn(Index rows) {
    const Batch batch{x_.topRows(rows), x_.col(0).head(rows), {}};
    shared_.run([&](Policy& policy) { policy.models().learn(0, {batch, "x"}); });
  }
  Index rounds() {
    Index count = 0;
    shared_.run([&](Policy& policy) { count = policy.models().rounds()[0]; }, true);
    return count;
  }
  SharedPolicy& shared() { return shared_; }

  static constexpr Index many = 20'000;

 private:
  Matrix x_ = sphere(many, 40);
  SharedPolicy shared_{Policy(Method::ucb, {40}, {})};
};

void a_handler_finds_the_policy_as_it_was() {
  for (const bool raises : {false, true}) {
    Learner learner;
    Index seen = -1;
    const auto handler = [&] {
      if (seen >= 0) return;
      CHECK(SharedPolicy::Brief(learner.shared(), 1).policy == nullptr);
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
    CHECK(seen == 0 && stopped == raises);
    CHECK(learner.rounds() == (raises ? 1 : 1 + Learner::many));
  }
}

void a_handler_may_wait_for_a_thread_that_uses_the_policy() {
  Learner learner;
  bool handled = false;
  const auto handler = [&] {
    if (!std::exchange(handled, true)) std::thread([&] { learner.learn(1); }).join();
  };
  const Watch watch(handler, 0);
  learner.learn(Learner::many);
  CHECK(handled && learner.rounds() == 1 + Learner::many);
}

void a_call_can_still_stop_after_a_handler_has_read_the_policy() {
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
  CHECK(checks == 3 && learner.rounds() == 0);
}

void a_call_that_waits_for_the_policy_can_be_interrupted() {
  Learner learner;
  Outcome outcome{};
  learner.shared().run([&](Policy& /*held*/) {
    std::thread([&] { outcome = Interrupter()(2, [&] { learner.learn(1); }); }).join();
  });
  CHECK(outcome == Outcome::stopped && learner.rounds() == 0);
}

// In Python a check takes the GIL, so one in each round would wait for other threads each time.
void loops_on_copies_check_only_once_in_a_period() {
  set_num_threads(1);
  const Index rounds = 200;
  const Matrix x = sphere(rounds, 4);
  const std::vector<Index> actions(rounds, 0);
  const Vector rewards = Vector::Ones(rounds);
  LinTS policy(4);

  Index checks = 0;
  const Watch watch([&] { ++checks; }, /*seconds=*/1e6, /*cycles=*/0);
  simulate(policy, LinearBandit(ArmSet(x), rewards.head(4), 0.1), {{rounds}});
  simulate(DisjointLinUCB(4, 2), ContextualBandit(x, x.leftCols(2)), {{rounds}});
  replay(DisjointLinUCB(4, 2), {x, actions, rewards});
  CHECK(checks == 0);
  policy.update(x, rewards);
  CHECK(checks > 0);
}

}  // namespace

int main() {
  return run({work_that_cannot_poll_is_left_behind, an_interrupt_at_any_poll_changes_nothing,
              long_batches_stop_and_change_nothing, a_handler_finds_the_policy_as_it_was,
              a_handler_may_wait_for_a_thread_that_uses_the_policy,
              a_call_can_still_stop_after_a_handler_has_read_the_policy,
              a_call_that_waits_for_the_policy_can_be_interrupted,
              loops_on_copies_check_only_once_in_a_period});
}
