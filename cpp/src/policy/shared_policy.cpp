#include "policy/shared_policy.hpp"

namespace linucb::detail {
namespace {

struct Superseded : Interrupted {};

}  // namespace

void SharedPolicy::run(const Body& body, bool only_reads) {
  std::unique_lock lock(mutex_, std::defer_lock);
  while (true) {
    if (run_on_stand_in(body, only_reads)) return;
    if (lock.try_lock() || lock.try_lock_for(interrupts::wait)) break;
    poll();
  }
  if (Watch::current == nullptr) return body(policy_);
  try {
    run_watched(body);
  } catch (const Superseded&) {
    const Unwatched unwatched;  // or a periodic check could keep it from ever ending
    body(policy_);
  }
}

// Most checks find nothing to do, so other threads first wait for the pause to end.
bool SharedPolicy::run_on_stand_in(const Body& body, bool only_reads) {
  if (paused_ == std::thread::id()) return false;
  const std::lock_guard lock(pause_mutex_);
  const bool is_long =
      paused_ != std::thread::id() && Clock::now() > paused_at_ + interrupts::patience;
  if (!is_long && paused_ != std::this_thread::get_id()) return false;
  const Unwatched unwatched;
  if (!stand_in_) stand_in_.emplace(policy_);
  body(*stand_in_);
  stand_in_changed_ = stand_in_changed_ || !only_reads;
  return true;
}

void SharedPolicy::pause() {
  const std::lock_guard lock(pause_mutex_);
  paused_ = std::this_thread::get_id();
  paused_at_ = Clock::now();
}

// Returns whether there is a stand-in to take over.
bool SharedPolicy::resume() {
  const std::lock_guard lock(pause_mutex_);
  paused_ = std::thread::id();
  if (!std::exchange(stand_in_changed_, false)) stand_in_.reset();
  return stand_in_.has_value();
}

void SharedPolicy::run_watched(const Body& body) {
  const Watch& outer = *Watch::current;
  const auto check = [&] {
    pause();
    try {
      outer.check();
    } catch (...) {
      resume();
      throw;
    }
    if (resume()) throw Superseded();
  };
  const Watch watch(check, outer.period());
  try {
    body(policy_);
  } catch (...) {
    if (stand_in_) policy_ = std::move(*stand_in_);
    stand_in_.reset();
    throw;
  }
}

}  // namespace linucb::detail
