#pragma once

#include <vector>

#include "linucb/detail/facade.hpp"

namespace linucb {

// LinUCB for reward = ⟨s, θ₀⟩ + ⟨x, θₐ⟩ + noise, with a part that all arms share and a part for
// each arm a (Li et al., 2010). It takes the settings `alpha`, `ridge`, `ties`, `seed`, `discount`
// and `epsilon`. It inherits its deciding calls from PerArmFacade, in detail/facade.hpp. Give them
// the features s by `Contexts::with_shared`.
class HybridLinUCB final : public detail::PerArmFacade {
 public:
  HybridLinUCB(Index dim, Index shared_dim, const Labels& arms, const Settings& settings = {});

  using PerArmFacade::radius;
  using PerArmFacade::set_alpha;
  using PerArmFacade::ucb;

  Index shared_dim() const;
  std::vector<double> shared_theta() const;  // the estimate of θ₀

  // Learns one row, or a batch with an arm for each row. `shared` has the features s of the arm
  // that was played. Without `weights`, each row has the weight 1.
  void update(Index arm, const VectorView& context, const VectorView& shared, double reward,
              double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const MatrixView& shared,
              const VectorView& rewards, const VectorView& weights = {});
  // Adds another policy's observations, as DisjointLinUCB::merge does.
  void merge(const HybridLinUCB& other, bool add_arms = true);
};

}  // namespace linucb
