#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "linucb/view.hpp"

namespace linucb {

namespace detail {
struct Catalogue;
}

// A catalogue of arms, checked and copied once. A policy finds in it exactly the arm that a scan
// would, without the scan. It is immutable; copies share it, across policies and threads.
class ArmSet {
 public:
  explicit ArmSet(const MatrixView& features);

  Index size() const { return matrix_.rows; }  // retired rows count
  Index dim() const { return matrix_.cols; }
  VectorView operator[](Index i) const;
  // Row-major, in the precision that was first given. An extended set makes this copy of its rows
  // on the first call, and keeps it.
  const MatrixView& features() const;

  // These two return a set that shares its storage with this one, and a policy's search state.
  // New rows are numbered from size(), and a float32 set refuses those that it would round.
  [[nodiscard]] ArmSet extended(const MatrixView& features) const;
  // These rows are never chosen from it. They keep their numbers.
  [[nodiscard]] ArmSet without(Span<const Index> rows) const;
  std::vector<Index> retired() const;  // sorted

  explicit ArmSet(std::shared_ptr<const detail::Catalogue> catalogue);
  const std::shared_ptr<const detail::Catalogue>& catalogue() const { return catalogue_; }

 private:
  friend struct Arms;

  std::shared_ptr<const detail::Catalogue> catalogue_;
  MatrixView matrix_;  // the rows if they lie in one place, and else their shape alone
};

// The argument of a call that takes a matrix, an ArmSet or a Crossed.
struct Arms {
  MatrixView matrix;  // for an extended set, its shape alone: read the rows from `set`
  const ArmSet* set = nullptr;
  VectorView user{};  // for a Crossed, of which those two hold the items

  Arms(const ArmSet& arms) : matrix(arms.matrix_), set(&arms) {}
  template <class A, class = std::enable_if_t<std::is_convertible_v<const A&, MatrixView>>>
  Arms(const A& arms) : matrix(arms) {}

  bool is_crossed() const { return user.size > 0; }
  Index dim() const { return matrix.cols * (is_crossed() ? user.size : 1); }
};

}  // namespace linucb
