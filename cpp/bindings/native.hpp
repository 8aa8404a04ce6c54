// The arguments that need no conversion. Each kind has `accepts`, and a constructor for a value
// that it accepts; neither runs any Python code. linucb/_inputs.py turns all other input into
// these.
#pragma once

#include <pybind11/numpy.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "linucb/arm_set.hpp"
#include "linucb/labels.hpp"

namespace linucb::bindings {

namespace py = pybind11;
using py::handle;
using py::object;

inline handle ndarray, float32, int64, bool_, link_name;  // the module sets these

// The C++ object behind a Python policy or ArmSet, found without pybind11's slower lookup by type.
// linucb/_facade.py describes the link. It is kept alive here, since a thread may replace it.
template <class T>
struct Linked {
  object link;
  T* address = nullptr;  // null if the value has no link to a T

  explicit Linked(handle value)
      : link(py::reinterpret_steal<object>(PyObject_GenericGetAttr(value.ptr(), link_name.ptr()))) {
    if (link && PyTuple_Check(link.ptr()) && PyTuple_GET_SIZE(link.ptr()) == 3) {
      address = static_cast<T*>(PyCapsule_GetPointer(PyTuple_GET_ITEM(link.ptr(), 0), name));
    }
    if (address == nullptr) PyErr_Clear();
  }
  bool has_columns() const { return PyObject_IsTrue(PyTuple_GET_ITEM(link.ptr(), 2)) != 0; }

  static py::capsule capsule(T& compiled) { return py::capsule(&compiled, name); }
  static constexpr const char* name = std::is_same_v<T, ArmSet> ? "set" : "policy";
};

inline bool has_type(handle value, handle type) { return py::type::handle_of(value).is(type); }

template <class T>
bool is_contiguous(handle value, Index most_ndim) {
  if (!has_type(value, ndarray) || !py::isinstance<py::array_t<T, py::array::c_style>>(value))
    return false;
  const Index ndim = py::reinterpret_borrow<py::array>(value).ndim();
  return ndim >= 1 && ndim <= most_ndim;
}

struct Integer {
  Index value;

  explicit Integer(handle given) : value(PyLong_AsLongLong(given.ptr())) {}
  static bool accepts(handle given) {
    if (!PyLong_CheckExact(given.ptr())) return has_type(given, int64);
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(given.ptr(), &overflow);
    return overflow == 0;
  }
};

struct Number {
  double value;

  explicit Number(handle given) : value(PyFloat_AsDouble(given.ptr())) {}
  static bool accepts(handle given) {
    return PyFloat_Check(given.ptr()) || PyBool_Check(given.ptr()) || Integer::accepts(given) ||
           has_type(given, float32) || has_type(given, bool_);
  }
};

struct OneLabel {
  Label value;

  explicit OneLabel(handle given)
      : value(Integer::accepts(given) ? Label(std::int64_t{Integer(given).value})
                                      : std::string(py::reinterpret_borrow<py::str>(given))) {}
  static bool accepts(handle given) {
    return PyUnicode_Check(given.ptr()) || Integer::accepts(given);
  }
};

// An aligned float64 or float32 ndarray in the machine's byte order.
template <int LeastNdim, int MostNdim = LeastNdim>
struct Array {
  MatrixView matrix;  // a vector is one row, and the matrices of a stack follow one another
  Index ndim, length;

  explicit Array(handle given) {
    const auto array = py::reinterpret_borrow<py::array>(given);
    ndim = array.ndim();
    length = array.shape()[0];
    matrix.values.data = array.data();
    matrix.values.single = array.itemsize() == sizeof(float);
    const Index size = matrix.values.single ? sizeof(float) : sizeof(double);
    matrix.rows = ndim == 1 ? 1 : length * (ndim == 3 ? array.shape()[1] : 1);
    matrix.row_stride = ndim == 1 ? 0 : array.strides()[ndim - 2] / size;
    matrix.cols = array.shape()[ndim - 1];
    matrix.col_stride = array.strides()[ndim - 1] / size;
  }
  VectorView vector() const { return matrix.row(0); }

  static bool accepts(handle given) {
    if (!has_type(given, ndarray)) return false;
    const auto array = py::reinterpret_borrow<py::array>(given);
    const py::dtype dtype = array.dtype();
    if (array.ndim() < LeastNdim || array.ndim() > MostNdim) return false;
    if (dtype.char_() != 'd' && dtype.char_() != 'f') return false;
    const py::ssize_t* strides = array.strides();
    if (array.ndim() == 3 && array.size() > 0 && strides[0] != strides[1] * array.shape()[1])
      return false;
    auto offsets = reinterpret_cast<std::uintptr_t>(array.data());
    for (Index axis = 0; axis < array.ndim(); ++axis) offsets |= strides[axis];
    return (offsets & (dtype.itemsize() - 1)) == 0 &&
           dtype.byteorder() != (PY_LITTLE_ENDIAN ? '>' : '<');
  }
};

// Such an array, or an ArmSet. It must have no column names, which only Python can check.
template <int LeastNdim, int MostNdim>
struct ArmsArray {
  std::optional<Linked<ArmSet>> set;
  Index ndim = 2, length = 0;
  Arms arms = MatrixView();

  explicit ArmsArray(handle given) {
    if (has_type(given, ndarray)) {
      const Array<1, 3> array(given);
      arms = array.matrix;
      ndim = array.ndim;
      length = array.length;
    } else {
      arms = *set.emplace(given).address;
    }
  }
  static bool accepts(handle given) {
    if (has_type(given, ndarray)) return Array<LeastNdim, MostNdim>::accepts(given);
    const Linked<ArmSet> found(given);
    return found.address != nullptr && !found.has_columns();
  }
};

// A contiguous boolean ndarray.
template <int MostNdim>
struct Mask {
  Span<const bool> flags;
  Index columns;

  explicit Mask(handle given) {
    const auto array = py::reinterpret_borrow<py::array>(given);
    flags = {static_cast<const bool*>(array.data()), array.size()};
    columns = array.shape(array.ndim() - 1);
  }
  static bool accepts(handle given) { return is_contiguous<bool>(given, MostNdim); }
};

// A contiguous int64 vector, or a list, tuple or set of integers.
struct Integers {
  std::vector<Index> values;

  explicit Integers(handle given) : values(py::len(given)) {
    if (has_type(given, ndarray)) {
      std::memcpy(values.data(), py::reinterpret_borrow<py::array>(given).data(),
                  values.size() * sizeof(Index));
    } else {
      std::transform(given.begin(), given.end(), values.begin(),
                     [](handle i) { return Integer(i).value; });
    }
  }
  static bool accepts(handle given) {
    PyObject* items = given.ptr();
    if (!PyList_CheckExact(items) && !PyTuple_CheckExact(items) && !PyAnySet_CheckExact(items))
      return is_contiguous<Index>(given, 1);
    return std::all_of(given.begin(), given.end(), Integer::accepts);
  }
};

// A keyword that is left out.
struct Absent {
  explicit Absent(handle /*given*/) {}
  static bool accepts(handle given) { return given.is_none(); }
};

template <class Kind>
struct Maybe : std::optional<Kind> {
  explicit Maybe(handle given) {
    if (!given.is_none()) this->emplace(given);
  }
  static bool accepts(handle given) { return given.is_none() || Kind::accepts(given); }
};

// For an ordinary pybind11 function, whose caller has converted the argument.
template <class Kind>
Kind read(handle given) {
  if (!Kind::accepts(given)) throw py::type_error("an argument has not been converted");
  return Kind(given);
}

template <class>
using HandleFor = handle;

// A function of native arguments, as such a function.
template <class Self, class... Kinds>
auto ordinary(object (*function)(Self&, const Kinds&...)) {
  return
      [=](Self& self, HandleFor<Kinds>... given) { return function(self, read<Kinds>(given)...); };
}

}  // namespace linucb::bindings
