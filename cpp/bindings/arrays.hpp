// The other arrays of an ordinary call, and its results.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <variant>
#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "native.hpp"

namespace linucb::bindings {

template <class T>
using Contiguous = py::array_t<T, py::array::c_style>;

template <class T>
Span<T> span(Contiguous<T>& array) {
  return {array.mutable_data(), array.size()};
}

template <class Mask>
Span<const bool> flags_of(const Maybe<Mask>& mask) {
  return mask ? mask->flags : Span<const bool>();
}

inline detail::Batch batch_of(const Array<2>& x, const Array<1>& rewards,
                              const Maybe<Array<1>>& weights) {
  return {x.matrix, rewards.vector(), weights ? weights->vector() : VectorView()};
}

using ManyLabels = std::variant<Contiguous<Index>, std::vector<Label>>;

// It needs no GIL.
inline std::vector<Index> positions_of(const ManyLabels& labels, const Labels& arms) {
  std::vector<Index> found;
  if (const auto* array = std::get_if<0>(&labels)) {
    for (const std::int64_t label : Span<const Index>(array->data(), array->size()))
      found.push_back(arms.position(label));
  } else {
    for (const Label& label : std::get<1>(labels)) found.push_back(arms.position(label));
  }
  return found;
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
