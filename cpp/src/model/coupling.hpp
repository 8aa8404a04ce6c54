// The hybrid model's joint ridge regression, by blocks. Arm a's own estimator regresses y on x
// alone, giving φₐ, and Bₐ is the same regression of the shared features s on x. The shared
// estimator sees what is left over. With s̃ = s − Bₐᵀx,
//
//   mean = ⟨x, φₐ⟩ + ⟨s̃, θ₀⟩        width² = ‖Wₐx‖² + ‖W₀s̃‖²        θₐ = φₐ − Bₐθ₀.
#pragma once

#include <vector>

#include "model/estimator.hpp"

namespace linucb::detail {

// The shared estimator and each Bₐ. As with an Estimator, a change that throws may be half done.
struct Coupling {
  Index dim;  // of x
  Estimator shared;
  std::vector<Buffer<double>> regressions{};  // each Bₐᵀ: shared_dim × d, row-major

  // out = s − Bₐᵀx.
  void residual(Index arm, const VectorView& x, const VectorView& s, double* out) const;
  // Turns φₐ into θₐ.
  void correct(Index arm, double* theta) const;

  // Throws if rounding would swamp what a row teaches. The totals must count it already.
  void require_resolved(Index arm, const Estimator& own, const VectorView& x,
                        const VectorView& s) const;

  // These change the arm's own estimator too. `rotate` leaves the totals.
  void rotate(Index arm, Estimator& own, const VectorView& x, const VectorView& s, double y,
              double weight);
  void merge(Index arm, Estimator& own, const Coupling& other, Index their_arm,
             const Estimator& theirs);
  void forget(double keep, Span<Estimator> arms);

 private:
  // out = Bₐᵀx.
  void predict(Index arm, const VectorView& x, double* out) const;
  void add_prior(Index arm, Estimator& own, double share);
};

}  // namespace linucb::detail
