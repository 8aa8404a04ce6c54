// The calls of a round, on CPython's fast calling convention, since a Python method and pybind11's
// dispatch together cost more than a small round. A fast method stands in front of a Python one. If
// the arguments are all native it calls C++; else it hands them on, with no C++ object alive.
#pragma once

#include <array>
#include <string>
#include <utility>

#include "guarded.hpp"

namespace linucb::bindings {

using Slots = std::array<PyObject*, 8>;

struct PythonMethod {
  object function;
  py::tuple parameters;  // those after `self`
  std::size_t positional;
  std::string name, doc;
  PyMethodDef definition{};

  // Sorts the arguments of a call into `slots`, with None for those left out. False if they do not
  // fit, or a keyword is not interned.
  bool bind(PyObject* const* args, std::size_t count, PyObject* keywords, Slots& slots) const {
    if (count > positional) return false;
    for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = i < count ? args[i] : Py_None;
    for (Py_ssize_t k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
      PyObject** names = PySequence_Fast_ITEMS(parameters.ptr());
      PyObject** found =
          std::find(names + count, names + parameters.size(), PyTuple_GET_ITEM(keywords, k));
      if (found == names + parameters.size()) return false;
      slots[found - names] = args[count + k];
    }
    return true;
  }
};

// If the arguments are of a function's kinds, and any further ones are left out, this calls it and
// sets `result` or Python's error.
template <class... Kinds, std::size_t... I>
bool try_call(object (*function)(Guarded&, const Kinds&...), std::index_sequence<I...> /*each*/,
              Guarded& self, const Slots& slots, PyObject*& result) noexcept {
  try {
    if (!(Kinds::accepts(slots[I]) && ...)) return false;
    if (!std::all_of(slots.begin() + sizeof...(I), slots.end(), Absent::accepts)) return false;
    result = function(self, Kinds(slots[I])...).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (...) {
    return false;  // nothing has changed, and the Python method meets the same error and raises it
  }
  return true;
}

template <class... Kinds>
constexpr auto each_parameter(object (* /*function*/)(Guarded&, const Kinds&...)) {
  return std::index_sequence_for<Kinds...>{};
}

// A method of `cls` that calls the first of the functions to accept its arguments.
template <auto... Functions>
object fast_method(handle cls, const object& function, const py::tuple& parameters,
                   std::size_t positional, const std::string& doc) {
  static PythonMethod* method = nullptr;  // it lives as long as the class: for good
  method =
      new PythonMethod{function, parameters, positional, py::str(function.attr("__name__")), doc};
  const auto enter = +[](PyObject* self, PyObject* const* args, Py_ssize_t count,
                         PyObject* keywords) {
    PyObject* result = nullptr;
    Slots slots;
    if (const Linked<Guarded> policy(self);
        policy.address != nullptr && method->bind(args, count, keywords, slots) &&
        (try_call(Functions, each_parameter(Functions), *policy.address, slots, result) || ...)) {
      return result;
    }
    PyObject* bound = PyMethod_New(method->function.ptr(), self);
    if (bound != nullptr) result = PyObject_Vectorcall(bound, args, count, keywords);
    Py_XDECREF(bound);
    return result;
  };
  method->definition = {method->name.c_str(),
                        reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)),
                        METH_FASTCALL | METH_KEYWORDS, method->doc.c_str()};
  return py::reinterpret_steal<object>(
      PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(cls.ptr()), &method->definition));
}

// Defines a call of a round both ways: as an ordinary method, and as `fast_` + name, which makes a
// fast one.
template <auto Function, auto... Others>
void def_round(py::module_& module, PolicyClass& cls, const std::string& name) {
  cls.def(name.c_str(), ordinary(Function));
  module.def(("fast_" + name).c_str(), fast_method<Function, Others...>);
}

}  // namespace linucb::bindings
