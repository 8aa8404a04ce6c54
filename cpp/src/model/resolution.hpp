// Whether float64 can tell what a row teaches.
//
// An update moves the model by a = Wx, which is computed with an error of about u·|W||x|, for the
// unit roundoff u. If huge features are collinear, the terms cancel and the error can match a. The
// model would learn it, and its predictions would be off for good by about (error/‖a‖)² times the
// noise. Such a row is refused.
#pragma once

#include "model/estimator.hpp"

namespace linucb::detail {

struct Resolution {
  double taught = 0;  // ‖Wx‖²
  double terms = 0;   // ‖|W||x|‖²

  // Whether a model that learns rows with these totals must check them. Otherwise none can fail,
  // since terms ≤ d‖x‖²/λ and taught ≥ ‖x‖²/‖V‖₂.
  static bool is_in_doubt(const Totals& own, const Totals& more, const Prior& prior) {
    const double largest = own.features + more.features;
    return 4 * static_cast<double>(prior.dim()) * largest > limit::max_cancellation * prior.ridge();
  }

  // Adds a row x that was computed from terms as large as `sizes`.
  Resolution& add(const Estimator& model, const VectorView& x, const VectorView& sizes);
  Resolution& add(const Estimator& model, const VectorView& x) { return add(model, x, x); }
  // Throws if the error is too large.
  void require() const;
};

}  // namespace linucb::detail
