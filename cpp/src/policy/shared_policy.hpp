#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "policy/policy.hpp"

namespace linucb::detail {

// A policy that threads may share, one call at a time.
//
// A call is paused during the check of a Watch. The check, such as a signal's handler, may use the
// policy, or wait for a thread that does. They get a stand-in: a copy of the policy as it was
// before the call. If they change it, it becomes the policy, and the call starts again and runs to
// its end.
class SharedPolicy {
 public:
  explicit SharedPolicy(Policy policy) : policy_(std::move(policy)) {}

  // The policy for a scope, if it is free now and the work is short: about that of scoring this
  // many rows under every model.
  class Brief {
   public:
    Brief(SharedPolicy& shared, Index rows) : lock_(shared.mutex_, std::defer_lock) {
      if (shared.paused_ != std::thread::id() || !lock_.try_lock()) return;
      const ModelBank& models = shared.policy_.models();
      const auto side = static_cast<double>(models.dim() + models.shared_dim() + 4);
      const double pairs =
          static_cast<double>(rows) * static_cast<double>(std::max<Index>(1, models.size()));
      if (pairs * side * side < threading::with_gil) policy = &shared.policy_;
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
