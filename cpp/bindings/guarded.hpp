#pragma once

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "base/counts.hpp"
#include "columns.hpp"
#include "linucb/linucb.hpp"

namespace linucb::bindings {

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
      while (true) pause();
    }
  }

 private:
  std::atomic<int>* tally_;
  PyThreadState* thread_;
};

// The work of scoring one row under every model of a policy, in multiply-adds or so.
inline Index row_work(Index dim) { return (dim + 4) * (dim + 4); }
inline Index row_work(const detail::LinearFacade& policy) { return row_work(policy.dim()); }
inline Index row_work(const VectorLinUCB& policy) { return policy.size() * row_work(policy.dim()); }
inline Index row_work(const DisjointLinUCB& policy) {
  return policy.arms().size() * row_work(policy.dim());
}
inline Index row_work(const HybridLinUCB& policy) {
  return policy.arms().size() * row_work(policy.dim() + policy.shared_dim());
}

// A policy that Python threads may share. No thread waits for its mutex while it holds the GIL, or
// for the GIL while it holds the mutex, so none can deadlock.
template <class Policy>
class Guarded {
 public:
  explicit Guarded(Policy policy) : policy_(std::move(policy)) {}

  // Calls body(policy), which must not touch Python. Work on many rows releases the GIL.
  template <class Body>
  auto run(double rows, const Body& body) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock);
        lock && rows * static_cast<double>(row_work(policy_)) < 1e6) {
      return body(policy_);
    }
    const Released released(&calls_in_flight);
    const std::lock_guard lock(mutex_);
    return body(policy_);
  }

  template <class Body>
  auto run(Index rows, const Body& body) {
    return run(static_cast<double>(rows), body);
  }

  // For work that is O(d³) in each model.
  template <class Body>
  auto run_cubic(const Body& body) {
    return run(8 * dim, body);
  }

  Policy copy() {
    return run(1.0, [](const Policy& policy) { return policy; });
  }

 private:
  Policy policy_;
  std::mutex mutex_;

 public:
  const Index dim = policy_.dim();
  Columns columns, shared_columns;  // guarded by the GIL
};

}  // namespace linucb::bindings
