#pragma once

#include <optional>
#include <vector>

#include "model/estimator.hpp"

namespace linucb::detail {

// A few arms as interleaved models read them: column-major doubles, padded with copies of the last.
struct PackedArms {
  MatrixView matrix;

  // The doubles that `pack` needs.
  static Index room(const MatrixView& arms);
  // Nothing if some arm is not finite, or so long that a score could overflow.
  static std::optional<PackedArms> pack(const MatrixView& arms, double* space);
};

// A checked observation for each model. Model i learns reward i, with row picks[i] of the features
// and of `totals`, or row i if there are no picks.
struct RowForEach {
  Batch batch;
  const Totals* totals;
  const Index* picks = nullptr;

  Index row(Index model) const { return picks != nullptr ? picks[model] : model; }
};

// Small models in groups, with one model in each vector lane. Each makes, to the bit, the choices
// and the updates of an Estimator.
class InterleavedModels {
 public:
  explicit InterleavedModels(const std::vector<Estimator>& models);

  static Index lanes() { return kernels().lanes; }

  // Model i, laid out as an Estimator's but for the stride.
  VectorView model(Index i) const {
    return {&values_[i / lanes_ * group_size_ + i % lanes_], model_size(dim_), lanes_};
  }
  const Totals& totals(Index i) const { return totals_[i]; }

  // For each model, the first arm with the highest upper bound.
  void select(const PackedArms& arms, Span<const double> radii, Index* out) const;
  // Every weight is 1. It returns each model's step.
  Span<const Step> learn(const RowForEach& rows);

 private:
  Index dim_, size_, lanes_, group_size_, groups_;
  Buffer<double> values_;
  std::vector<Totals> totals_;
  std::vector<Step> steps_;
};

}  // namespace linucb::detail
