#pragma once

#include "search/allowed.hpp"

namespace linucb::detail {

// Where decisions write the chance of their choice or, if `of_all`, the chance of each arm.
struct Chances {
  double* out = nullptr;  // null if none is wanted
  Index draws = 1;        // of Thompson sampling, whose chances are the shares of that many
  bool of_all = false;

  // For one of several decisions among n arms.
  Chances of_row(Index row, Index n) const {
    return {out != nullptr ? out + row * (of_all ? n : 1) : nullptr, draws, of_all};
  }
};

// The chances of one decision. Without ε each vote would be chosen equally often: a vote is an arm
// that ties for the best score, or the winner of a draw. So, with m arms allowed,
//
//   chance = (1 − ε)·(its share of the votes) + ε/m.
class Propensities {
 public:
  Propensities(const Chances& chances, const Allowed& allowed, Index chosen);

  void vote(Index arm) {
    ++votes_;
    if (chances_.of_all || arm == chosen_) chances_.out[chances_.of_all ? arm : 0] += 1;
  }
  // Turns the counts into chances.
  void finish(double epsilon);

 private:
  const Chances& chances_;
  const Allowed& allowed_;
  Index chosen_;
  double votes_ = 0;
};

}  // namespace linucb::detail
