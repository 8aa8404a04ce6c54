#include "policy/propensities.hpp"

#include <algorithm>

namespace linucb::detail {

Propensities::Propensities(const Chances& chances, const Allowed& allowed, Index chosen)
    : chances_(chances), allowed_(allowed), chosen_(chosen) {
  std::fill_n(chances.out, chances.of_all ? allowed.arms() : 1, 0.0);
}

void Propensities::finish(double epsilon) {
  const Index arms = epsilon > 0 ? std::max<Index>(1, allowed_.count()) : 1;
  const double uniform = epsilon / static_cast<double>(arms);
  const Span<double> out(chances_.out, chances_.of_all ? allowed_.arms() : 1);
  for (double& chance : out) chance = (1 - epsilon) * (chance / votes_) + uniform;
  if (!chances_.of_all || epsilon == 0 || allowed_.all()) return;
  for (Index arm = 0; arm < out.size; ++arm) {
    if (!allowed_(arm)) out[arm] = 0;
  }
}

}  // namespace linucb::detail
