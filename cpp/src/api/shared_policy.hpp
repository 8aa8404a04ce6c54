#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <type_traits>

#include "api/cost.hpp"
#include "api/labelled_policy.hpp"

namespace linucb::detail {

// A policy that threads may share, one call at a time.
//
// A long call unlocks the policy while it checks for an interrupt, so a signal's handler may use
// the policy, or wait for a thread that does. Either finds the policy as it was before the call,
// since long changes are made on copies. If the policy has changed when the check ends, the call
// starts again, and this time makes no checks.
class SharedPolicy {
 public:
  using Lock = std::unique_lock<std::timed_mutex>;

  // `is_member` marks the copy of a vector's member, in which a change would be lost.
  explicit SharedPolicy(LabelledPolicy policy, bool is_member = false)
      : shape(policy.policy().shape()), is_member_(is_member), policy_(std::move(policy)) {}

  void require_changeable() const {
    if (!is_member_) return;
    fail(
        "vector[i] is a read-only copy of a member: change the vector itself, as with "
        "vector.update(x, reward, members=i), or take vector[i].copy()");
  }

  // If the policy is free now and the work is brief, locks it with `lock` and returns it. Otherwise
  // returns null.
  template <class Work>
  LabelledPolicy* if_brief(const Work& work, Lock& lock) {
    lock = Lock(mutex_, std::try_to_lock);
    if (lock && !pause_ && is_brief(policy_.policy(), work)) return &policy_;
    lock = {};
    return nullptr;
  }

  // Waits for the policy, and returns body(policy). A body that only reads must take the policy as
  // const, so that it does not make a paused call start again. The body may run twice.
  template <class Body>
  auto run(const Body& body) {
    Lock lock = wait_for_turn();
    if (!std::is_invocable_v<Body, const LabelledPolicy&>) ++version_;
    try {
      const AroundChecks unlocking([&](const Check& check) { check_unlocked(lock, check); });
      return body(policy_);
    } catch (const Superseded&) {
      const Unwatched unwatched;  // or a handler that runs often could keep it from ever ending
      return body(policy_);
    }
  }

  // The shape at construction, which needs no lock. Only its counts of models can go out of date.
  const Shape shape;
  std::atomic<std::uint64_t> members_copied{0};  // the next `serial` for Policy::member

 private:
  struct Superseded : Interrupted {};  // the policy has changed during a check
  struct Pause {
    std::thread::id thread;
    std::chrono::steady_clock::time_point start;
  };

  Lock wait_for_turn();
  void check_unlocked(Lock& lock, const Check& check);

  const bool is_member_;
  std::timed_mutex mutex_;  // guards all that follows
  LabelledPolicy policy_;
  std::optional<Pause> pause_;  // set while a call has unlocked the policy for a check
  Index version_ = 0;           // the number of calls of `run` that may have changed the policy
};

}  // namespace linucb::detail
