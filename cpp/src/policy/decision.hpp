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
        ranking(decisions.request.k, decisions.arms(), decisions.filters.of(row),
                exploration.has_random_ties ? &random : nullptr, decisions.filters.offsets(row)),
        exploration_(exploration),
        decisions_(decisions),
        results_(results),
        row_(row),
        start_(numbers),
        out_(results.arms + row * results.places) {
    if (exploration.has_random_ties && results.chances.out != nullptr) ranking.note_ties();
  }

  // Writes the arms and their chances, and returns how many places the decision has. For Thompson
  // sampling's chances, search(random, ranking) must fill another ranking by a new draw.
  template <class Search>
  Index finish(const Search& search) {
    const Span<const Ranking::Entry> best = ranking.finish();
    for (Index i = 0; i < best.size; ++i) out_[i] = best[i].arm;
    if (exploration_.epsilon > 0) explore(best);
    if (results_.chances.out != nullptr) report(best, search);
    return best.size == decisions_.request.k ? best.size : come_up_short(best.size);
  }

  Random random;  // for the search's draws
  Ranking ranking;

 private:
  // Fills each place in turn: with chance ε uniformly from the arms left, else with the best left.
  void explore(Span<const Ranking::Entry> best) const;
  // Pads a slate of fewer than k arms if the request says how. Else it leaves the slate short,
  // unless the others of its batch may be longer, which is an error.
  Index come_up_short(Index found) const;

  // Thompson sampling's first draw is the decision's own. The draws are exchangeable, so given
  // their orders, its slate is a sample from exactly those.
  template <class Search>
  [[gnu::noinline]] void report(Span<const Ranking::Entry> best, const Search& search) {
    Chances own = results_.chances;
    own.out += row_ * results_.places * own.width;
    std::fill_n(own.out, results_.places * own.width, 0.0);
    if (best.size == 0) return;
    Propensities propensities(own, ranking.allowed(), {out_, best.size}, exploration_.epsilon);
    propensities.count(best, ranking.tied());
    Random more = start_.branch(start_.position);
    const Index draws = exploration_.method == Method::thompson ? decisions_.request.draws : 1;
    const Filter filter = decisions_.filters.of(row_);
    for (Index draw = 1; draw < draws; ++draw) {
      poll(choice_overhead + static_cast<double>(decisions_.offered()));
      Ranking again(best.size, decisions_.arms(), filter, nullptr,
                    decisions_.filters.offsets(row_));
      search(more, again);
      propensities.count(again.finish(), nullptr);
    }
    propensities.finish();
  }

  const Exploration exploration_;
  const Decisions& decisions_;
  const Results& results_;
  const Index row_;
  const Random start_;
  Index* const out_;
};

}  // namespace linucb::detail
