// The round loop of every simulation and replay. An environment has
//
//   offer()          this round's arms or contexts
//   action()         where the policy writes its choice
//   respond()        what the policy may learn of that choice, if anything
//   record(steps)    told what it learned
#pragma once

#include <vector>

#include "linucb/replay.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

// One model earned a reward with the features x.
struct Feedback {
  Index model;
  VectorView x;
  double reward;
  const char* name;  // of x, in an error
};

inline Step learn(Policy& policy, const Feedback& feedback) {
  const Batch row{MatrixView::of_row(feedback.x), {&feedback.reward, 1}};
  return policy.learn(feedback.model, {row, feedback.name});
}
inline Span<const Step> learn(Policy& policy, const RowForEach& rows) { return policy.learn(rows); }

template <class Environment>
void play(Policy& policy, Environment& environment, Index rounds) {
  for (; rounds > 0; --rounds) {
    policy.select(environment.offer(), environment.action());
    if (const auto feedback = environment.respond()) environment.record(learn(policy, *feedback));
  }
}

// What linucb::replay returns, but for the policy, which is trained in place.
struct Replayed {
  double value, low, high;
  std::vector<Index> rows;
};
Replayed replay(Policy& policy, const Log& log, std::uint64_t seed);

}  // namespace linucb::detail
