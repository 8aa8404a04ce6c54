// Long calls run without the GIL. Signals still reach them, and a fork waits for them.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

#include "api/shared_policy.hpp"

namespace linucb::bindings {

// For its scope, this thread must not touch Python. On the main thread, the core's polls run
// Python's signal handlers, and throw the exception of one that raises.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* thread_;
  std::optional<detail::Watch> watch_;
};

using WithoutGil = pybind11::call_guard<ReleasedGil>;

// Returns body(policy), which must not touch Python. The GIL is kept only if the work is brief and
// the policy is free, so no thread waits here for a policy while it holds the GIL.
template <class Work, class Body>
auto with_policy(detail::SharedPolicy& shared, const Work& work, const Body& body) {
  detail::SharedPolicy::Lock lock;
  if (detail::LabelledPolicy* policy = shared.if_brief(work, lock)) return body(*policy);
  const ReleasedGil released;
  return shared.run(body);
}

// Call this once, at import.
void watch_forks_and_signals();

}  // namespace linucb::bindings
