#include "api/shared_policy.hpp"

namespace linucb::detail {

// Most checks find no signal and end at once, and overtaking a paused call could make it start
// again. So another thread waits, until the pause is so long that a handler may be waiting for it.
SharedPolicy::Lock SharedPolicy::wait_for_turn() {
  constexpr std::chrono::milliseconds patience{200};
  for (Lock lock(mutex_, std::defer_lock);; poll()) {
    if (!lock.try_lock() && !lock.try_lock_for(poll_interval)) continue;
    if (!pause_ || pause_->thread == std::this_thread::get_id()) return lock;
    if (std::chrono::steady_clock::now() > pause_->start + patience) return lock;
    lock.unlock();
    std::this_thread::sleep_for(poll_interval);
  }
}

void SharedPolicy::check_unlocked(Lock& lock, const Check& check) {
  const Index version = version_;
  const Pause own{std::this_thread::get_id(), std::chrono::steady_clock::now()};
  const std::optional<Pause> outer = std::exchange(pause_, own);
  std::exception_ptr error;
  lock.unlock();
  try {
    check();
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  pause_ = outer;
  if (error) std::rethrow_exception(error);
  if (version_ != version) throw Superseded();
}

}  // namespace linucb::detail
