// Passes over rows that several searches make.
#pragma once

#include <algorithm>
#include <functional>

#include "base/threads.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {

constexpr double call_cost = 100;  // the cycles of one step of a search, beside those of its rows

// Calls kernel(some rows) on pieces of `rows`, which take this many cycles in all, on as many
// threads as pay. It returns the cycles that each thread spent.
template <class Kernel>
double parallel_pass(const Rows& rows, double cycles, const Kernel& kernel) {
  poll(cycles);
  const int threads = threads_for(cycles);
  parallel_ranges(rows.count, widest_tile, threads, [&](Index first, Index count) {
    kernel(Rows{rows.matrix, rows.first + first, count, rows.picks});
  });
  return call_cost + cycles / threads;
}

// Fills `sample` evenly from value(0), ..., value(n − 1), and returns the entry that has `above`
// others above it.
template <class Value>
double sample_quantile(Span<double> sample, Index above, Index n, const Value& value) {
  for (Index i = 0; i < sample.size; ++i) sample[i] = value((2 * i + 1) * n / (2 * sample.size));
  std::nth_element(sample.begin(), &sample[above], sample.end(), std::greater<>());
  return sample[above];
}

}  // namespace linucb::detail
