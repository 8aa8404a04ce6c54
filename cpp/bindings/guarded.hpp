#pragma once

#include <atomic>
#include <mutex>

#include "base/counts.hpp"
#include "base/platform.hpp"
#include "native.hpp"
#include "policy/policy.hpp"

namespace linucb::bindings {

using namespace detail;

// The calls now running without the GIL. A fork waits for them, so that its child never inherits a
// policy that is locked or half updated.
inline std::atomic<int> calls_in_flight{0};

// Releases the GIL for a scope.
class Released {
 public:
  Released() {
    ++calls_in_flight;
    ++counts.gil_releases;
    thread_ = PyEval_SaveThread();
  }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    --calls_in_flight;
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // At exit Python ends a daemon thread by unwinding from here. That would release our arrays
      // without the GIL, so the thread sleeps until the process is gone.
      platform::sleep_forever();
    }
  }

 private:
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
    const Released released;
    const std::lock_guard lock(mutex_);
    return body(policy_);
  }

  // As `rows`, for work that is O(d³) in each model.
  Index cubic() const { return threading::update_rows * dim; }

  Policy copy() {
    return run(1, [](const Policy& policy) { return policy; });
  }

  const Index dim;
  const Index members;  // of a vector; 1 for a LinUCB or LinTS

 private:
  bool is_short(Index rows) const {
    const ModelBank& models = policy_.models();
    const auto side = static_cast<double>(dim + models.shared_dim() + 4);
    const double pairs = static_cast<double>(rows) * static_cast<double>(models.size());
    return pairs * side * side < threading::with_gil;
  }

  Policy policy_;
  std::mutex mutex_;
};

using PolicyClass = py::class_<Guarded>;

PolicyClass bind_policy(py::module_& module);
void bind_rows(PolicyClass& cls);
void bind_per_arm(PolicyClass& cls);
void bind_drivers(py::module_& module);

}  // namespace linucb::bindings
