#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// Plays the arm with the largest upper bound, UCB(x) = ⟨x, θ̂⟩ + radius·√(xᵀV⁻¹x). It inherits
// `select`, `update` and its other calls from LinearFacade and Facade, in detail/facade.hpp.
class LinUCB : public detail::LinearFacade {
 public:
  explicit LinUCB(Index dim, const Settings& settings = {}, const PriorSettings& prior = {});

  // The present radius of the confidence ellipsoid.
  double radius() const;
  using LinearFacade::set_alpha;

  // Writes the vector that has the largest UCB among all those of length `norm` or less.
  void best_direction(Span<double> out, double norm = 1) const;

  // The upper bound of one arm, or of each of K arms.
  double ucb(const VectorView& x) const;
  void ucb(const Arms& arms, Span<double> out) const;
  // Whether theta is in the ellipsoid: ‖theta − θ̂‖ ≤ radius in the norm of V, to a relative 1e-9.
  bool contains(const VectorView& theta) const;
  // Writes the point θ of the ellipsoid at which ⟨x, θ⟩ equals UCB(x).
  void optimistic_theta(const VectorView& x, Span<double> out) const;

  // Adds the observations of a policy with the same size and prior, and counts the prior once.
  // Throws if the two share rows, as they do if one is a copy of the other or was merged before.
  void merge(const LinUCB& other);

 private:
  friend class VectorLinUCB;
  using LinearFacade::LinearFacade;
};

}  // namespace linucb
