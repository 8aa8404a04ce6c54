#pragma once

#include <vector>

#include "linucb/detail/per_arm_model.hpp"

namespace linucb {

// reward = ⟨s, θ₀⟩ + ⟨x, θₐ⟩ + noise: a shared part and a part for each arm (Li et al., 2010).
// It takes the settings `alpha`, `ridge`, `ties` and `seed`. The deciding calls are in PerArmModel,
// and need `Contexts::with_shared`.
class HybridLinUCB final : public detail::PerArmModel {
 public:
  HybridLinUCB(Index dim, Index shared_dim, const Labels& arms, const Settings& settings = {});

  Index shared_dim() const { return shared_dim_; }
  std::vector<double> theta() const;  // K × d, row-major
  std::vector<double> shared_theta() const;

  void update(Index arm, const VectorView& context, const VectorView& shared, double reward,
              double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const MatrixView& shared,
              const VectorView& rewards, const VectorView& weights = {});

  void add_arm(const Label& label);
  // What the arm's rows taught the shared part stays.
  void remove_arm(Index arm);

  // Takes the union of the arms, by label.
  void merge(const HybridLinUCB& other);
  void forget(double keep);
  // Back to the state at construction, its arms and random stream included.
  void reset();

  State state() const;
  void restore(const State& state);

 private:
  void score(const Contexts& contexts, Index first, Index count,
             const detail::Scores& out) const override;
  void explain(Index arm, const VectorView& x, double* out) const;
  void residual(Index arm, const VectorView& x, const VectorView& shared, double* out) const;
  void rotate(Index arm, const VectorView& x, const VectorView& shared, double y, double weight);
  void add_prior(Index arm, double share);
  void uncouple();
  detail::Totals check_shared(const MatrixView& shared, const detail::Batch& batch) const;

  detail::Estimator shared_;
  std::vector<std::vector<double>> couplings_;  // Bᵀ for each arm: shared_dim × d, row-major
};

}  // namespace linucb
