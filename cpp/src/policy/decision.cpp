#include "policy/decision.hpp"

namespace linucb::detail {
namespace {

constexpr Index max_unlisted_tries = 32;
// The chance that this many uniform tries among n arms all miss a given arm is below e⁻⁶⁴.
constexpr Index max_tries(Index n) { return max_unlisted_tries + 64 * n; }

}  // namespace

Index Decision::finish_short_slate(Index found) const {
  const Request& request = call_.request;
  if (request.is_padded()) {
    std::fill(out_ + found, out_ + request.k, request.fill.value_or(0));
    return request.k;
  }
  if (!call_.is_batch || !(call_.is_named || call_.filters.counts_vary())) return found;
  fail("row ", row_, " of the batch has ", found, " arms left to choose from, but needs ",
       request.k, "; give fill to pad it");
}

// A uniform arm is found by rejection: first among all n, which needs no list, and after some
// failures among the allowed ones.
void Decision::explore(Span<const Ranking::Entry> best) const {
  // The decision's draw is the key of a stream. Ties use that stream's first positions, one for
  // each arm, so ε's coins start far beyond them.
  Random coins{random.at(random.position), Random::remote};
  const Allowed& allowed = ranking.allowed();
  ArmNumbers placed(best.size);
  std::vector<Index> listed;
  const auto candidate = [&](Index tries) {
    if (tries < max_unlisted_tries) return coins.below(allowed.arms());
    if (listed.empty()) listed = allowed.list();
    return listed.empty() ? Index{0} : listed[coins.below(length(listed))];
  };
  const auto uniform_arm = [&](Index best_left) {
    for (Index tries = 0; tries < max_tries(allowed.arms()); ++tries) {
      const Index arm = candidate(tries);
      if (allowed(arm) && !placed.contains(arm)) return arm;
    }
    return best_left;  // only if another thread has cleared the mask
  };
  for (Index place = 0, next = 0; place < best.size; ++place) {
    while (placed.contains(best[next].arm)) ++next;
    out_[place] =
        coins.uniform() < call_.exploration.epsilon ? uniform_arm(best[next].arm) : best[next].arm;
    placed.insert(out_[place]);
  }
}

}  // namespace linucb::detail
