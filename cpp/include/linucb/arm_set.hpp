#pragma once

#include <memory>
#include <type_traits>

#include "linucb/view.hpp"

namespace linucb {

namespace detail {
struct Catalogue;
}

// A fixed catalogue of arms, checked and copied once. A policy finds in it exactly the arm that a
// scan would, without the scan. It is immutable; copies share it, across policies and threads.
class ArmSet {
 public:
  explicit ArmSet(const MatrixView& features);

  Index size() const { return features_.rows; }
  Index dim() const { return features_.cols; }
  VectorView operator[](Index i) const { return features_.row(i); }
  // Row-major, in the precision that was given.
  const MatrixView& features() const { return features_; }

  const std::shared_ptr<const detail::Catalogue>& catalogue() const { return catalogue_; }

 private:
  std::shared_ptr<const detail::Catalogue> catalogue_;
  MatrixView features_;
};

// The argument of a call that takes either a matrix or an ArmSet.
struct Arms {
  MatrixView matrix;
  const ArmSet* set = nullptr;

  Arms(const ArmSet& arms) : matrix(arms.features()), set(&arms) {}
  template <class A, class = std::enable_if_t<std::is_convertible_v<const A&, MatrixView>>>
  Arms(const A& arms) : matrix(arms) {}
};

}  // namespace linucb
