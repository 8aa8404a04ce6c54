// Between native arguments, the core's views, and the arrays that a call returns.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "native.hpp"

namespace linucb::bindings {

template <class Kind>
Span<const bool> flags_of(const Maybe<Kind>& mask) {
  return mask ? Span<const bool>(mask->array.data(), mask->array.size()) : Span<const bool>();
}

template <class Kind>
MatrixView matrix_of(const Maybe<Kind>& rows) {
  return rows ? rows->matrix : MatrixView();
}

template <class Rows, class Values>
detail::Batch batch_of(const Rows& x, const Values& rewards, const Maybe<Values>& weights) {
  return {x.matrix, rewards.vector(), weights ? weights->vector() : VectorView()};
}

// An array with a vector's values, and if it is large, with its memory. It is flat by default.
template <class T>
py::array_t<T> to_array(std::vector<T> values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {detail::length(values)};
  if (values.size() <= detail::storage::copied_result) return py::array_t<T>(shape, values.data());
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return py::array_t<T>(shape, owned->data(), owner);
}

// A view of a row-major matrix if its memory has an owner, and else a copy.
inline py::array to_array(const MatrixView& rows, handle owner = {}) {
  return {
      py::dtype(rows.values.single ? "f" : "d"), {rows.rows, rows.cols}, rows.values.data, owner};
}

}  // namespace linucb::bindings
