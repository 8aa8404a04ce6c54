#pragma once

#include "policy/request.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Where decisions write their chances: for each place, those of `width` arms.
struct Chances {
  double* out = nullptr;  // null if none is wanted
  Index width = 1;
  Wanted wanted = Wanted::arm;
};

// The chance that an arm stands in a place of one decision's slate.
//
// Given an order of the arms, that chance follows from the arm's rank and ε alone. The order is
// random in two ways: arms that tie share their ranks evenly, and Thompson sampling has an order
// for each draw. docs/mathematics.md derives the table of ranks and places.
class Propensities {
 public:
  // `chances.out` must hold zeros, the slate have at least one arm, and `allowed` cover all arms.
  Propensities(const Chances& chances, const Allowed& allowed, Span<const Index> slate,
               double epsilon);

  // Counts one order of the arms. `best` are its first arms, and `tied` lists any further arms that
  // tie with the last of those. `tied` is null if ties go by position.
  void count(Span<const Ranking::Entry> best, const std::vector<Index>* tied);
  // Turns the counts into chances.
  void finish();

 private:
  void fill_table(double epsilon);
  // Where the chance of this arm in this place is written, or null if it is not wanted.
  double* cell(Index place, Index arm) const;

  const Chances& chances_;
  const Allowed& allowed_;
  const Span<const Index> slate_;
  const Index k_ = slate_.size;
  const bool explores_;  // whether ε > 0
  // An arm whose rank is beyond a place gets there by ε alone, with the chance tails_[place]. One
  // of rank r ≤ place has excess_[place·k + r] more.
  Scratch<> tails_, excess_;
  double orders_ = 0;
};

}  // namespace linucb::detail
