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
// would, without the scan. It is immutable, so copies, policies and threads may all share it.
class ArmSet {
 public:
  // `features` is K × d, and must be finite. Rows of float32 stay float32.
  explicit ArmSet(const MatrixView& features);

  Index size() const { return matrix_.rows; }  // K, with the retired rows
  Index dim() const { return matrix_.cols; }
  // The features of arm i, in place.
  VectorView operator[](Index i) const;
  // All the rows as one row-major matrix. An extended set must copy them for that, which it does on
  // the first call.
  const MatrixView& features() const;

  // `extended` and `without` each return a new set. It shares its storage with this one, and a
  // policy's search state for this one serves it too.

  // The set with these rows added, which are numbered from size(). A float32 set throws if it would
  // have to round them.
  [[nodiscard]] ArmSet extended(const MatrixView& features) const;
  // The set with these rows retired: they keep their numbers, but are never chosen.
  [[nodiscard]] ArmSet without(Span<const Index> rows) const;
  std::vector<Index> retired() const;  // in increasing order

  // For the library's own use.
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
  VectorView user{};  // the user of a Crossed, whose items are then `matrix` and `set`

  Arms(const ArmSet& arms) : matrix(arms.matrix_), set(&arms) {}
  template <class A, class = std::enable_if_t<std::is_convertible_v<const A&, MatrixView>>>
  Arms(const A& arms) : matrix(arms) {}

  bool is_crossed() const { return user.size > 0; }
  Index dim() const { return matrix.cols * (is_crossed() ? user.size : 1); }
};

}  // namespace linucb
