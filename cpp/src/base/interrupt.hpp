// Stopping a long call from outside. Long work polls between blocks and rounds, and a poll may
// throw. So a poll belongs only where the policy is whole, and still as it was before the call.
#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <utility>

namespace linucb::detail {

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "the call was interrupted"; }
};

// Looks for an interrupt, and throws to stop the work.
using Check = std::function<void()>;

// A thread that waits polls this often.
constexpr std::chrono::milliseconds poll_interval{5};

// For its scope, the polls of this thread call `check`, at most once in `seconds`. They read the
// clock only once in `cycles` of work.
class Watch {
 public:
  static constexpr double slice = 1e6;  // cycles between two looks at the clock

  explicit Watch(Check check, double seconds = 0.05, double cycles = slice)
      : check_(std::move(check)), period_(seconds), slice_(cycles) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { current = outer_; }

  void count(double cycles) {
    cycles_ += cycles;
    if (cycles_ >= slice_) check_if_due();
  }
  void check_now() const;
  bool has_run_a_slice() const { return due_ != Time(); }

  static inline thread_local Watch* current = nullptr;

 private:
  friend class AroundChecks;
  using Seconds = std::chrono::duration<double>;
  using Time = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

  void check_if_due();

  Check check_;
  Seconds period_;
  double slice_;
  Time due_{};
  double cycles_ = 0;  // since the clock was read
  Watch* outer_ = std::exchange(current, this);
};

// For its scope, this thread's watch calls wrapper(check) in place of check(). A check may run a
// signal's handler that uses the policy, so wrappers unlock the policy and pause the pool.
class AroundChecks {
 public:
  template <class Wrapper>
  explicit AroundChecks(const Wrapper& wrapper) {
    if (watch_ != nullptr)
      inner_ = std::exchange(watch_->check_, [this, wrapper] { wrapper(inner_); });
  }
  AroundChecks(const AroundChecks&) = delete;
  AroundChecks& operator=(const AroundChecks&) = delete;
  ~AroundChecks() {
    if (watch_ != nullptr) watch_->check_ = std::move(inner_);
  }

 private:
  Watch* watch_ = Watch::current;
  Check inner_;
};

// For its scope, polls do nothing. A change that is made in place needs one.
class Unwatched {
 public:
  Unwatched() = default;
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched() { Watch::current = outer_; }

 private:
  Watch* outer_ = std::exchange(Watch::current, nullptr);
};

// Notes about this many cycles of work, and checks for an interrupt if that is due.
inline void poll(double cycles = Watch::slice) {
  if (Watch::current != nullptr) Watch::current->count(cycles);
}

// Polls at some values of i, for a loop whose rows are too cheap for a poll each.
inline void poll_at_row(std::ptrdiff_t i) {
  constexpr std::ptrdiff_t period = 4096;
  if ((i + 1) % period == 0) poll();
}

// Checks for an interrupt just before a change takes effect, if the work on it has been long. So an
// interrupt that came during that work always prevents the change.
inline void poll_before_commit() {
  if (Watch::current != nullptr && Watch::current->has_run_a_slice()) Watch::current->check_now();
}

}  // namespace linucb::detail
