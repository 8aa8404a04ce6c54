// Stopping a long call from outside. Long work polls, and a poll may throw. So work polls only
// where an allocation could fail too: while the policy is whole, and still as it was.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <utility>

#include "base/thresholds.hpp"

namespace linucb::detail {

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "the call was interrupted"; }
};

// For its scope, the polls of this thread call `check`, at most once in `seconds` and once in
// `cycles` of work. It throws to stop the work.
class Watch {
 public:
  explicit Watch(std::function<void()> check, double seconds = interrupts::period,
                 double cycles = interrupts::slice)
      : check_(std::move(check)), period_(seconds), slice_(cycles) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { current = outer_; }

  void count(double cycles) {
    cycles_ += cycles;
    if (cycles_ >= slice_) check_if_due();
  }
  void check() const;
  double period() const { return period_.count(); }
  bool must_check_before_change() const { return has_run_a_slice() && !on_a_copy_; }
  bool has_run_a_period() const { return has_checked_; }

  static inline thread_local Watch* current = nullptr;

 private:
  friend class OnACopy;
  using Seconds = std::chrono::duration<double>;
  using Time = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

  bool has_run_a_slice() const { return due_ != Time(); }
  void check_if_due();

  std::function<void()> check_;
  Seconds period_;
  double slice_;
  Time due_{};
  bool has_checked_ = false;
  bool on_a_copy_ = false;
  double cycles_ = 0;  // since the clock was read
  Watch* outer_ = std::exchange(current, this);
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

// For its scope, changes go to a copy that an interrupt throws away, so they need no check of their
// own. A loop over rounds needs one: in Python, each check waits for the GIL.
class OnACopy {
 public:
  OnACopy() = default;
  OnACopy(const OnACopy&) = delete;
  OnACopy& operator=(const OnACopy&) = delete;
  ~OnACopy() {
    if (watch_ != nullptr) watch_->on_a_copy_ = outer_;
  }

 private:
  Watch* watch_ = Watch::current;
  bool outer_ = watch_ != nullptr && std::exchange(watch_->on_a_copy_, true);
};

// Notes about this many cycles of work. Work that waits gives none.
inline void poll(double cycles = interrupts::slice) {
  if (Watch::current != nullptr) Watch::current->count(cycles);
}

// Comes last before a change takes effect, so that an interrupt during the work always prevents it.
inline void poll_before_change() {
  const Watch* watch = Watch::current;
  if (watch != nullptr && watch->must_check_before_change()) watch->check();
}

}  // namespace linucb::detail
