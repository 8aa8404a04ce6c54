#pragma once

#include "linucb/detail/facade.hpp"

namespace linucb {

// Plays the arm with the largest UCB(x) = ⟨x, θ̂⟩ + radius·‖x‖, in the norm of V⁻¹.
// `select`, `top_k`, `update`, `mean`, `width` and the estimate itself are in LinearFacade.
class LinUCB : public detail::LinearFacade {
 public:
  explicit LinUCB(Index dim, const Settings& settings = {}, const PriorSettings& prior = {});

  double radius() const;
  using LinearFacade::set_alpha;

  // The vector with the largest UCB among all of length `norm` or less.
  void best_direction(Span<double> out, double norm = 1) const;

  double ucb(const VectorView& x) const;
  void ucb(const Arms& arms, Span<double> out) const;
  // Whether ‖theta − θ̂‖ ≤ radius in the norm of V, to a relative 1e-9.
  bool contains(const VectorView& theta) const;
  // The point of the ellipsoid at which x reaches its UCB.
  void optimistic_theta(const VectorView& x, Span<double> out) const;

  // Adds another policy's observations, counting the prior once.
  void merge(const LinUCB& other);

 private:
  friend class VectorLinUCB;
  using LinearFacade::LinearFacade;
};

}  // namespace linucb
