#pragma once

#include "native.hpp"

namespace linucb::bindings {

// An Array, an ArmSet, or a Crossed, whose link is (user, items). A set must have no column
// names, which only Python can check.
template <int LeastNdim, int MostNdim>
struct ArmsArray {
  object crossed;
  std::optional<Linked<ArmSet>> set;
  Index ndim = 2, length = 0, each = 0;
  Arms arms = MatrixView();

  explicit ArmsArray(handle given) {
    if (!is_array(given)) crossed = link_of(given, 2);
    const handle rows = crossed ? PyTuple_GET_ITEM(crossed.ptr(), 1) : given;
    if (is_array(rows)) {
      const Array<1, 3> array(rows);
      arms = array.matrix;
      ndim = array.ndim;
      length = array.length;
      each = array.each;
    } else {
      arms = *set.emplace(rows).address;
      each = arms.matrix.rows;
    }
    if (crossed) arms.user = Array<1>(PyTuple_GET_ITEM(crossed.ptr(), 0)).vector();
  }
  // As Work::rows. A crossed item costs 1/p² of a row. The contraction reads W, as a row does,
  // and its QR factorisation takes pq³ multiply-adds, or 2q/p rows.
  Index cost() const {
    const Index p = arms.user.size;
    return p == 0 ? each : each / (p * p) + 1 + 2 * arms.matrix.cols / p;
  }
  static bool accepts(handle given) {
    if (is_array(given)) return Array<LeastNdim, MostNdim>::accepts(given);
    const object parts = link_of(given, 2);
    if (!parts) return is_unnamed_set(given);
    const handle items = PyTuple_GET_ITEM(parts.ptr(), 1);
    return Array<1>::accepts(PyTuple_GET_ITEM(parts.ptr(), 0)) &&
           (Array<2>::accepts(items) || is_unnamed_set(items));
  }

 private:
  static bool is_array(handle given) {
    return has_type(given, ndarray) || has_type(given, sparse_rows);
  }
  static bool is_unnamed_set(handle given) {
    const Linked<ArmSet> found(given);
    return found.address != nullptr && !found.has_columns();
  }
};

}  // namespace linucb::bindings
