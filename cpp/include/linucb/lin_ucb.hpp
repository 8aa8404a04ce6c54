#pragma once

#include <vector>

#include "linucb/detail/linear_model.hpp"

namespace linucb {

// Plays the arm with the largest UCB(x) = ⟨x, θ̂⟩ + radius·‖x‖, in the norm of V⁻¹.
// `update`, `mean`, `width`, `forget` and the estimate itself are in LinearModel.
class LinUCB : public detail::LinearModel {
 public:
  explicit LinUCB(Index dim, const Settings& settings = {});

  // With the defaults filled in.
  const Settings& settings() const { return settings_; }
  double radius() const { return radius_; }
  void set_alpha(double alpha);

  Index select(const Arms& arms, const Filter& filter = {});
  // Best first; fewer than k if fewer are available.
  std::vector<Index> top_k(const Arms& arms, Index k, const Filter& filter = {});
  // The vector with the largest UCB among all of length `norm` or less.
  void best_direction(Span<double> out, double norm = 1) const;

  double ucb(const VectorView& x) const;
  void ucb(const Arms& arms, Span<double> out) const;
  // Whether ‖theta − θ̂‖ ≤ radius in the norm of V, to a relative 1e-9.
  bool contains(const VectorView& theta) const;
  // The point of the ellipsoid at which x reaches its UCB.
  void optimistic_theta(const VectorView& x, Span<double> out) const;

  // Adds another policy's observations, counting the prior once.
  void merge(const LinUCB& other) { LinearModel::merge(other); }

 private:
  Index rank(const Arms& arms, Index k, const Filter& filter, Index* out);
};

}  // namespace linucb
