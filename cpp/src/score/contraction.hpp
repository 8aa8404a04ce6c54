#pragma once

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// For one user u, a model of the features u ⊗ a reduces to a model of the items a, which have q
// features. With θ as the p × q matrix Θ, and T the triangular factor of W(u ⊗ I),
//
//   ⟨u ⊗ a, θ⟩ = ⟨a, Θᵀu⟩        ‖W(u ⊗ a)‖ = ‖Ta‖.
//
// A young model's gains are contracted as θ is.
class Contraction {
 public:
  Contraction(const Factors& whole, const VectorView& user, Index q);

  // Throws unless the user is finite, and so short that no score of a safe item can overflow.
  static void require_user(const VectorView& user);

  const Factors& factors() const { return factors_; }
  // An upper bound on width(a)/‖a‖ as computed, for a search among this many items.
  double max_width(Index items) const;

 private:
  void factorise(const double* model, const VectorView& user);

  Index q_;
  Scratch<> model_, gains_;
  Factors factors_;
};

}  // namespace linucb::detail
