// How strong a prior the rewards call for: steps 4 and 5 of the fit in docs/tuning.md.
#pragma once

#include <vector>

#include "model/estimator.hpp"
#include "model/tuning/ridge_path.hpp"

namespace linucb::detail {

// The multiple of a typical prior's precision that makes the rewards most likely.
struct Strength {
  double multiple = 1;
  double squares = 0;  // the penalised sum of squares, Q, at that multiple
  double noise = 0;    // σ, or 0 if the rewards have not varied
};

// Finds the Strength for some models that share a prior, from the RidgePath of each.
class StrengthSearch {
 public:
  // With `spares_intercept` the intercept keeps its precision, whatever the multiple.
  StrengthSearch(const Prior& typical, Index models, bool spares_intercept)
      : typical_(typical), spares_intercept_(spares_intercept), models_(models) {}

  // Takes a model's rows, as columns, with their errors under the prior's mean. Calls for different
  // models may run at once.
  void take(Index model, Eigen::MatrixXd x, Eigen::VectorXd errors);
  // How much of the squared errors the models explain at this multiple.
  double explained(double multiple) const;
  // The likeliest strength. `total` is the sum of the squared errors over all the rows, which have
  // this many degrees of freedom. `is_named` says whether the models are named arms.
  Strength best(double total, double freedom, bool is_named) const;
  // These two correct the likeliest strength, where it would let a policy settle on a poor arm.
  Strength for_one_model(Strength best, double count) const;
  Strength for_named_arms(Strength best, Span<const Estimator> arms) const;

 private:
  struct Model {
    double squares = 0;  // of its errors
    RidgePath path;
  };

  const Prior& typical_;
  bool spares_intercept_;
  std::vector<Model> models_;
};

}  // namespace linucb::detail
