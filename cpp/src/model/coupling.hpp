// The hybrid model's joint ridge regression, by blocks. Arm a's own estimator regresses y on x
// alone, giving φₐ, and Bₐ is the same regression of the shared features s on x. The shared
// estimator sees what is left over. With s̃ = s − Bₐᵀx,
//
//   mean = ⟨x, φₐ⟩ + ⟨s̃, θ₀⟩        width² = ‖Wₐx‖² + ‖W₀s̃‖²        θₐ = φₐ − Bₐθ₀.
#pragma once

#include <vector>

#include "model/estimator.hpp"

namespace linucb::detail {

struct CoupledEvidence;

// The shared estimator and each Bₐ. As with an Estimator, a change that throws may be half done.
struct Coupling {
  Index dim;  // of x
  Estimator shared;
  std::vector<Buffer<double>> regressions{};  // each Bₐᵀ: shared_dim × d, row-major
  Buffer<double> blank_regression{};  // that of an arm with no rows: 0, unless the prior is centred
  double unexplained = 0;  // Σc(y − ⟨s, μ⟩)² of the rows that the shared estimator has been given

  // out = s − Bₐᵀx.
  void residual(Index arm, const VectorView& x, const VectorView& s, double* out) const;
  // Turns φₐ into θₐ.
  void correct(Index arm, double* theta) const;

  // Gives Bₐ the value of an arm with no rows.
  void clear(Index arm) noexcept;

  // These change the arm's own estimator too.

  // Learns a row that the totals count already. It throws if the row fails its Resolution.
  void resolve_and_rotate(Index arm, Estimator& own, const VectorView& x, const VectorView& s,
                          double y, double weight);
  void merge(Index arm, Estimator& own, const Coupling& other, Index their_arm,
             const Estimator& theirs);
  void forget(double keep, Span<Estimator> arms);

  // Another prior, in coupling_refit.cpp.

  CoupledEvidence evidence(Span<const Estimator> arms) const;
  void rebuild(Span<Estimator> arms, const CoupledEvidence& rows, const SharedPrior& own,
               const SharedPrior& of_shared);
  // Sets `blank_regression`, for arms with this prior.
  void centre_on(const Prior& own);

 private:
  // out = Bₐᵀx.
  void predict(Index arm, const VectorView& x, double* out) const;
  void rotate(Index arm, Estimator& own, const VectorView& x, const VectorView& s, double y,
              double weight);
  void add_prior(Index arm, Estimator& own, double share);
};

}  // namespace linucb::detail
