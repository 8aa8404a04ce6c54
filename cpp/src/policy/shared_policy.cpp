#include "policy/shared_policy.hpp"

namespace linucb::detail {
namespace {

struct Superseded : Interrupted {};

}  // namespace

void SharedPolicy::run(const std::function<void(Policy&)>& body) {
  if (owner_ == std::this_thread::get_id()) {
    const Unwatched unwatched;
    if (!stand_in_) stand_in_.emplace(policy_);
    return body(*stand_in_);
  }
  std::unique_lock lock(mutex_, std::try_to_lock);
  while (!lock && !lock.try_lock_for(interrupts::wait)) poll();
  if (Watch::current == nullptr) return body(policy_);
  try {
    run_watched(body);
  } catch (const Superseded&) {
    const Unwatched unwatched;  // or a periodic check could keep it from ever ending
    body(policy_);
  }
}

void SharedPolicy::run_watched(const std::function<void(Policy&)>& body) {
  const Watch& outer = *Watch::current;
  const auto check = [&] {
    outer.check();
    if (stand_in_) throw Superseded();
  };
  const Watch watch(check, outer.period());
  owner_ = std::this_thread::get_id();
  try {
    body(policy_);
    owner_ = std::thread::id();
  } catch (...) {
    owner_ = std::thread::id();
    if (stand_in_) policy_ = std::move(*stand_in_);
    stand_in_.reset();
    throw;
  }
}

}  // namespace linucb::detail
