#pragma once

#include <functional>
#include <vector>

#include "linucb/settings.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

using RowSink = std::function<void(const VectorView& x, double y, double weight)>;

// What a model believes before any data: θ̂ = μ and V = P = L₀L₀ᵀ, by default 0 and λI. All the
// models of a bank share one.
class Prior {
 public:
  // P is `ridge` times the identity, unless `given` has a precision. This checks the arrays, in
  // O(d³) if P is not diagonal.
  Prior(Index dim, std::optional<double> ridge, PriorSettings given = {});

  Index dim() const { return dim_; }
  const PriorSettings& given() const { return given_; }
  bool is_diagonal() const { return lower_.empty(); }
  // The least and the largest eigenvalue of P.
  double ridge() const { return ridge_; }
  double max_eigenvalue() const { return max_eigenvalue_; }
  // V ⪰ P at all times, so no unit vector is wider than this.
  double max_width() const { return max_width_; }

  // Writes θ̂ and W into a model of zeros.
  void write(double* model) const;
  // d rows, (L₀ᵀ | L₀ᵀμ), that add `share` times the prior. It allocates nothing.
  void rows(double share, const RowSink& sink) const;
  // log det V − log det P for a model.
  double log_det_ratio(const double* model, Index stride) const;
  // Throws unless a model with the other prior can be merged into one with this.
  void require_same(const Prior& other) const;

 private:
  void take_diagonal();
  void take_matrix(const SharedArray& precision);
  bool is_ridge() const { return lower_.empty() && ridge_ == max_eigenvalue_; }

  Index dim_;
  PriorSettings given_;
  std::vector<double> mean_;
  std::vector<double> diagonal_, roots_;  // of P, and of L₀
  std::vector<double> lower_, inverse_;   // L₀ and L₀⁻¹, column-major; empty if P is diagonal
  double ridge_ = 0, max_eigenvalue_ = 0, max_width_ = 0;
};

}  // namespace linucb::detail
