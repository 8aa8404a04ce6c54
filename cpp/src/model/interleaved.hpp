#pragma once

#include <optional>
#include <vector>

#include "model/estimator.hpp"

namespace linucb::detail {

// A few narrow arms, copied to column-major doubles for the kernels that take small decisions.
// Copies of the last arm pad each column to a multiple of `panel`.
struct PackedArms {
  MatrixView matrix;

  // Whether the arms are so few, and so narrow, that packing them pays.
  static bool suits(const MatrixView& arms) {
    return arms.cols <= max_interleaved_dim && arms.rows > 0 && arms.rows <= block_rows &&
           !arms.is_sparse();
  }
  // The doubles that `pack` needs.
  static Index room(const MatrixView& arms) { return padded(arms.rows) * arms.cols; }
  // Packs the arms into `space`. It returns nothing if some arm is not finite, or so long that a
  // score could overflow.
  static std::optional<PackedArms> pack(const MatrixView& arms, double* space);
};

// Small models in groups, with one model in each vector lane. Each makes, to the bit, the choices
// and the updates of an Estimator. None is self-tuned.
class InterleavedModels {
 public:
  explicit InterleavedModels(const std::vector<Estimator>& models);

  static Index lanes() { return kernels().lanes; }
  // Whether this many models fill enough lanes to be faster together.
  static bool fills_lanes(Index models) { return 2 * models >= lanes(); }

  Index size() const { return size_; }
  // Model i, laid out as an Estimator's but for the stride.
  VectorView model(Index i) const { return {&values_[start(i)], model_size(dim_), lanes_}; }
  const Totals& totals(Index i) const { return totals_[i]; }
  const SharedPrior& prior(Index i) const { return priors_[i]; }
  void set(Index i, const Estimator& model) noexcept;

  // For each model, the first arm with the highest upper bound. With `normals`, a row-major ξ for
  // each, it is the first with the highest mean under θ̂ + radius·Wᵀξ.
  void select(const PackedArms& arms, Span<const double> radii, const double* normals,
              Index* out) const;
  void learn(const Batch& batch, const CheckedRows& each);

 private:
  Index start(Index i) const { return i / lanes_ * group_size_ + i % lanes_; }

  Index dim_, size_, lanes_, group_size_, groups_;
  Buffer<double> values_;
  std::vector<Totals> totals_;
  std::vector<SharedPrior> priors_;
};

}  // namespace linucb::detail
