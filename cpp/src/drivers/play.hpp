// The round loop of every simulation and replay. An environment has
//
//   offer()     this round's arms or contexts
//   action()    where the policy writes its choice, or each member's
//   respond()   plays that, and returns whether there is anything to learn
//   teach(p)    passes it to the policy, and takes note of what it learned
#pragma once

#include "policy/policy.hpp"

namespace linucb::detail {

template <class Environment>
void play(Policy& policy, Environment&& environment, Index rounds) {
  for (; rounds > 0; --rounds) {
    policy.select(environment.offer(), environment.action());
    if (environment.respond()) environment.teach(policy);
  }
}

}  // namespace linucb::detail
