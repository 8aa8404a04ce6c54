#pragma once

#include "policy/decisions.hpp"
#include "policy/exploration.hpp"
#include "policy/propensities.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Where the decisions of a request write: `places` arms for each, and their chances.
struct Results {
  Index* arms;
  Index places;
  Chances chances;
};

// One decision of a request, for any policy. A search fills its ranking, and `finish` turns that
// into a choice.
class Decision {
 public:
  // `numbers` are those that Exploration::numbers_for gives.
  Decision(const Exploration& exploration, const Decisions& decisions, const Results& results,
           Index row, const Random& numbers)
      : random(numbers),
        ranking(decisions.request.k, decisions.arms(), decisions.filter(row),
                exploration.settings.ties == Ties::random ? &random : nullptr),
        exploration_(exploration),
        decisions_(decisions),
        row_(row),
        start_(numbers),
        out_(results.arms + row * results.places),
        chances_(results.chances.of_row(row, decisions.arms())) {
    if (!ranking.ties_by_position() && chances_.out != nullptr) ranking.note_ties();
  }

  // Writes the arms and their chances, and returns how many arms there are. For Thompson sampling's
  // chances, search(random, ranking) must fill another ranking by a new draw.
  template <class Search>
  Index finish(const Search& search) {
    const Span<const Ranking::Entry> best = ranking.finish();
    if (best.size == 0) return 0;
    for (Index i = 0; i < best.size; ++i) out_[i] = best[i].arm;
    if (exploration_.settings.epsilon) explore(best);
    if (chances_.out != nullptr) report(search);
    return best.size;
  }
  // If it found fewer than the k arms that were asked for, this pads them if the request says how,
  // and else throws. It returns k.
  Index fill_or_require(Index found) const;

  Random random;  // for the search's draws
  Ranking ranking;

 private:
  // Fills each place in turn: with chance ε uniformly from the arms left, else with the best left.
  void explore(Span<const Ranking::Entry> best) const;

  // Thompson sampling's first draw is the decision's own. The draws are exchangeable, so given
  // their shares, its winner is a sample from exactly those.
  template <class Search>
  [[gnu::noinline]] void report(const Search& search) {
    Propensities propensities(chances_, ranking.allowed(), out_[0]);
    for (const Index arm : ranking.leaders()) propensities.vote(arm);
    Random more = start_.branch(start_.position);
    for (Index draw = 1; exploration_.method == Method::thompson && draw < chances_.draws; ++draw) {
      poll(choice_overhead + static_cast<double>(decisions_.arms()));
      Ranking again(1, decisions_.arms(), decisions_.filter(row_), nullptr);
      search(more, again);
      for (const Ranking::Entry& winner : again.finish()) propensities.vote(winner.arm);
    }
    propensities.finish(exploration_.settings.epsilon.value_or(0));
  }

  const Exploration exploration_;
  const Decisions& decisions_;
  const Index row_;
  const Random start_;
  Index* const out_;
  const Chances chances_;
};

}  // namespace linucb::detail
