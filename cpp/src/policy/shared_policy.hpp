#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "policy/policy.hpp"

namespace linucb::detail {

// A policy that threads may share, one call at a time.
//
// The check of a Watch, such as a signal's handler, may itself use the policy in the middle of a
// call. It finds the policy as it was before that call, which then starts again and runs to its
// end.
class SharedPolicy {
 public:
  explicit SharedPolicy(Policy policy) : policy_(std::move(policy)) {}

  // The policy for a scope, if it is free now and the work is short: about that of scoring this
  // many rows under every model.
  class Brief {
   public:
    Brief(SharedPolicy& shared, Index rows) : lock_(shared.mutex_, std::defer_lock) {
      if (shared.owner_ != std::thread::id() || !lock_.try_lock()) return;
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

  // Waits for the policy, and calls body(policy).
  void run(const std::function<void(Policy&)>& body);

 private:
  void run_watched(const std::function<void(Policy&)>& body);

  Policy policy_;
  std::timed_mutex mutex_;
  std::atomic<std::thread::id> owner_{std::thread::id()};  // the thread that is in `run_watched`
  std::optional<Policy> stand_in_;  // the copy that checks use, since the call holds the policy
};

}  // namespace linucb::detail
