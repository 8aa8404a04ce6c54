#pragma once

#include <vector>

#include "linucb/detail/facade.hpp"

namespace linucb {

// reward = ⟨s, θ₀⟩ + ⟨x, θₐ⟩ + noise: a shared part and a part for each arm (Li et al., 2010).
// It takes the settings `alpha`, `ridge`, `ties`, `seed`, `discount` and `epsilon`. The deciding
// calls are in PerArmFacade, and need `Contexts::with_shared`.
class HybridLinUCB final : public detail::PerArmFacade {
 public:
  HybridLinUCB(Index dim, Index shared_dim, const Labels& arms, const Settings& settings = {});

  using PerArmFacade::radius;
  using PerArmFacade::set_alpha;
  using PerArmFacade::ucb;

  Index shared_dim() const;
  std::vector<double> shared_theta() const;

  void update(Index arm, const VectorView& context, const VectorView& shared, double reward,
              double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const MatrixView& shared,
              const VectorView& rewards, const VectorView& weights = {});
  // Takes the union of the arms, by label, or without `add_arms` skips those that this policy
  // lacks.
  void merge(const HybridLinUCB& other, bool add_arms = true);
};

}  // namespace linucb
