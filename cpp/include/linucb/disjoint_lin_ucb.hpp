#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// One LinUCB model for each arm. The deciding calls are in PerArmFacade.
class DisjointLinUCB final : public detail::PerArmFacade {
 public:
  DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings = {},
                 const PriorSettings& prior = {});

  using PerArmFacade::select;
  Index select(const VectorView& context, const Filter& filter = {});

  void update(Index arm, const VectorView& context, double reward, double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const VectorView& rewards,
              const VectorView& weights = {});
  // Takes the union of the arms, by label, or without `add_arms` skips those that this policy
  // lacks.
  void merge(const DisjointLinUCB& other, bool add_arms = true);
};

}  // namespace linucb
