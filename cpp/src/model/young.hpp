// A member of a vector starts young: it holds its t rows in place of W, and works out the rest when
// it is read. With the prior's W₀ and μ, and the rows √c·x in X,
//
//   CCᵀ = I + XP⁻¹Xᵀ      G = C⁻¹XP⁻¹      V⁻¹ = W₀ᵀW₀ − GᵀG      θ̂ = μ + GᵀC⁻¹√c(y − ⟨x, μ⟩).
//
// The subtraction inflates rounding errors by up to Σc‖x‖²/λ. So a model matures once that is
// large, or once it has too many rows. It then learns them by rotations, so the mature model
// inherits none of those errors.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

class Estimator;

// A row that a young model holds. Its features never change, so copies of the model share them.
struct KeptRow {
  std::shared_ptr<double[]> x;
  double reward, weight;

  static std::shared_ptr<double[]> room(Index d) {
    return std::shared_ptr<double[]>(new double[d]);
  }
};
using History = std::vector<KeptRow>;

// Narrower models are never young, since they are small anyway.
constexpr Index min_young_dim = 32;
// With more rows, reading W takes less time than working out G.
constexpr Index max_young_rows(Index d) { return std::min<Index>(d / 4, 128); }

// The θ̂ and G of a young model, worked out for one call. That takes O(t²d), and O(td²) if P is a
// full matrix.
class YoungModel {
 public:
  // `blank` is a mature model with no rows, which lends its W₀ if it has the same prior. A fitted
  // prior gives its Whitening, and its W₀ is written out only if the caller `needs_factor`.
  YoungModel(const Estimator& blank, const Estimator& young, bool needs_factor = false);

  const Factors& factors() const { return factors_; }
  double log_det_ratio() const { return log_det_ratio_; }

 private:
  bool writes_prior_;
  Scratch<> own_prior_;  // μ and W₀, laid out as a model, if `blank` does not lend them
  Scratch<> theta_;
  Scratch<> gains_;  // Gᵀ, and in one more panel the innovations C⁻¹√c(y − ⟨x, μ⟩)
  Factors factors_;
  double log_det_ratio_ = 0;
};

// out = V⁻¹x, for a model in either form. Both vectors have the padded dimension, and x ends in
// zeros.
void apply_covariance(const Factors& model, Index d, const double* x, double* out);

}  // namespace linucb::detail
