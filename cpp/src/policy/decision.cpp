#include "policy/decision.hpp"

namespace linucb::detail {
namespace {

constexpr Index max_unlisted_tries = 32;
// So many tries miss one arm of n with a chance below e⁻⁶⁴.
constexpr Index max_tries(Index n) { return max_unlisted_tries + 64 * n; }

}  // namespace

Index Decision::come_up_short(Index found) const {
  const Request& request = decisions_.request;
  if (request.is_padded()) {
    std::fill(out_ + found, out_ + request.k, request.fill.value_or(0));
    return request.k;
  }
  if (!decisions_.needs_k()) return found;
  fail("row ", row_, " of the batch has ", found, " arms left to choose from, but needs ",
       request.k, "; give fill to pad it");
}

// A uniform arm is found by rejection: first among all n, which needs no list, and after some
// failures among the allowed ones.
void Decision::explore(Span<const Ranking::Entry> best) const {
  // One draw is the key of a branch, which breaks the ties and, far beyond those, has ε's coins.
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
        coins.uniform() < exploration_.epsilon ? uniform_arm(best[next].arm) : best[next].arm;
    placed.insert(out_[place]);
  }
}

}  // namespace linucb::detail
