// The hybrid model's joint ridge regression, by blocks. Arm a's own estimator regresses y on x
// alone, giving φₐ, and Bₐ is the same regression of the shared features s on x. The shared
// estimator sees what is left over. With s̃ = s − Bₐᵀx,
//
//   mean = ⟨x, φₐ⟩ + ⟨s̃, θ₀⟩        width² = ‖Wₐx‖² + ‖W₀s̃‖²        θₐ = φₐ − Bₐθ₀.
#pragma once

#include <vector>

#include "model/estimator.hpp"

namespace linucb::detail {

struct CoupledRows;

// The shared estimator and each Bₐ. As with an Estimator, a change that throws may be half done.
struct Coupling {
  Index dim;  // of x
  Estimator shared;
  std::vector<Buffer<double>> regressions{};  // each Bₐᵀ: shared_dim × d, row-major
  Buffer<double> blank_regression{};  // Bₐᵀ of an arm with no rows: 0, unless its prior is centred
  double unexplained = 0;  // Σc(y − ⟨s, μ⟩)² of the rows that the shared estimator has been given

  // out = s − Bₐᵀx.
  void residual(Index arm, const VectorView& x, const VectorView& s, double* out) const;
  // Turns φₐ into θₐ.
  void correct(Index arm, double* theta) const;
  // Throws if no hybrid model whose arms have this prior could have saved what this one has loaded.
  void require_loaded(const Prior& own) const;

  // Gives Bₐ the value of an arm with no rows.
  void clear(Index arm) noexcept;
  // Sets `blank_regression`, for arms with this prior.
  void centre_on(const Prior& own);

  // The changes below are those of an Estimator. They change the arms' own estimators too.

  // Learns row i of a batch, whose shared features are row i of `s`.
  void learn(Index arm, Estimator& own, const Batch& batch, const MatrixView& s, Index i,
             const VectorView& shares);
  void merge(Index arm, Estimator& own, const Coupling& other, Index their_arm,
             const Estimator& theirs);
  void forget(double keep, Span<Estimator> arms);
  void rebuild(Span<Estimator> arms, const CoupledRows& rows, const SharedPrior& own,
               const SharedPrior& of_shared);

 private:
  // out = Bₐᵀx.
  void predict(Index arm, const VectorView& x, double* out) const;
  void rotate(Index arm, Estimator& own, const VectorView& x, const VectorView& s, double y,
              double weight);
  void rotate_checked(Index arm, Estimator& own, const VectorView& x, const VectorView& s, double y,
                      double weight);
  void rotate_prior(Index arm, Estimator& own, double share);
};

}  // namespace linucb::detail
