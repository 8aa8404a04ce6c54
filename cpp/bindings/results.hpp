// The core's results as NumPy arrays.
#pragma once

#include "arguments.hpp"

namespace linucb::bindings {

// Call this once, at import.
void prepare_results();

constexpr Index max_copied = 4096;  // values; an array of more takes over their memory

// A copy of these values, flat by default. NumPy does not make it, since NumPy may release the GIL.
template <class T>
py::array_t<T> copy_to_array(Span<const T> values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {values.size};
  py::array_t<T> array(std::move(shape));
  std::copy(values.begin(), values.end(), array.mutable_data());
  return array;
}

// An array of a vector's values, flat by default.
template <class Vector, class T = typename Vector::value_type>
py::array_t<T> to_array(Vector values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {length(values)};
  if (length(values) <= max_copied) return copy_to_array<T>(values, std::move(shape));
  auto owned = std::make_unique<Vector>(std::move(values));
  const py::capsule owner(owned.get(), [](void* all) { delete static_cast<Vector*>(all); });
  return py::array_t<T>(shape, owned.release()->data(), owner);
}

inline std::vector<Index> shape_of(const Axes& axes) {
  const Index lengths[] = {axes.first, axes.second, axes.third};
  return {lengths, lengths + axes.ndim};
}

// An array, or a number if the result has no axes.
template <class T>
object to_python(Output<T>& result) {
  if (result.axes.ndim == 0) return py::cast(result.values[0]);
  if (result.values.size <= max_copied)
    return copy_to_array<T>(result.values, shape_of(result.axes));
  return to_array(std::move(result.owned), shape_of(result.axes));
}

// The chosen arms by their labels, given what ArmNames::label returned.
object to_python(Output<Index>& arms, const std::optional<LabelTable>& table);

// A view of a row-major matrix, which keeps the matrix's owner alive.
inline py::array view_of(const MatrixView& rows, handle owner) {
  return {py::dtype(rows.values.is_float32 ? "f" : "d"),
          {rows.rows, rows.cols},
          rows.values.data,
          owner};
}

}  // namespace linucb::bindings
