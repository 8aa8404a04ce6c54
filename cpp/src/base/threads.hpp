#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "base/interrupt.hpp"
#include "base/thresholds.hpp"
#include "linucb/runtime.hpp"

namespace linucb::detail {

// How many threads it pays to use on work of this many cycles.
inline int threads_for(double cycles) {
  if (cycles < 2 * threading::min_share) return 1;
  return static_cast<int>(std::min<double>(get_num_threads(), cycles / threading::min_share));
}

// Calls task(context, i) for 0 ≤ i < count on up to `threads` threads, the caller's among them, and
// rethrows an exception of a task. If the pool is busy, the caller does all the work. An interrupt
// of the caller reaches the others when they poll.
void run_tasks(Index count, int threads, void (*task)(const void*, Index), const void* context);

// Calls body(first, count) on pieces that cover [0, n), each starting at a multiple of `grain`.
template <class Body>
void parallel_ranges(Index n, Index grain, int threads, const Body& body) {
  if (threads <= 1 || n <= grain) return body(Index{0}, n);
  const Index size = (n / (grain * 16 * threads) + 1) * grain;
  const auto piece = [&](Index i) { body(i * size, std::min(size, n - i * size)); };
  run_tasks((n + size - 1) / size, threads,
            [](const void* context, Index i) { (*static_cast<decltype(&piece)>(context))(i); },
            &piece);
}

// Calls body(i) for each i < n. One call costs about this many cycles.
template <class Body>
void parallel_for(Index n, double cycles, const Body& body) {
  parallel_ranges(n, 1, threads_for(static_cast<double>(n) * cycles),
                  [&](Index first, Index count) {
                    for (Index i = first; i < first + count; ++i) body(i);
                  });
}

// Calls work() on a new thread, and polls until it is done. An interrupt leaves it running.
void run_detached(std::function<void()> work);

// Returns work(), which takes O(d³) and cannot poll. It must own all that it uses, since a call
// that is interrupted does not wait for it.
template <class Work>
auto detached_if_long(Index d, Work work) {
  if (Watch::current == nullptr || d <= interrupts::detached_dim) {
    poll(static_cast<double>(d * d * d));
    return work();
  }
  const auto result = std::make_shared<std::optional<decltype(work())>>();
  run_detached([result, own = std::move(work)] { result->emplace(own()); });
  return std::move(**result);
}

// Frees what a long change has replaced on another thread, so that the call returns at once. An
// interrupt that came while it was being freed here would find the change made.
template <class T>
void discard(T replaced) noexcept {
  if (Watch::current == nullptr || !Watch::current->has_run_a_period()) return;
  try {
    std::thread([own = std::move(replaced)] {}).detach();
  } catch (const std::exception&) {
    return;  // the system allows no more threads, so it has been freed here
  }
}

}  // namespace linucb::detail
