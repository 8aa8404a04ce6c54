#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "policy/policy.hpp"

namespace linucb::detail {

// About what a call costs: as much as scoring `rows` rows under `models` models, by default all.
struct Work {
  Index rows;
  std::optional<Index> models;
  Index learned;  // the rows that it learns, which a discount makes dearer
  bool chooses = false;
  Index draws = 1;  // of Thompson sampling, each of which scores the rows again

  Work(Index scored, std::optional<Index> under = {}, Index learning = 0)
      : rows(scored), models(under), learned(learning) {}
  Work choosing(Index times = 1) const {
    Work choice = *this;
    choice.draws = times;
    choice.chooses = true;
    return choice;
  }

  bool is_short(const Policy& policy) const {
    const ModelBank& bank = policy.models();
    const auto side = static_cast<double>(bank.dim() + bank.shared_dim() + 4);
    const auto all = static_cast<double>(std::max<Index>(1, bank.size()));
    double pairs = static_cast<double>(rows) * (models ? static_cast<double>(*models) : all);
    pairs *= static_cast<double>(draws);
    if (chooses && !policy.is_ready_to_choose()) pairs += all;
    if (const Discount& discount = bank.discount()) {
      const double forgettings = discount.is_pooled()
                                     ? static_cast<double>(discount.pooled_due(learned)) * all
                                     : static_cast<double>(learned);
      pairs += forgettings * side * threading::update_rows;
    }
    return pairs * side * side < threading::with_gil;
  }
};

// A policy that threads may share, one call at a time.
//
// A call is paused during the check of a Watch. The check, such as a signal's handler, may use the
// policy, or wait for a thread that does. They get a stand-in: a copy of the policy as it was
// before the call. If they change it, it becomes the policy, and the call starts again and runs to
// its end.
class SharedPolicy {
 public:
  explicit SharedPolicy(Policy policy) : policy_(std::move(policy)) {}

  // The policy for a scope, if it is free now and the work is short.
  class Brief {
   public:
    Brief(SharedPolicy& shared, const Work& work) : lock_(shared.mutex_, std::defer_lock) {
      if (shared.paused_ != std::thread::id() || !lock_.try_lock()) return;
      if (work.is_short(shared.policy_)) policy = &shared.policy_;
    }

    Policy* policy = nullptr;

   private:
    std::unique_lock<std::timed_mutex> lock_;
  };

  using Body = std::function<void(Policy&)>;
  // Waits for the policy, and calls body(policy).
  void run(const Body& body, bool only_reads = false);

 private:
  using Clock = std::chrono::steady_clock;

  bool run_on_stand_in(const Body& body, bool only_reads);
  void run_watched(const Body& body);
  void pause();
  bool resume();

  Policy policy_;
  std::timed_mutex mutex_;

  std::mutex pause_mutex_;                                  // guards all that follows
  std::atomic<std::thread::id> paused_{std::thread::id()};  // the thread whose call is paused
  Clock::time_point paused_at_;
  std::optional<Policy> stand_in_;
  bool stand_in_changed_ = false;
};

}  // namespace linucb::detail
