// Python's values as the core's views. A value is native if the core can read it as it is, and
// linucb/_input converts all others. Each `read` returns false for a value that is not native.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <optional>
#include <vector>

#include "api/labelled_policy.hpp"

namespace linucb::bindings {

namespace py = pybind11;
using py::handle;
using py::object;
using namespace detail;

// Real numbers with up to three axes: a number; a flat list or tuple of numbers; an aligned float64
// or float32 ndarray in the machine's byte order; or FormedRows.
struct Array {
  Arms arms = MatrixView();  // a vector is one row, and the matrices of a stack follow one another
  Axes axes;
  double number = 0;           // the value, if there are no axes
  std::vector<double> copy{};  // the values of a list

  const MatrixView& matrix() const { return arms.matrix; }
  // The values as a vector. A number stands for `repeats` equal values.
  VectorView vector(Index repeats = 1) const {
    return axes.ndim == 0 ? VectorView(&number, repeats, 0) : arms.matrix.row(0);
  }
};

// An Array, or a set of arms, or either of those crossed with a user.
struct Features : Array {
  // These keep the ArmSet and the Crossed alive, since another thread could replace them meanwhile.
  object set, crossed;
  MatrixView users;  // the users of a Crossed that has one for each decision
};

// Rows that the core forms one at a time, as it reads them.
struct FormedRows {
  // The rows of a SciPy CSR matrix, which may stand for a stack of matrices, one below another. The
  // arrays must be contiguous and aligned, and hold floats or integers of 32 or 64 bits.
  FormedRows(std::vector<Index> full_shape, const py::array& values, const py::array& columns,
             const py::array& starts);
  // The rows users[i] ⊗ items[i], of two native matrices.
  FormedRows(const py::array& users, const py::array& items);

  std::vector<Index> shape;
  py::tuple arrays;  // which the views borrow
  std::vector<MatrixView> factors;
  MatrixView matrix;
};

bool read(handle given, Index& integer);
bool read(handle given, double& number);
bool read(handle given, LargeInteger& integer);
bool read(handle given, Label& label);
// A list, a tuple, a contiguous int64 vector, or a vector of strings, objects or unsigned integers.
bool read(handle given, LabelList& labels);
bool read(handle given, LabelLists& lists);  // a LabelList, or a _core.Lists
bool read(handle given, ModelNames& names);
bool read(handle given, LabelledOffsets& offsets);  // a dict
bool read(handle given, Array& array);
bool read(handle given, Features& features);
bool read(handle given, MatrixView& matrix);  // an ndarray, or FormedRows
bool read(handle given, VectorView& vector);
bool read(handle given, Span<const Index>& integers);
// An aligned, C-contiguous ndarray of bool, double or Index, with at least one axis.
template <class T>
bool read(handle given, Span<const T>& values, Axes& axes);

// An argument that is left out is null or None.
inline bool is_given(handle argument) { return argument && !argument.is_none(); }

template <class T>
bool read(handle given, std::optional<T>& value) {
  return !is_given(given) || read(given, value.emplace());
}

[[noreturn]] inline void fail_not_native() {
  throw py::type_error("an argument has not been converted");
}

// Reads an argument that Python has converted.
template <class T>
T native(handle given) {
  T value{};
  if (!read(given, value)) fail_not_native();
  return value;
}

// The types that pybind11 converts by `read`, so that a bound function may take them.
template <class T>
constexpr bool has_caster = std::is_same_v<T, MatrixView> || std::is_same_v<T, VectorView> ||
                            std::is_same_v<T, Span<const Index>> || std::is_same_v<T, LabelList>;

// What a public object keeps for the core, as `set_native_slot` in _core.pyi describes; or null.
object native_of(handle value);

void bind_arguments(py::module_& module);

}  // namespace linucb::bindings

// pybind11's documented way to convert an argument of another type.
template <class Type>
struct pybind11::detail::type_caster<Type, std::enable_if_t<linucb::bindings::has_caster<Type>>> {
  PYBIND11_TYPE_CASTER(Type, const_name("array"));
  bool load(handle given, bool /*convert*/) { return linucb::bindings::read(given, value); }
};

template <>
struct pybind11::detail::type_caster<linucb::LargeInteger> {
  PYBIND11_TYPE_CASTER(linucb::LargeInteger, const_name("int"));
  bool load(handle given, bool /*convert*/) { return linucb::bindings::read(given, value); }
  static handle cast(linucb::LargeInteger label, return_value_policy /*unused*/,
                     handle /*unused*/) {
    return PyLong_FromUnsignedLongLong(static_cast<std::uint64_t>(label));
  }
};
