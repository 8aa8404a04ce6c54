#pragma once

#include "policy/checked_request.hpp"
#include "policy/exploration.hpp"
#include "policy/propensities.hpp"
#include "policy/streams.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// What the decisions of one call of Policy::decide share.
struct DecideCall : CheckedRequest {
  DecideCall(const Request& given, const Shape& shape, const Vacancies& vacancies,
             const Exploration& how, const Streams& all_streams)
      : CheckedRequest(given, shape, vacancies), exploration(how), streams(all_streams) {}

  const Exploration exploration;
  const Streams& streams;
  Index* chosen = nullptr;  // receives places() arms for each decision
  Chances chances;
};

// One decision of a call, for any policy. A search fills its ranking, and `finish` turns that into
// a choice.
class Decision {
 public:
  // `turn` is how many decisions of the call come before this one on the same random stream.
  Decision(const DecideCall& call, Index row, Index turn)
      : random(call.exploration.numbers_for(call.streams[call.member(row)], turn)),
        ranking(call.request.k, call.arms, call.filters.of(row),
                call.exploration.has_random_ties ? &random : nullptr, call.filters.offsets(row)),
        call_(call),
        row_(row),
        out_(call.chosen + row * call.places()) {
    if (call.exploration.has_random_ties && call.chances.out != nullptr) ranking.note_ties();
  }

  // Writes the arms and their chances, and returns how many places the decision has. For Thompson
  // sampling's chances, search(random, ranking) must fill another ranking by a new draw.
  template <class Search>
  Index finish(const Search& search) {
    const Span<const Ranking::Entry> best = ranking.finish();
    for (Index i = 0; i < best.size; ++i) out_[i] = best[i].arm;
    if (call_.exploration.epsilon > 0) explore(best);
    if (call_.chances.out != nullptr) write_chances(best, search);
    return best.size == call_.request.k ? best.size : finish_short_slate(best.size);
  }

  Random random;  // for the search's draws
  Ranking ranking;

 private:
  // Fills each place in turn: with chance ε uniformly from the arms left, else with the best left.
  void explore(Span<const Ranking::Entry> best) const;
  // Pads a slate of fewer than k arms, if the request says how, and returns its length. A short
  // slate is an error if the others of its batch may be longer.
  Index finish_short_slate(Index found) const;

  // For Thompson sampling, the decision's own draw is the first of those that are counted. The
  // draws are exchangeable, so the slate is a sample from exactly the chances that are reported.
  template <class Search>
  [[gnu::noinline]] void write_chances(Span<const Ranking::Entry> best, const Search& search) {
    Chances own = call_.chances;
    own.out += row_ * call_.places() * own.width;
    std::fill_n(own.out, call_.places() * own.width, 0.0);
    if (best.size == 0) return;
    Propensities propensities(own, ranking.allowed(), {out_, best.size}, call_.exploration.epsilon);
    propensities.count(best, ranking.tied());
    Random more = start_.branch(start_.position);
    const Index draws = call_.exploration.method == Method::thompson ? call_.request.draws : 1;
    const Filter filter = call_.filters.of(row_);
    for (Index draw = 1; draw < draws; ++draw) {
      poll(choice_overhead + static_cast<double>(call_.offered()));
      Ranking again(best.size, call_.arms, filter, nullptr, call_.filters.offsets(row_));
      search(more, again);
      propensities.count(again.finish(), nullptr);
    }
    propensities.finish();
  }

  const DecideCall& call_;
  const Index row_;
  const Random start_ = random;
  Index* const out_;
};

}  // namespace linucb::detail
