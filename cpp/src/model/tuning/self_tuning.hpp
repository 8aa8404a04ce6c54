// The rule by which a policy with no settings fits its prior and its radius. docs/tuning.md gives
// the steps and the reasons. The result depends on the rows alone, and not on their order or on
// earlier fits.
#pragma once

#include "kernels/costs.hpp"
#include "model/coupling.hpp"
#include "model/tuning.hpp"

namespace linucb::detail {

// Steps 1 to 3, in typical_fit.cpp.

// A prior of typical strength in the units of these rows, with no radius yet.
Fit typical_fit(const Summary& rows);
// The typical prior of the hybrid model's shared features, where the arms have the fit `own`. If
// the arms have an intercept, the shared features are centred and have none.
Fit typical_shared_fit(const Summary& rows, const Fit& own);
// Keeps the precisions in range, and so high that the rounding of x − centre does not matter.
void keep_within_limits(Fit& fit, const Summary& rows);

// The whole rule, in refit.cpp.

// Fits one prior to some models, whose summaries add up to `rows`. It builds them again on that
// prior, and returns it. If it throws, they are of no use.
SharedPrior refit(const Tuning& tuning, Span<Estimator> models, const Summary& rows);
// `refit` for the hybrid model's arms. The shared part gets a prior of its own.
SharedPrior refit(const Tuning& tuning, Span<Estimator> arms, const Summary& rows,
                  Coupling& coupling);

// The cycles for one model: recovering its rows, fitting a prior to them, and building it again.
inline double refit_cost(Index d) { return static_cast<double>(4 * d + 100) * update_cost(d); }

inline SharedPrior prior_of(Fit fit) { return std::make_shared<const Prior>(std::move(fit)); }

}  // namespace linucb::detail
