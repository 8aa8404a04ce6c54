// The arguments that need no conversion, into which linucb/_inputs.py turns all other input. Each
// kind has `accepts`, and a constructor for a value that it accepts. Neither calls into Python.
#pragma once

#include <pybind11/critical_section.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>
#include <structmember.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "linucb/arm_set.hpp"
#include "policy/roster.hpp"
#include "sparse_rows.hpp"

namespace linucb::bindings {

namespace py = pybind11;
using py::handle;
using py::object;

inline handle ndarray, float32, int64, bool_, sparse_rows;  // the module sets these
inline PyMemberDescrObject* link_slot;                      // Facade._linucb

// What a facade holds in that slot, if it is a tuple of this size; and else null.
inline object link_of(handle value, Index size) {
  if (!PyObject_TypeCheck(value.ptr(), PyDescr_TYPE(link_slot))) return {};
  auto link = py::reinterpret_steal<object>(
      PyMember_GetOne(reinterpret_cast<const char*>(value.ptr()), link_slot->d_member));
  if (!link) PyErr_Clear();
  if (link && PyTuple_Check(link.ptr()) && PyTuple_GET_SIZE(link.ptr()) == size) return link;
  return {};
}

// The C++ object behind a Python policy or ArmSet, found without pybind11's slower lookup by type.
// linucb/_facade.py describes the link. It is kept alive here, since a thread may replace it.
template <class T>
struct Linked {
  object link;
  T* address = nullptr;  // null if the value has no link to a T

  explicit Linked(handle value) : link(link_of(value, 3)) {
    if (!link) return;
    address = static_cast<T*>(PyCapsule_GetPointer(PyTuple_GET_ITEM(link.ptr(), 0), name));
    if (address == nullptr) PyErr_Clear();
  }
  bool has_columns() const { return PyObject_IsTrue(PyTuple_GET_ITEM(link.ptr(), 2)) != 0; }

  static py::capsule capsule(T& compiled) { return py::capsule(&compiled, name); }
  static constexpr const char* name = std::is_same_v<T, ArmSet> ? "ArmSet" : nullptr;
};

inline bool has_type(handle value, handle type) { return py::type::handle_of(value).is(type); }

// For an ordinary pybind11 function, whose caller has converted the argument.
template <class Kind>
Kind read(handle given) {
  if (!Kind::accepts(given)) throw py::type_error("an argument has not been converted");
  return Kind(given);
}

template <class Kind>
struct Maybe : std::optional<Kind> {
  explicit Maybe(handle given) {
    if (!given.is_none()) this->emplace(given);
  }
  static bool accepts(handle given) { return given.is_none() || Kind::accepts(given); }
};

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
  VectorView vector() const { return {&value, 1}; }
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

// An aligned float64 or float32 ndarray in the machine's byte order, or SparseRows.
template <int LeastNdim, int MostNdim = LeastNdim>
struct Array {
  MatrixView matrix;  // a vector is one row, and the matrices of a stack follow one another
  Index ndim, length;
  Index each;  // the rows of one matrix

  explicit Array(handle given) {
    if (MostNdim > 1 && has_type(given, sparse_rows)) {
      const auto& sparse = given.cast<const SparseRows&>();
      take_shape(sparse.shape);
      matrix = sparse.matrix;
      return;
    }
    const auto array = py::reinterpret_borrow<py::array>(given);
    take_shape({array.shape(), array.ndim()});
    matrix.values.data = array.data();
    matrix.values.single = array.itemsize() == sizeof(float);
    const Index size = matrix.values.single ? sizeof(float) : sizeof(double);
    matrix.rows = ndim == 3 ? length * each : each;
    matrix.row_stride = ndim == 1 ? 0 : array.strides()[ndim - 2] / size;
    matrix.cols = array.shape()[ndim - 1];
    matrix.col_stride = array.strides()[ndim - 1] / size;
  }
  VectorView vector() const { return matrix.row(0); }

  static bool accepts(handle given) {
    if (has_type(given, sparse_rows)) {
      const Index ndim = detail::length(given.cast<const SparseRows&>().shape);
      return ndim >= LeastNdim && ndim <= MostNdim;
    }
    if (!has_type(given, ndarray)) return false;
    const auto array = py::reinterpret_borrow<py::array>(given);
    const py::dtype dtype = array.dtype();
    if (array.ndim() < LeastNdim || array.ndim() > MostNdim) return false;
    if (dtype.char_() != 'd' && dtype.char_() != 'f') return false;
    const py::ssize_t* strides = array.strides();
    const bool stack = array.ndim() == 3 && array.size() > 0;
    if (stack && strides[0] != strides[1] * array.shape()[1]) return false;
    auto offsets = reinterpret_cast<std::uintptr_t>(array.data());
    for (Index axis = 0; axis < array.ndim(); ++axis) offsets |= strides[axis];
    return (offsets & (dtype.itemsize() - 1)) == 0 &&
           dtype.byteorder() != (PY_LITTLE_ENDIAN ? '>' : '<');
  }

 private:
  void take_shape(Span<const Index> shape) {
    ndim = shape.size;
    length = shape[0];
    each = ndim == 1 ? 1 : shape[ndim - 2];
  }
};

// An aligned, C-contiguous ndarray of T.
template <class T, int MostNdim>
struct Contiguous {
  py::array_t<T, py::array::c_style> array;

  explicit Contiguous(handle given) : array(py::reinterpret_borrow<decltype(array)>(given)) {}
  static bool accepts(handle given) {
    if (!has_type(given, ndarray) || !py::isinstance<decltype(array)>(given)) return false;
    const auto own = Contiguous(given).array;
    const bool aligned = reinterpret_cast<std::uintptr_t>(own.data()) % alignof(T) == 0;
    return aligned && own.ndim() >= 1 && own.ndim() <= MostNdim;
  }
};

// Labels or row numbers: a contiguous int64 vector, a list or a tuple. In free-threaded Python, a
// critical section keeps other threads from changing the list while it is read.
struct LabelList {
  std::vector<Index> integers;
  std::vector<Label> others;  // all of them, if any is a string

  explicit LabelList(handle given) {
    const py::scoped_critical_section lock(given);
    if (has_type(given, ndarray)) {
      const auto array = Contiguous<Index, 1>(given).array;
      integers.assign(array.data(), array.data() + array.size());
    } else if (const auto all = items(given);
               std::all_of(all.begin(), all.end(), Integer::accepts)) {
      integers.resize(all.size);
      for (Index i = 0; i < all.size; ++i) integers[i] = Integer(all[i]).value;
    } else {
      others.reserve(all.size);
      for (Index i = 0; i < items(given).size; ++i) {  // a signal's handler may change the list
        others.push_back(read<OneLabel>(items(given)[i]).value);
        const bool due = (i + 1) % detail::interrupts::labels == 0;
        if (due && PyErr_CheckSignals() != 0) throw py::error_already_set();
      }
    }
  }
  static bool accepts(handle given) {
    if (!PyList_CheckExact(given.ptr()) && !PyTuple_CheckExact(given.ptr()))
      return Contiguous<Index, 1>::accepts(given);
    return has_only<OneLabel>(given);
  }
  static bool accepts_integers(handle given) {
    if (!PyList_CheckExact(given.ptr())) return Contiguous<Index, 1>::accepts(given);
    return has_only<Integer>(given);
  }
  template <class Kind>
  static bool has_only(handle given) {
    const py::scoped_critical_section lock(given);
    return std::all_of(items(given).begin(), items(given).end(), Kind::accepts);
  }
  static Span<PyObject*> items(handle given) {
    return {PySequence_Fast_ITEMS(given.ptr()), Py_SIZE(given.ptr())};
  }

  Index size() const { return detail::length(integers) + detail::length(others); }
  // Their slots or their positions. It needs no GIL.
  std::vector<Index> find(const detail::Roster& arms,
                          Index (detail::Roster::*place)(const Label&) const) const {
    std::vector<Index> found(size());
    for (Index i = 0; i < detail::length(found); ++i) {
      detail::poll(50);
      found[i] =
          others.empty() ? (arms.*place)(std::int64_t{integers[i]}) : (arms.*place)(others[i]);
    }
    return found;
  }
};

template <int MostNdim>
using Mask = Maybe<Contiguous<bool, MostNdim>>;
using Exclude = Maybe<LabelList>;

// True, False or None.
struct Flag {
  bool value;

  explicit Flag(handle given) : value(given.ptr() == Py_True) {}
  static bool accepts(handle given) { return given.is_none() || PyBool_Check(given.ptr()); }
};

template <class>
using HandleFor = handle;

// A function of native arguments, as such a function.
template <class Self, class... Kinds>
auto taking_handles(object (*function)(Self&, const Kinds&...)) {
  return
      [=](Self& self, HandleFor<Kinds>... given) { return function(self, read<Kinds>(given)...); };
}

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

// An array of these values, flat by default, which takes over the vector's memory if it is large.
// NumPy does not make the copy, since it may release the GIL.
template <class Vector, class T = typename Vector::value_type>
py::array_t<T> to_array(Vector values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {detail::length(values)};
  if (values.size() <= detail::storage::max_copied_result) {
    py::array_t<T> array(std::move(shape));
    std::copy(values.begin(), values.end(), array.mutable_data());
    return array;
  }
  auto owned = std::make_unique<Vector>(std::move(values));
  const py::capsule owner(owned.get(), [](void* all) { delete static_cast<Vector*>(all); });
  return py::array_t<T>(shape, owned.release()->data(), owner);
}

// A view of a row-major matrix, which keeps the matrix's owner alive.
inline py::array view_of(const MatrixView& rows, handle owner) {
  return {
      py::dtype(rows.values.single ? "f" : "d"), {rows.rows, rows.cols}, rows.values.data, owner};
}

}  // namespace linucb::bindings
