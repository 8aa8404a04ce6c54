// How a policy turns what its models know into a choice.
#pragma once

#include "base/interrupt.hpp"
#include "kernels/costs.hpp"
#include "linucb/detail/random.hpp"
#include "model/estimator.hpp"
#include "policy/settings.hpp"

namespace linucb::detail {

struct Exploration {
  Method method;
  bool has_random_ties;
  double epsilon;

  // Whether the choice is always the first arm with the highest upper bound. It then needs no
  // random stream, and a kernel may make it without a Decision.
  bool is_argmax() const { return method == Method::ucb && !has_random_ties && epsilon == 0; }

  // The random numbers of the decision that comes `turn` decisions after the stream's next one.
  // Each decision owns one position of the stream, so those of a batch may be made in any order.
  // Thompson sampling needs many numbers, and takes them from the branch at that position.
  Random numbers_for(const Random& stream, Index turn) const {
    const Random own{stream.key, stream.position + turn};
    return method == Method::thompson ? own.branch(own.position) : own;
  }

  // Draws θ = θ̂ + noise·Wᵀξ, with ξ ~ N(0, I).
  static void sample(const Estimator& estimator, double noise, Random& random, double* theta) {
    poll(call_rows * score_cost(estimator.dim()));
    const Scratch<> normals(estimator.dim());
    random.fill_normal({normals.data(), estimator.dim()});
    estimator.offset_theta(normals.data(), noise, theta);
  }
};

}  // namespace linucb::detail
