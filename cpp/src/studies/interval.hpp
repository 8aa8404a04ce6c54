#pragma once

#include <optional>
#include <utility>

#include "linucb/view.hpp"

namespace linucb::detail {

// A mean of rewards, which may be weighted.
struct Estimate {
  double mean;
  double variance;  // of the mean
  // The share of the weight that one more row would have. For n equal weights it is 1/(n + 1).
  double unseen;
  // That extra row takes its weight from other rows. These are bounds on the mean reward of those
  // rows, which by default is `mean`.
  std::optional<std::pair<double, double>> replaced{};
};

// A confidence interval that holds for rare rewards too. Each end imagines one more row, with an
// extreme reward on its own side, and is a quantile of the beta distribution that has the resulting
// mean and variance. For clicks of equal weight that is Clopper and Pearson's interval.
//
// `rewards`, which must be finite, show what a row can earn. If none is negative, the interval has
// no negative part, and if all lie in [0, 1], so does the interval.
std::pair<double, double> interval(const VectorView& rewards, const Estimate& estimate,
                                   double level);

// The t for which Student's distribution has probability `level` between −t and t.
double student_quantile(double degrees, double level);

}  // namespace linucb::detail
