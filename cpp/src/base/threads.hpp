#pragma once

#include <algorithm>

#include "base/interrupt.hpp"
#include "linucb/runtime.hpp"

namespace linucb::detail {

// How many threads it pays to use on work of this many cycles.
inline int threads_for(double cycles) {
  constexpr double min_share = 2e5;  // for each thread: several times the cost of waking it
  if (cycles < 2 * min_share) return 1;
  return static_cast<int>(std::min<double>(get_num_threads(), cycles / min_share));
}

// Calls task(context, i) for 0 ≤ i < count on up to `threads` threads, the caller's among them, and
// rethrows an exception of a task. If the pool is busy, the caller does all the work. While the
// caller checks for an interrupt, the other threads wait at their polls.
void run_tasks(Index count, int threads, void (*task)(const void*, Index), const void* context);

// Ends the pool's threads, unless they have a job. The next job starts new ones.
void stop_idle_threads();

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
  const auto range = [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      poll(cycles);
      body(i);
    }
  };
  parallel_ranges(n, 1, threads_for(static_cast<double>(n) * cycles), range);
}

// Calls body(first, count) on blocks that cover [0, n), for work that gains from large blocks. The
// blocks are nearly equal, with at most `most` items and if possible at least `least`. Their number
// is a multiple of the number of threads. One item costs about this many cycles.
template <class Body>
void parallel_blocks(Index n, Index least, Index most, double cycles, const Body& body) {
  const double total = static_cast<double>(n) * cycles;
  const Index threads = std::clamp<Index>(n / least, 1, threads_for(total));
  const Index blocks = (n + threads * most - 1) / (threads * most) * threads;
  parallel_for(blocks, total / static_cast<double>(blocks), [&](Index i) {
    const Index first = i * (n / blocks) + std::min(i, n % blocks);
    body(first, n / blocks + static_cast<Index>(i < n % blocks));
  });
}

}  // namespace linucb::detail
