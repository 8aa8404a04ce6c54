#pragma once

#include <optional>
#include <utility>

#include "linucb/view.hpp"

namespace linucb::detail {

// A mean of rewards, which may be weighted.
struct Estimate {
  double mean;
  double variance;  // of the mean
  double unseen;    // the share of the weight that one more row would have: 1/(n + 1) of n alike
  // Bounds on the mean reward of the rows whose weight that extra row would take, if it is not
  // `mean`.
  std::optional<std::pair<double, double>> replaced{};
};

// A confidence interval that holds for rare rewards too. Each end imagines one more row, with an
// extreme reward on its own side, and is a quantile of the beta distribution that has the resulting
// mean and variance. For clicks of equal weight that is Clopper and Pearson's interval.
//
// `rewards`, at least one and all finite, show what a row can earn. If none is negative, neither is
// the interval, and if all lie in [0, 1], so does it.
std::pair<double, double> interval(const VectorView& rewards, const Estimate& estimate,
                                   double level);

// The t for which Student's distribution has probability `level` between −t and t.
double student_quantile(double degrees, double level);

}  // namespace linucb::detail
