#include "arguments.hpp"

#include <pybind11/critical_section.h>
#include <structmember.h>

#include <algorithm>

namespace linucb::bindings {
namespace {

// Python's types and the descriptor of the native slot, which are set at import.
handle ndarray, float32, int64, bool_, formed_rows, arm_set, label_lists;
PyMemberDescrObject* native_slot;

bool has_type(handle value, handle type) { return py::type::handle_of(value).is(type); }

bool is_sequence(handle value) {
  return PyList_CheckExact(value.ptr()) || PyTuple_CheckExact(value.ptr());
}

Axes axes_of(Span<const Index> shape) {
  return {shape.size, shape.size > 0 ? shape[0] : 0, shape.size > 1 ? shape[1] : 0};
}

// Reads each item of a list or a tuple. In free-threaded Python, the critical section keeps other
// threads from changing the list meanwhile.
template <class T>
bool read_items(handle given, std::vector<T>& items) {
  const py::scoped_critical_section lock(given);
  items.resize(Py_SIZE(given.ptr()));
  for (Index i = 0; i < length(items); ++i) {
    if (!read(PySequence_Fast_GET_ITEM(given.ptr(), i), items[i])) return false;
  }
  return true;
}

// A stack is native only if its rows are evenly spaced, so that one MatrixView can show them.
bool read_ndarray(const py::array& array, Array& out) {
  const py::dtype dtype = array.dtype();
  const Index ndim = array.ndim();
  const py::ssize_t* strides = array.strides();
  if (ndim < 1 || ndim > 3 || (dtype.char_() != 'd' && dtype.char_() != 'f')) return false;
  if (dtype.byteorder() == (PY_LITTLE_ENDIAN ? '>' : '<')) return false;
  if (ndim == 3 && array.size() > 0 && strides[0] != strides[1] * array.shape()[1]) return false;
  const bool is_float32 = dtype.char_() == 'f';
  const Index size = is_float32 ? sizeof(float) : sizeof(double);
  auto offsets = reinterpret_cast<std::uintptr_t>(array.data());
  for (Index axis = 0; axis < ndim; ++axis) offsets |= strides[axis];
  if ((offsets & (size - 1)) != 0) return false;

  out.axes = axes_of({array.shape(), ndim});
  MatrixView& matrix = out.arms.matrix;
  matrix.values.data = array.data();
  matrix.values.is_float32 = is_float32;
  matrix.rows = ndim == 1 ? 1 : ndim == 2 ? out.axes.first : out.axes.first * out.axes.second;
  matrix.cols = array.shape()[ndim - 1];
  matrix.row_stride = ndim == 1 ? 0 : strides[ndim - 2] / size;
  matrix.col_stride = strides[ndim - 1] / size;
  return true;
}

// Reads an Array, or an ArmSet, public or compiled.
bool read_rows(handle given, Features& rows) {
  if (has_type(given, ndarray)) return read(given, static_cast<Array&>(rows));
  rows.set = has_type(given, arm_set) ? py::reinterpret_borrow<object>(given) : native_of(given);
  if (!rows.set) return read(given, static_cast<Array&>(rows)) && rows.axes.ndim > 0;
  if (!has_type(rows.set, arm_set)) return false;
  rows.arms = rows.set.cast<const ArmSet&>();
  rows.axes = {2, rows.matrix().rows};
  return true;
}

template <class T>
bool is_native(handle given) {
  T value;
  return read(given, value);
}

template <class Address, class Narrow, class Wide>
Address address_of(const py::array& array) {
  if (array.itemsize() == sizeof(Narrow)) return static_cast<const Narrow*>(array.data());
  return static_cast<const Wide*>(array.data());
}

}  // namespace

FormedRows::FormedRows(const py::array& users, const py::array& items)
    : arrays(py::make_tuple(users, items)),
      factors{native<MatrixView>(users), native<MatrixView>(items)} {
  require_size("items", factors[1].rows, factors[0].rows, "rows, one for each of users");
  shape = {factors[0].rows, array_size(factors[0].cols, factors[1].cols)};
  matrix = MatrixView({}, shape[0], shape[1], 0, 0);
  matrix.factors = factors.data();
}

FormedRows::FormedRows(std::vector<Index> full_shape, const py::array& values,
                       const py::array& columns, const py::array& starts)
    : shape(std::move(full_shape)), arrays(py::make_tuple(values, columns, starts)) {
  require_between<Index>("the ndim of sparse rows", length(shape), 2, 3);
  matrix = MatrixView::sparse(address_of<Reals, float, double>(values),
                              address_of<Integers, std::int32_t, std::int64_t>(columns),
                              address_of<Integers, std::int32_t, std::int64_t>(starts),
                              shape[0] * (shape.size() == 3 ? shape[1] : 1), shape.back());
  bool fits = starts.size() == matrix.rows + 1 && matrix.starts[0] >= 0 &&
              matrix.starts[matrix.rows] <= std::min(values.size(), columns.size());
  for (Index i = 0; fits && i < matrix.rows; ++i) fits = matrix.starts[i] <= matrix.starts[i + 1];
  if (!fits) fail("a sparse matrix has an indptr that does not fit its other arrays");
}

bool read(handle given, Index& integer) {
  if (!PyLong_CheckExact(given.ptr()) && !has_type(given, int64)) return false;
  int overflow = 0;
  integer = PyLong_AsLongLongAndOverflow(given.ptr(), &overflow);
  return overflow == 0;
}

bool read(handle given, double& number) {
  Index integer = 0;
  const bool is_number = PyFloat_Check(given.ptr()) || PyBool_Check(given.ptr()) ||
                         read(given, integer) || has_type(given, float32) || has_type(given, bool_);
  if (is_number) number = PyFloat_AsDouble(given.ptr());
  return is_number;
}

bool read(handle given, LargeInteger& integer) {
  if (!PyLong_CheckExact(given.ptr())) return false;
  if (given <= py::int_(INT64_MAX) || given > py::int_(UINT64_MAX)) return false;
  integer = LargeInteger{given.cast<std::uint64_t>()};
  return true;
}

bool read(handle given, Label& label) {
  if (Index integer = 0; read(given, integer)) {
    label = std::int64_t{integer};
  } else if (PyUnicode_Check(given.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(given.ptr(), &size);
    if (text == nullptr) throw py::error_already_set();
    label.emplace<std::string>(text, size);
  } else {
    return read(given, label.emplace<LargeInteger>());
  }
  return true;
}

bool read(handle given, LabelList& labels) {
  if (is_sequence(given)) {
    if (read_items(given, labels.integers)) return true;
    labels.integers.clear();
    return read_items(given, labels.mixed);
  }
  if (Span<const Index> integers; read(given, integers)) {
    labels.integers.assign(integers.begin(), integers.end());
    return true;
  }
  if (!has_type(given, ndarray)) return false;
  const auto array = py::reinterpret_borrow<py::array>(given);
  const char kind = array.dtype().kind();
  const bool holds_labels = array.ndim() == 1 && (kind == 'U' || kind == 'O' || kind == 'u');
  return holds_labels && read(object(array.attr("tolist")()), labels);
}

bool read(handle given, LabelLists& lists) {
  if (!has_type(given, label_lists)) return read(given, lists.labels);
  lists = given.cast<const LabelLists&>();
  return true;
}

bool read(handle given, ModelNames& names) {
  if (read(given, names.one)) return true;
  names.one.reset();
  return read(given, names.each);
}

bool read(handle given, LabelledOffsets& offsets) {
  if (!PyDict_CheckExact(given.ptr())) return false;
  const py::scoped_critical_section lock(given);
  const auto all = py::reinterpret_borrow<py::dict>(given);
  return std::all_of(all.begin(), all.end(), [&](const auto& entry) {
    auto& [arm, value] = offsets.given.emplace_back();
    return read(entry.first, arm) && read(entry.second, value);
  });
}

bool read(handle given, Array& array) {
  if (has_type(given, ndarray))
    return read_ndarray(py::reinterpret_borrow<py::array>(given), array);
  if (has_type(given, formed_rows)) {
    const auto& formed = given.cast<const FormedRows&>();
    array.arms = formed.matrix;
    array.axes = axes_of(formed.shape);
    return true;
  }
  if (!is_sequence(given)) return read(given, array.number);
  if (!read_items(given, array.copy) || array.copy.empty()) return false;
  array.arms = MatrixView::of_row(array.copy);
  array.axes = {1, length(array.copy)};
  return true;
}

bool read(handle given, MatrixView& matrix) {
  Array array;
  if (is_sequence(given) || !read(given, array)) return false;
  matrix = array.matrix();
  return array.axes.ndim > 0;
}

bool read(handle given, VectorView& vector) {
  MatrixView matrix;
  if (!read(given, matrix) || matrix.rows != 1 || !matrix.is_dense()) return false;
  vector = matrix.row(0);
  return true;
}

template <class T>
bool read(handle given, Span<const T>& values, Axes& axes) {
  if (!has_type(given, ndarray) || !py::isinstance<py::array_t<T, py::array::c_style>>(given)) {
    return false;
  }
  const auto array = py::reinterpret_borrow<py::array>(given);
  if (reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) != 0) return false;
  values = {static_cast<const T*>(array.data()), array.size()};
  axes = axes_of({array.shape(), array.ndim()});
  return axes.ndim > 0;
}
template bool read(handle given, Span<const bool>& values, Axes& axes);
template bool read(handle given, Span<const double>& values, Axes& axes);

bool read(handle given, Span<const Index>& integers) {
  Axes axes;
  return read(given, integers, axes) && axes.ndim == 1;
}

// A Crossed keeps the tuple (user or users, items) in its native slot.
bool read(handle given, Features& features) {
  object held = has_type(given, ndarray) ? object() : native_of(given);
  if (!held || !PyTuple_CheckExact(held.ptr())) return read_rows(given, features);
  const auto parts = py::reinterpret_borrow<py::tuple>(features.crossed = std::move(held));
  Array users;
  if (!read_rows(parts[1], features) || !read(parts[0], users)) return false;
  features.arms.user = users.matrix().row(0);
  if (users.axes.ndim == 2) {
    features.users = users.matrix();
    features.axes = {3, features.users.rows, features.matrix().rows};
  }
  return true;
}

object native_of(handle value) {
  if (native_slot == nullptr || !PyObject_TypeCheck(value.ptr(), PyDescr_TYPE(native_slot)))
    return {};
  PyObject* held =
      PyMember_GetOne(reinterpret_cast<const char*>(value.ptr()), native_slot->d_member);
  if (held == nullptr) PyErr_Clear();  // __init__ has not run
  return py::reinterpret_steal<object>(held);
}

void bind_arguments(py::module_& module) {
  const py::module_ numpy = py::module_::import("numpy");
  ndarray = object(numpy.attr("ndarray")).release();
  float32 = object(numpy.attr("float32")).release();
  int64 = object(numpy.attr("int64")).release();
  bool_ = object(py::dtype("bool").attr("type")).release();  // this also loads NumPy's C API
  arm_set = py::type::handle_of<ArmSet>();
  formed_rows =
      py::class_<FormedRows>(module, "FormedRows")
          .def(py::init<std::vector<Index>, py::array, py::array, py::array>())
          .def(py::init<py::array, py::array>())
          .def_property_readonly(
              "shape", [](const FormedRows& self) { return py::tuple(py::cast(self.shape)); })
          .def_property_readonly("ndim", [](const FormedRows& self) { return self.shape.size(); })
          .def("__len__", [](const FormedRows& self) { return self.shape[0]; })
          .release();
  const auto lists = [](LabelList labels, Span<const Index> starts, bool are_positions) {
    return LabelLists{std::move(labels), {starts.begin(), starts.end()}, are_positions};
  };
  label_lists = py::class_<LabelLists>(module, "Lists").def(py::init(lists)).release();

  module.def("set_native_slot", [](object slot) {
    native_slot = reinterpret_cast<PyMemberDescrObject*>(slot.release().ptr());
  });
  module.def("is_native_array", is_native<MatrixView>)
      .def("are_native_labels", is_native<LabelList>);
}

}  // namespace linucb::bindings
