// The rule by which a policy with no settings fits its prior and its radius. docs/tuning.md gives
// the reasons. The result depends on the rows alone, and not on their order or on earlier fits.
#pragma once

#include <vector>

#include "model/evidence.hpp"
#include "model/tuning.hpp"

namespace linucb::detail {

// A prior of typical strength in the units of these rows, with no radius yet.
Fit typical_fit(const Summary& rows);
// The same for the hybrid model's shared features. They are centred if the arms' own are.
Fit typical_shared_fit(const Summary& rows, const Fit& own);

// The multiple of a typical prior's precision that makes the rewards most likely.
struct Strength {
  double multiple = 1;
  double squares = 0;  // the penalised sum of squares, Q, that it leaves
};

class StrengthSearch {
 public:
  // With `spares_intercept` the intercept keeps its precision, whatever the multiple.
  StrengthSearch(const Prior& typical, Index models, bool spares_intercept);
  StrengthSearch(const StrengthSearch&) = delete;
  StrengthSearch& operator=(const StrengthSearch&) = delete;
  ~StrengthSearch();

  // Takes a model's rows, as columns, with their errors under the prior's mean. Calls for different
  // models may run at once.
  void take(Index model, Eigen::MatrixXd x, Eigen::VectorXd errors);
  // How much of the squared errors the models explain at this multiple.
  double explained(double multiple) const;
  // `total` is the sum of the squared errors over all the rows, which have this many degrees of
  // freedom.
  Strength best(double total, double freedom, bool is_named) const;

 private:
  struct Model;

  const Prior& typical_;
  bool spares_intercept_;
  std::vector<Model> models_;
};

// Whether the rewards differ from the fit's level by more than rounding.
bool has_varied(const Summary& rows, const Fit& fit);
// The degrees of freedom that these rows leave for the noise.
double freedom_of(const Summary& rows, const Fit& fit);
// A typical fit at this multiple of its precision, the intercept's included.
Fit strengthened(Fit fit, double multiple, const Summary& rows);
// The whole fit for some models, whose summaries add up to `rows`.
Fit completed(const Tuning& tuning, Fit typical, Span<const Estimator> models, const Summary& rows,
              double multiple, double noise);

}  // namespace linucb::detail
