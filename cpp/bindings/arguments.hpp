// Python's values as the core's views. Only native values are read, which need no conversion;
// linucb/_input turns all other input into those. A `read` returns false for any other value.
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
  // A number stands for this many equal values.
  VectorView vector(Index repeats = 1) const {
    return axes.ndim == 0 ? VectorView(&number, repeats, 0) : arms.matrix.row(0);
  }
};

// An Array, or a set of arms, or either of those crossed with a user.
struct Features : Array {
  // These keep the ArmSet and the Crossed alive, since another thread could replace them meanwhile.
  object set, crossed;
  MatrixView users;  // of a Crossed that has one for each decision
};

// An aligned, C-contiguous ndarray with at least one axis.
template <class T>
struct Contiguous {
  Span<const T> values;
  Axes axes;
};

// Rows that the core forms one at a time, as it reads them.
struct FormedRows {
  // Those of a SciPy CSR matrix, which may stand for a stack of matrices, one below another. The
  // arrays are contiguous, aligned, and of the core's own types.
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
bool read(handle given, LabelLists& lists);  // the same, or a Lists
bool read(handle given, ModelNames& names);
bool read(handle given, NamedParts::Offsets& offsets);  // a dict
bool read(handle given, Array& array);
bool read(handle given, Features& features);
template <class T>
bool read(handle given, Contiguous<T>& out);  // of bool or double

// An ordinary pybind11 function takes these three, each from an ndarray or FormedRows.
bool read(handle given, MatrixView& matrix);
bool read(handle given, VectorView& vector);
bool read(handle given, Span<const Index>& integers);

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

template <class T>
constexpr bool is_view = std::is_same_v<T, MatrixView> || std::is_same_v<T, VectorView> ||
                         std::is_same_v<T, Span<const Index>>;

// What a public object keeps for the core, as _core.pyi describes; or null.
object native_of(handle value);

void bind_arguments(py::module_& module);

}  // namespace linucb::bindings

// pybind11's documented way to convert an argument of another type.
template <class View>
struct pybind11::detail::type_caster<View, std::enable_if_t<linucb::bindings::is_view<View>>> {
  PYBIND11_TYPE_CASTER(View, const_name("array"));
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
