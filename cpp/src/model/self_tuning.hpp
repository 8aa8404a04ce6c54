// The rule by which a policy with no settings fits its prior and its radius. docs/tuning.md gives
// the reasons. The result depends on the rows alone, and not on their order or on earlier fits.
#pragma once

#include "model/strength.hpp"
#include "model/tuning.hpp"

namespace linucb::detail {

// A prior of typical strength in the units of these rows, with no radius yet.
Fit typical_fit(const Summary& rows);
// The same for the hybrid model's shared features. They have an intercept only if the arms have
// none, and are otherwise centred on the arms' one.
Fit typical_shared_fit(const Summary& rows, const Fit& own);

// Whether the rewards differ from the fit's level by more than rounding.
bool has_varied(const Summary& rows, const Fit& fit);
// The degrees of freedom that these rows leave for the noise.
double freedom_of(const Summary& rows, const Fit& fit);
// A typical fit at this multiple of its precision, the intercept's included.
Fit strengthened(Fit fit, double multiple, const Summary& rows);
// The whole fit for some models, whose summaries add up to `rows`.
Fit completed(const Tuning& tuning, Fit typical, Span<const Estimator> models, const Summary& rows,
              const Strength& strength);

}  // namespace linucb::detail
