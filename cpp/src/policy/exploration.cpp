#include "policy/exploration.hpp"

namespace linucb::detail {
namespace {

constexpr Index max_unlisted_tries = 32;
// So many tries miss one arm of n with a chance below e⁻⁶⁴.
constexpr Index max_tries(Index n) { return max_unlisted_tries + 64 * n; }

}  // namespace

// A uniform arm is found by rejection: first among all n, which needs no list, and after some
// failures among the allowed ones.
void Exploration::explore(Random coins, const Allowed& allowed, Span<const Ranking::Entry> best,
                          Index* out) const {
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
    out[place] = coins.uniform() < *settings.epsilon ? uniform_arm(best[next].arm) : best[next].arm;
    placed.insert(out[place]);
  }
}

}  // namespace linucb::detail
