#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/kernels.hpp"
#include "linucb/settings.hpp"
#include "linucb/view.hpp"
#include "model/fit.hpp"

namespace linucb::detail {

using RowSink = std::function<void(const VectorView& x, double y, double weight)>;

// What a model believes before any data: θ̂ = μ and V = P = L₀L₀ᵀ, by default 0 and λI. The
// models of a bank share one, but for the members of a vector that have tuned their own.
class Prior {
 public:
  // P is `ridge` times the identity, unless `given` has a precision. This checks the arrays, in
  // O(d³) if P is not diagonal.
  Prior(Index dim, std::optional<double> ridge, PriorSettings given = {});
  // This takes O(d), as its memory does.
  explicit Prior(Fit fitted);

  Index dim() const { return dim_; }
  const PriorSettings& given() const { return given_; }
  const std::optional<Fit>& fit() const { return fit_; }
  bool is_centred() const { return fit_ && fit_->intercept != Fit::none; }
  bool is_diagonal() const { return lower_.empty() && !is_centred(); }
  const std::vector<double>& mean() const { return mean_; }
  std::vector<double> precision() const;  // P, d × d
  // The least and the largest eigenvalue of P. For a centred one, the second is only a bound.
  double ridge() const { return ridge_; }
  double max_eigenvalue() const { return max_eigenvalue_; }
  // V ⪰ P at all times, so no unit vector is wider than this.
  double max_width() const { return max_width_; }

  // A theta_bound that rises has doubled k times, and is 2ᵏ. It then has the share 1/(k(k + 1)) of
  // δ, which adds the surcharge to 2 log(1/δ).
  int doublings() const { return doublings_; }
  double rise() const { return rise_; }
  double surcharge() const { return surcharge_; }
  static double surcharge_for(int k);
  void set_doublings(int k);

  // Writes θ̂ and W into a model of zeros.
  void write(double* model) const;
  // d rows, (A | Aμ) with AᵀA = P, that add `share` times the prior. It allocates nothing.
  void rows(double share, const RowSink& sink) const;
  // For those rows A, these turn each of `count` vectors x into A⁻ᵀx, and back.
  void whiten(double* vectors, Index count) const;
  void colour(double* vectors, Index count) const;
  Whitening whitening() const;  // the same for the kernels, if the prior is fitted
  // log det V − log det P for a model.
  double log_det_ratio(const double* model, Index stride) const;
  bool equals(const Prior& other) const;  // in μ and P
  // Throws unless a model with the other prior can be merged into one with this.
  void require_same(const Prior& other) const;

 private:
  void take_diagonal();
  void take_matrix(const SharedArray& precision);
  void write_centred(double* model) const;
  bool is_ridge() const { return lower_.empty() && ridge_ == max_eigenvalue_; }

  Index dim_;
  PriorSettings given_;
  std::optional<Fit> fit_;
  std::vector<double> mean_;
  std::vector<double> diagonal_, roots_;  // of P, or of D if it is centred; and of L₀
  std::vector<double> lower_, inverse_;   // L₀ and L₀⁻¹, column-major; empty unless P was given so
  std::vector<double> scales_, offsets_;  // as in Whitening, unless P was given as a matrix
  double ridge_ = 0, max_eigenvalue_ = 0, max_width_ = 0;
  int doublings_ = 0;
  double rise_ = 1, surcharge_ = 0;
};

using SharedPrior = std::shared_ptr<const Prior>;

}  // namespace linucb::detail
