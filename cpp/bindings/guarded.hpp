#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "arrays.hpp"
#include "base/counts.hpp"
#include "base/platform.hpp"
#include "policy/policy.hpp"

namespace linucb::bindings {

using detail::Policy;
using detail::Quantity;

// The calls now running on a policy without the GIL. A fork waits for them, so that its child
// never inherits a policy that is locked or half updated.
inline std::atomic<int> calls_in_flight{0};

// Releases the GIL for a scope, and counts itself in `tally` meanwhile.
class Released {
 public:
  explicit Released(std::atomic<int>* tally = nullptr) : tally_(tally) {
    if (tally_ != nullptr) ++*tally_;
    ++detail::counts.gil_releases;
    thread_ = PyEval_SaveThread();
  }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (tally_ != nullptr) --*tally_;
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // At exit Python ends a daemon thread by unwinding from here. That would release our arrays
      // without the GIL, so the thread sleeps until the process is gone.
      detail::platform::sleep_forever();
    }
  }

 private:
  std::atomic<int>* tally_;
  PyThreadState* thread_;
};

// A policy that Python threads may share. No thread waits for its mutex while it holds the GIL, or
// for the GIL while it holds the mutex, so none can deadlock.
class Guarded {
 public:
  explicit Guarded(Policy policy)
      : dim(policy.dim()), members(policy.models().size()), policy_(std::move(policy)) {}

  // Returns body(policy), which must not touch Python. The work is about that of scoring this many
  // rows under every model; if that is much, the GIL is released.
  template <class Body>
  auto run(Index rows, const Body& body) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && is_short(rows)) {
      return body(policy_);
    }
    const Released released(&calls_in_flight);
    const std::lock_guard lock(mutex_);
    return body(policy_);
  }

  Policy copy() {
    return run(1, [](const Policy& policy) { return policy; });
  }

  const Index dim;
  const Index members;  // the number of models, unless they are arms

 private:
  bool is_short(Index rows) const {
    const detail::ModelBank& models = policy_.models();
    const auto side = static_cast<double>(dim + models.shared_dim() + 4);
    const double pairs = static_cast<double>(rows) * static_cast<double>(models.size());
    return pairs * side * side < detail::threading::with_gil;
  }

  Policy policy_;
  std::mutex mutex_;
};

using PolicyClass = py::class_<Guarded>;

PolicyClass bind_policy(py::module_& module);
void bind_rows(py::module_& module, PolicyClass& cls);
void bind_per_arm(py::module_& module, PolicyClass& cls);
void bind_drivers(py::module_& module);

}  // namespace linucb::bindings
