// The calls of a round, on CPython's fast calling convention, since a Python method and pybind11's
// dispatch together cost more than a small round. A fast method stands in front of a Python one. If
// the arguments are all native it calls C++; else it hands them on, with no C++ object alive.
#pragma once

#include <array>
#include <string>

#include "guarded.hpp"

namespace linucb::bindings {

// The arguments in the order of the C++ function. Any that it lacks go to the last.
using Slots = std::array<PyObject*, 8>;

struct PythonMethod {
  PyTypeObject* cls;
  object function;
  object finish;             // turns a tuple of three or more into the method's own
  py::tuple parameters;      // those after `self`
  std::vector<Index> slots;  // of each
  Index positional;
  std::string name, doc;
  PyMethodDef definition{};

  // False if the arguments do not fit, or a keyword is not interned. Those left out are None.
  bool bind(PyObject* const* args, Index count, PyObject* keywords, Slots& bound) const {
    if (count > positional) return false;
    bound.fill(Py_None);
    for (Index i = 0; i < count; ++i) bound[slots[i]] = args[i];
    for (Index k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
      PyObject** names = PySequence_Fast_ITEMS(parameters.ptr());
      PyObject** found =
          std::find(names + count, names + slots.size(), PyTuple_GET_ITEM(keywords, k));
      if (found == names + slots.size()) return false;
      bound[slots[found - names]] = args[count + k];
    }
    return true;
  }
};

template <class... Kinds>
std::index_sequence_for<Kinds...> positions(object (*function)(Guarded&, const Kinds&...));

// If the arguments are of a function's kinds, this calls it and sets `result` or Python's error.
template <class... Kinds, std::size_t... I>
bool try_call(object (*function)(Guarded&, const Kinds&...), std::index_sequence<I...> /*each*/,
              Guarded& self, const Slots& slots, PyObject*& result) {
  try {
    if (!(Kinds::accepts(slots[I]) && ...) || slots.back() != Py_None) return false;
    result = function(self, Kinds(slots[I])...).release().ptr();
  } catch (const std::invalid_argument&) {
    return false;  // nothing has changed, and the Python method meets the same error and raises it
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    py::set_error(PyExc_RuntimeError, error.what());
  }
  return true;
}

// The Python methods that these functions stand in front of: one for each class, kept for good.
template <auto... Functions>
std::vector<PythonMethod*> python_methods;

// A fast method. It calls the first of the functions to accept the arguments.
template <auto... Functions>
PyObject* fast_method(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  const auto& methods = python_methods<Functions...>;
  const auto has_class = [=](PythonMethod* each) { return PyObject_TypeCheck(self, each->cls); };
  const PythonMethod* method = *std::find_if(methods.begin(), methods.end() - 1, has_class);
  PyObject* result = nullptr;
  Slots slots;
  bool done = false;
  if (const Linked<Guarded> own(self); own.address && method->bind(args, count, keywords, slots)) {
    done =
        (try_call(Functions, decltype(positions(Functions))(), *own.address, slots, result) || ...);
  }
  if (!done) {
    result = PyMethod_New(method->function.ptr(), self);
    if (result != nullptr) Py_SETREF(result, PyObject_Vectorcall(result, args, count, keywords));
  } else if (result != nullptr && PyTuple_CheckExact(result) && PyTuple_GET_SIZE(result) > 2) {
    Py_SETREF(result, PyObject_Call(method->finish.ptr(), result, nullptr));
  }
  return result;
}

// Defines a call of a round as an ordinary method, and tells _facade.py how to make a fast one.
template <auto Function, auto... Others>
void def_round(PolicyClass& cls, const char* name, const char* parameters) {
  const auto make = [](object owner, const object& function, const object& finish,
                       const py::tuple& names, const std::vector<Index>& slots, Index positional,
                       const std::string& doc) {
    auto* type = reinterpret_cast<PyTypeObject*>(owner.release().ptr());
    PythonMethod& method = *python_methods<Function, Others...>.emplace_back(new PythonMethod{
        type, function, finish, names, slots, positional, py::str(function.attr("__name__")), doc});
    const auto entry = reinterpret_cast<void (*)()>(fast_method<Function, Others...>);
    method.definition = {method.name.c_str(), reinterpret_cast<PyCFunction>(entry),
                         METH_FASTCALL | METH_KEYWORDS, method.doc.c_str()};
    return py::reinterpret_steal<object>(PyDescr_NewMethod(method.cls, &method.definition));
  };
  cls.def(name, taking_handles(Function));
  cls.attr("fast_calls")[name] =
      py::make_tuple(py::str(parameters).attr("split")(), py::cpp_function(make));
}

}  // namespace linucb::bindings
