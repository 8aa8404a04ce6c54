// Long calls run without the GIL. Signals still reach them, and a fork waits for them.
#pragma once

#include <functional>
#include <optional>

namespace linucb::bindings {

// Calls work(), which must not touch Python. On the main thread its polls run Python's signal
// handlers, and it stops with the exception of one that raises.
void without_gil(const std::function<void()>& work);

// The same, for work with a result.
template <class Work>
auto result_without_gil(const Work& work) {
  std::optional<decltype(work())> result;
  without_gil([&] { result.emplace(work()); });
  return *std::move(result);
}

// Call this once, at import.
void watch_forks_and_signals();

}  // namespace linucb::bindings
