#include "arrays.hpp"

#include <algorithm>

namespace linucb::bindings {
namespace {

using namespace py::literals;

handle numpy() {
  static const handle module = py::module_::import("numpy").release();
  return module;
}

bool is_plain_array(handle value) {
  return Py_TYPE(value.ptr()) == py::detail::npy_api::get().PyArray_Type_;
}

[[noreturn]] void fail_type(const char* name, const char* expected, const std::string& got) {
  throw py::type_error(std::string(name) + " must be " + expected + ", got " + got);
}

// A class of a library, or None if the program has not imported it and so can have no instance.
object imported(const char* module, const char* name) {
  const object found = handle(PyImport_GetModuleDict()).attr("get")(module);
  return py::getattr(found, name, py::none());
}

// NumPy would drop the mask, even of a row in a list.
bool holds_masked(handle value, handle masked, int depth = 3) {
  if (py::isinstance(value, masked)) return true;
  if (depth == 0 || !(PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()))) return false;
  return std::any_of(value.begin(), value.end(), [&](handle item) {
    return !PyFloat_CheckExact(item.ptr()) && holds_masked(item, masked, depth - 1);
  });
}

py::array as_array(handle value, const char* name) {
  if (is_plain_array(value)) return py::reinterpret_borrow<py::array>(value);
  if (const object masked = imported("numpy.ma", "MaskedArray");
      !masked.is_none() && holds_masked(value, masked)) {
    fail_type(name, "an array without a mask", "a masked array; use its filled() or compressed()");
  }
  if (py::hasattr(value, "todense")) {
    fail_type(name, "a dense array", "the sparse " + type_name(value) + "; use its toarray()");
  }
  try {
    return numpy().attr("asarray")(value);
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw py::value_error(std::string(name) + " must be a rectangular array: " +
                          py::str(error.value()).cast<std::string>());
  }
}

bool is_readable(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const char code = dtype.char_();
  return (code == 'd' || code == 'f') && dtype.byteorder() == '=' &&
         (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0 &&
         (array.ndim() != 3 || array.strides()[0] == array.strides()[1] * array.shape()[1]);
}

// Mixed DataFrames and huge integers arrive as objects. NumPy would also read "1.5" and None.
void require_real_objects(const py::array& array, const char* name) {
  const py::tuple real =
      py::make_tuple(py::module_::import("numbers").attr("Real"), numpy().attr("bool_"));
  const object decimal = imported("decimal", "Decimal");
  for (const handle item : array.attr("flat")) {
    if (py::isinstance(item, real) || py::type::handle_of(item).is(decimal)) continue;
    fail_type(name, "real numbers", type_name(item));
  }
}

py::array as_reals(handle value, const char* name) {
  py::array array = as_array(value, name);
  if (is_readable(array)) return array;
  const char kind = array.dtype().kind();
  if (kind == 'O') {
    require_real_objects(array, name);
  } else if (kind == 'U' || kind == 'S' || kind == 'T') {
    fail_type(name, "real numbers", "strings");
  } else if (kind != 'f' && kind != 'i' && kind != 'u' && kind != 'b') {
    fail_type(name, "real numbers", py::str(array.dtype()));
  }
  const bool single = kind == 'f' && array.itemsize() <= 4;
  try {
    return array.attr("astype")(single ? "float32" : "float64", "order"_a = "C");
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_OverflowError)) throw;
    throw py::value_error(std::string(name) + " holds a number too large for float64");
  }
}

}  // namespace

Names names_of(handle value, const char* name) {
  if (is_plain_array(value)) return {};
  Names names;
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) {
    for (const handle row : value) {
      if (PySequence_Check(row.ptr()) == 0) break;  // a list of numbers
      const Names own = names_of(row, name);
      if (names.empty()) names = own;
      if (own.empty() || own == names) continue;
      throw py::value_error(std::string(name) + " must have the same columns in every row");
    }
    return names;
  }
  const object series = imported("pandas", "Series");
  const bool is_series = !series.is_none() && py::isinstance(value, series);
  const object labels = py::getattr(value, is_series ? "index" : "columns", py::none());
  if (!py::hasattr(labels, "__len__")) return names;
  for (const handle label : labels) names.push_back(py::str(label));
  return names;
}

void require_flat(handle values, const char* name) {
  if (PyList_Check(values.ptr()) || !py::hasattr(values, "shape")) return;
  if (py::len(values.attr("shape")) != 1) fail_shape(name, "(n,)", values);
}

std::string type_name(handle value) {
  return value.is_none() ? "None" : Py_TYPE(value.ptr())->tp_name;
}

void fail_shape(const char* name, const std::string& expected, handle got) {
  throw py::value_error(std::string(name) + " must have shape " + expected + ", got " +
                        py::str(got.attr("shape")).cast<std::string>());
}

Array::Array(handle value, const char* name, int least, int most, const char* shapes)
    : array_(as_reals(value, name)), source_(value), name_(name) {
  if (ndim() < least || ndim() > most) fail_shape(name, shapes, array_);
  values_.data = array_.data();
  values_.single = array_.dtype().char_() == 'f';
}

Names Array::names() const { return names_of(source_, name_); }

double read_number(handle value, const char* name) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  static const handle common = py::make_tuple(py::type::of(py::int_()), numpy().attr("float32"),
                                              numpy().attr("int64"), numpy().attr("bool_"))
                                   .release();
  if (py::isinstance(value, common)) {  // spares them the way through an array
    const double number = PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return number;
    PyErr_Clear();
  }
  return Array(value, name, 0, 0, "(), that of a number").vector()[0];
}

Index read_integer(handle value, const char* name) {
  PyObject* integer = nullptr;
  // By name, since NumPy 1 would read its own booleans as integers.
  if (PyLong_CheckExact(value.ptr()) || type_name(value).find("bool") == std::string::npos) {
    integer = PyNumber_Index(value.ptr());
  }
  if (integer == nullptr) {
    PyErr_Clear();
    fail_type(name, "an integer", type_name(value));
  }
  const auto owned = py::reinterpret_steal<object>(integer);
  int overflow = 0;
  const Index number = PyLong_AsLongLongAndOverflow(owned.ptr(), &overflow);
  if (overflow != 0) throw py::value_error(std::string(name) + " must fit in 64 bits");
  return number;
}

std::uint64_t read_seed(handle value) {
  if (PyBool_Check(value.ptr()) || PyIndex_Check(value.ptr()) == 0) {
    fail_type("seed", "an integer", type_name(value));
  }
  const py::int_ integer(py::reinterpret_borrow<object>(value));
  const std::uint64_t seed = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return seed;
  PyErr_Clear();
  throw py::value_error("seed must be between 0 and 2**64 - 1, got " +
                        py::str(handle(integer)).cast<std::string>());
}

bool read_flag(handle value, const char* name) {
  if (value.is_none() || PyBool_Check(value.ptr())) return value.ptr() == Py_True;
  if (!py::isinstance(value, numpy().attr("bool_"))) fail_type(name, "a bool", type_name(value));
  return value.cast<bool>();
}

std::vector<Index> read_integers(handle values, const char* name) {
  require_flat(values, name);
  if (is_plain_array(values)) {
    const auto array = py::reinterpret_borrow<py::array>(values);
    if (array.dtype().kind() == 'i') {
      const py::array_t<Index, py::array::c_style | py::array::forcecast> integers(array);
      std::vector<Index> list(integers.size());
      std::copy_n(static_cast<const char*>(py::array(integers).data()), integers.nbytes(),
                  reinterpret_cast<char*>(list.data()));  // it may be unaligned
      return list;
    }
  }
  if (!py::isinstance<py::iterable>(values) || PyUnicode_Check(values.ptr()) ||
      PyBytes_Check(values.ptr())) {
    fail_type(name, "a collection of integers", type_name(values));
  }
  const std::string each = std::string("each entry of ") + name;
  std::vector<Index> list;
  for (const handle item : values) list.push_back(read_integer(item, each.c_str()));
  return list;
}

py::array read_mask(handle value, int most, const char* shapes) {
  py::array mask = as_array(value, "available");
  const char kind = mask.dtype().kind();
  if (kind != 'b' && mask.size() > 0) {
    fail_type(
        "available", "booleans, one for each arm",
        kind == 'O' && mask.ndim() == 0 ? type_name(value) : std::string(py::str(mask.dtype())));
  }
  if (mask.ndim() < 1 || mask.ndim() > most) fail_shape("available", shapes, mask);
  return py::array::ensure(mask, py::array::c_style);
}

ArmsArgument::ArmsArgument(handle value, int least, int most, const char* shapes) {
  if (!is_plain_array(value) && is_a<NamedSet>(value)) {
    set_ = &unwrap<NamedSet>(value);
  } else {
    array_.emplace(value, "arms", least, most, shapes);
  }
}

Outcomes::Outcomes(handle reward, handle weight, bool batch, Index n) {
  if (batch) {
    rewards = reward_array_.emplace(reward, "reward", 1, 1, "(n,) for n rows").vector();
    if (weight.is_none()) return;
    weights = weight_array_.emplace(weight, "weight", 0, 1, "() or (n,)").vector(n);
  } else {
    reward_ = read_number(reward, "reward");
    if (!weight.is_none()) weight_ = read_number(weight, "weight");
    rewards = {&reward_, 1};
    weights = {&weight_, 1};
  }
}

py::array_t<double> output(handle out, Index n, const std::optional<Array>& input) {
  if (out.is_none()) return py::array_t<double>(n);
  if (!py::isinstance<py::array>(out)) fail_type("out", "a float64 array", type_name(out));
  const py::array array = as_array(out, "out");
  if (!py::isinstance<py::array_t<double>>(array)) {
    fail_type("out", "a float64 array", py::str(array.dtype()));
  }
  if (array.ndim() != 1 || array.size() != n)
    fail_shape("out", "(" + std::to_string(n) + ",)", array);
  if (!array.writeable() || (array.flags() & py::array::c_style) == 0 || !is_readable(array)) {
    throw py::value_error("out must be writeable, aligned and contiguous");
  }
  if (input && numpy().attr("may_share_memory")(array, input->array()).cast<bool>()) {
    throw py::value_error("out must not overlap arms");
  }
  return py::reinterpret_borrow<py::array_t<double>>(out);
}

}  // namespace linucb::bindings
