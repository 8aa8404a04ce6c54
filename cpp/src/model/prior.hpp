#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/kernels.hpp"
#include "linucb/settings.hpp"
#include "linucb/view.hpp"
#include "model/fit.hpp"

namespace linucb::detail {

// What a model believes before any data: θ̂ = μ and V = P = L₀L₀ᵀ, by default 0 and λI. The
// models of a bank share one, except that a member of a vector may have tuned its own.
class Prior {
 public:
  struct Row {
    double reward, weight;
  };

  // P is `ridge` times the identity, unless `given` has a precision. This checks the arrays, in
  // O(d³) if P is not diagonal.
  Prior(Index dim, std::optional<double> ridge, PriorSettings given = {});
  // The prior of a self-tuned model, in O(d) time and memory. See fitted_prior.cpp.
  explicit Prior(Fit fitted);

  Index dim() const { return dim_; }
  const PriorSettings& given() const { return given_; }
  const std::optional<Fit>& fit() const { return fit_; }
  // Whether the prior is fitted and has an intercept, so that P is a diagonal plus rank one.
  bool is_centred() const { return fit_ && fit_->intercept != Fit::none; }
  bool is_diagonal() const { return lower_.empty() && !is_centred(); }
  const std::vector<double>& mean() const { return mean_; }
  std::vector<double> precision() const;  // P, d × d
  // The least and the largest eigenvalue of P. If P is centred, the second is only an upper bound.
  double ridge() const { return ridge_; }
  double max_eigenvalue() const { return max_eigenvalue_; }
  // V ⪰ P at all times, so no unit vector is wider than this.
  double max_width() const { return max_width_; }

  // A theta_bound that rises has doubled k times, to a `rise` of 2ᵏ. That bound has the share
  // 1/(k(k + 1)) of δ, which adds a `surcharge` of 2 log(k(k + 1)) to 2 log(1/δ).
  int doublings() const { return doublings_; }
  double rise() const { return rise_; }
  double surcharge() const { return surcharge_; }
  static double surcharge_for(int k);
  void set_doublings(int k);

  // Writes θ̂ and W into a model of zeros.
  void write(double* model) const;
  // The prior says what d rows (x, y) of weight c would: Σcxxᵀ = P and Σcxy = Pμ. This writes the x
  // of row j, and returns its y and c.
  Row row(Index j, double* x) const;
  // With the rows √c·x in A, `whiten` turns each of `count` vectors v into A⁻ᵀv. In those
  // coordinates P is the identity. `colour` turns them back.
  void whiten(double* vectors, Index count) const;
  void colour(double* vectors, Index count) const;
  // `whiten` as the kernels take it. P must not have been given as a full matrix.
  Whitening whitening() const;
  // uᵀPu. P must not be centred.
  double quadratic_form(Span<const double> u) const;
  // log det V − log det P, for a model whose values lie `stride` apart.
  double log_det_ratio(const double* model, Index stride) const;
  // Whether two given priors have the same μ and P. It is false if either is fitted.
  bool equals(const Prior& other) const;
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
  std::vector<double> diagonal_;          // of P, less its rank-one part if it is centred
  std::vector<double> roots_;             // the diagonal of L₀
  std::vector<double> lower_, inverse_;   // L₀ and L₀⁻¹, column-major, if P was given in full
  std::vector<double> scales_, offsets_;  // those of the Whitening, for any other P
  double ridge_ = 0, max_eigenvalue_ = 0, max_width_ = 0;
  int doublings_ = 0;
  double rise_ = 1, surcharge_ = 0;
};

using SharedPrior = std::shared_ptr<const Prior>;

}  // namespace linucb::detail
