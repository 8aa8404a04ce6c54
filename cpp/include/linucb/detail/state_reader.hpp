#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "linucb/detail/random.hpp"
#include "linucb/state.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// What is left to read of each array of a State.
struct StateReader {
  const State& whole;
  Span<const double> factors, thetas, totals, couplings;
  Span<const std::uint64_t> streams;

  explicit StateReader(const State& state)
      : whole(state),
        factors(state.factors),
        thetas(state.thetas),
        totals(state.totals),
        couplings(state.couplings),
        streams(state.streams) {}

  template <class T>
  static const T* take(Span<const T>& rest, Index count) {
    if (rest.size < count) fail_shapes();
    rest = {rest.data + count, rest.size - count};
    return rest.data - count;
  }

  Random stream() {
    const std::uint64_t* words = take(streams, 2);
    return {words[0], words[1]};
  }

  void finish() const {
    if (factors.size + thetas.size + totals.size + couplings.size + streams.size != 0)
      fail_shapes();
  }

  [[noreturn]] static void fail_shapes();
};

// Loads a whole state into a copy of a policy, and only then replaces the policy.
template <class Policy, class Load>
void restore_into(Policy& policy, const State& state, Load load) {
  StateReader reader(state);
  Policy fresh = policy;
  std::invoke(load, fresh, reader);
  reader.finish();
  policy = std::move(fresh);
}

}  // namespace linucb::detail
