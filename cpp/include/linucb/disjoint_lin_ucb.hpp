#pragma once

#include <vector>

#include "linucb/detail/per_arm_model.hpp"

namespace linucb {

// One LinUCB model for each arm. The deciding calls are in PerArmModel.
class DisjointLinUCB final : public detail::PerArmModel {
 public:
  DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings = {});

  std::vector<double> theta() const;  // K × d, row-major

  using PerArmModel::select;
  Index select(const VectorView& context, const Filter& filter = {});

  void update(Index arm, const VectorView& context, double reward, double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const VectorView& rewards,
              const VectorView& weights = {});

  void add_arm(const Label& label) { add_model(label); }
  void remove_arm(Index arm) { remove_model(arm); }

  // Takes the union of the arms, by label.
  void merge(const DisjointLinUCB& other);
  void forget(double keep);
  // Back to the state at construction, its arms and random stream included.
  void reset();

  State state() const;
  void restore(const State& state);
};

}  // namespace linucb
