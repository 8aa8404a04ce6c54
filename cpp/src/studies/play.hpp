// The round loop of every simulation and replay. An environment has these calls:
//
//   decide(p)   has the policy decide on this round's offer, or each member of it
//   respond()   plays that, and returns whether there is anything to learn
//   learn(p)    has the policy learn it, and takes note of what it learned
#pragma once

#include "policy/policy.hpp"

namespace linucb::detail {

template <class Environment>
void play(Policy& policy, Environment&& environment, Index rounds) {
  for (; rounds > 0; --rounds) {
    environment.decide(policy);
    if (environment.respond()) environment.learn(policy);
  }
}

// Writes the arm of each of a request's decisions.
inline void select(Policy& policy, const Request& request, Span<Index> arms) {
  Answer answer{arms};
  policy.decide(request, answer);
}

}  // namespace linucb::detail
