// Points of the confidence ellipsoid, and of the unit ball, for a policy with one model.
#include <algorithm>

#include "model/spectrum.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

void Policy::best_direction(Span<double> out, double norm) const {
  require_size("out", out.size, dim(), "values");
  require_between("norm", norm, 0.0, limit::max_value);
  best_unit_vector(models_[0], models_.radii()[0], out);
  for (double& value : out) value *= norm;
}

bool Policy::contains(const VectorView& theta) const {
  require_size("theta", theta.size, dim(), "values");
  require_finite("theta", MatrixView::of_row(theta));
  return within(models_[0].distance(theta), models_.radii()[0]);
}

// The point of the ellipsoid that maximises ⟨x, θ⟩ is θ̂ + radius·Wᵀu, where u = Wx/‖Wx‖.
void Policy::optimistic_theta(const VectorView& x, Span<double> out) const {
  require_size("x", x.size, dim(), "features");
  require_size("out", out.size, dim(), "values");
  require_finite("x", MatrixView::of_row(x));
  std::vector<double> direction(dim());
  std::vector<double> u(padded(dim()));
  copy(x, direction.data());
  if (std::any_of(direction.begin(), direction.end(), [](double value) { return value != 0; })) {
    normalise(direction);
    kernels().whiten(models_[0].model(), dim(), direction.data(), u.data());
    normalise(u);
  }
  models_[0].offset_theta(u.data(), models_.radii()[0], out.data);
}

void Policy::sample(Span<double> out) {
  require_size("out", out.size, dim(), "values");
  streams_.start_if_unseeded();
  Random numbers = exploration().numbers_for(streams_[0], 0);
  Exploration::sample(models_[0], models_.radii()[0], numbers, out.data);
  ++streams_[0].position;
}

void Policy::decide_on_ball(Span<double> out) {
  if (settings_.epsilon) fail("epsilon needs a list of arms to choose from, and the ball has none");
  if (method_ == Method::ucb) return best_direction(out, 1);
  sample(out);
  normalise(out);
}

}  // namespace linucb::detail
