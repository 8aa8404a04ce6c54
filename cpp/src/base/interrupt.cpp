#include "base/interrupt.hpp"

namespace linucb::detail {

void Watch::check_now() const {
  const Unwatched unwatched;  // a check may itself call the library
  check_();
}

void Watch::check_if_due() {
  using Clock = std::chrono::steady_clock;
  cycles_ = 0;
  if (!has_run_a_slice()) due_ = Clock::now() + period_;
  if (Clock::now() < due_) return;
  check_now();
  due_ = Clock::now() + period_;
}

}  // namespace linucb::detail
