// The public calls of the three entries, on CPython's fast calling convention, since a Python
// method and pybind11's dispatch together cost more than a small round. A fast method stands in
// front of a Python one. It calls the entry itself if all the arguments are native, and otherwise
// hands them to the Python method.
#include <map>
#include <string>

#include "bindings.hpp"

namespace linucb::bindings {
namespace {

struct PythonMethod {
  PyTypeObject* cls;
  object function;
  py::tuple names;                             // the interned names of the parameters after `self`
  std::vector<handle Arguments::*> arguments;  // where each of those parameters goes
  Index positional;                            // how many may be given by position
  std::string name, doc;
  PyMethodDef definition{};

  // Returns false if the call does not fit the signature.
  bool bind(PyObject* const* values, Index count, PyObject* keywords, Arguments& given) const {
    if (count > positional) return false;
    for (Index i = 0; i < count; ++i) given.*arguments[i] = values[i];
    PyObject** first = PySequence_Fast_ITEMS(names.ptr());
    for (Index k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
      PyObject** found =
          std::find(first + count, first + arguments.size(), PyTuple_GET_ITEM(keywords, k));
      if (found == first + arguments.size()) return false;
      given.*arguments[found - first] = values[count + k];
    }
    return true;
  }
};

using Entry = object (*)(SharedPolicy&, const Arguments&);

template <Wanted Result>
object decide_for(SharedPolicy& self, const Arguments& given) {
  return decide(self, Result, given);
}

object top_k(SharedPolicy& self, const Arguments& given) {
  return is_given(given.k) ? decide(self, Wanted::arm, given) : object();
}

// A call with `out` is left to Python, which checks that array.
template <Quantity Result>
object score_for(SharedPolicy& self, const Arguments& given) {
  return is_given(given.out) ? object() : score(self, Result, given);
}

// Returns null with an error set if the call failed, and null with none if Python should take it.
PyObject* try_entry(Entry entry, handle self, const Arguments& given) {
  try {
    const object held = native_of(self);  // the policy, and a capsule with its address
    if (!held || !PyTuple_CheckExact(held.ptr()) || PyTuple_GET_SIZE(held.ptr()) != 2)
      return nullptr;
    void* policy = PyCapsule_GetPointer(PyTuple_GET_ITEM(held.ptr(), 1), nullptr);
    if (policy == nullptr) return nullptr;
    return entry(*static_cast<SharedPolicy*>(policy), given).release().ptr();
  } catch (const std::invalid_argument&) {
    // Nothing has changed. The Python method will meet the same error, and word it.
    return nullptr;
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError, out_of_memory);
  } catch (const std::exception& error) {
    py::set_error(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

// The Python methods behind one fast method, one for each class. CPython passes a compiled method
// no data of its own, so it finds its Python method here, by the class of `self`.
template <Entry Call>
std::vector<PythonMethod*> python_methods;

// The method of self's class, or else of a base class. CPython has checked that there is one.
const PythonMethod& method_of(PyObject* self, const std::vector<PythonMethod*>& methods) {
  const auto is_own = [=](PythonMethod* each) { return Py_IS_TYPE(self, each->cls); };
  const auto is_inherited = [=](PythonMethod* each) { return PyObject_TypeCheck(self, each->cls); };
  const auto own = std::find_if(methods.begin(), methods.end(), is_own);
  return own != methods.end() ? **own : **std::find_if(methods.begin(), own, is_inherited);
}

template <Entry Call>
PyObject* fast_method(PyObject* self, PyObject* const* values, Py_ssize_t count,
                      PyObject* keywords) {
  const PythonMethod& method = method_of(self, python_methods<Call>);
  Arguments given{};
  PyObject* result =
      method.bind(values, count, keywords, given) ? try_entry(Call, self, given) : nullptr;
  if (result != nullptr || PyErr_Occurred() != nullptr) return result;
  result = PyMethod_New(method.function.ptr(), self);
  if (result != nullptr) Py_SETREF(result, PyObject_Vectorcall(result, values, count, keywords));
  return result;
}

template <Entry Call>
object install(PythonMethod* method) {
  const auto function = reinterpret_cast<void (*)()>(fast_method<Call>);
  method->definition = {method->name.c_str(), reinterpret_cast<PyCFunction>(function),
                        METH_FASTCALL | METH_KEYWORDS, method->doc.c_str()};
  python_methods<Call>.push_back(method);
  return py::reinterpret_steal<object>(PyDescr_NewMethod(method->cls, &method->definition));
}

object make_fast_method(object cls, const object& function, const py::tuple& names,
                        Index positional, const std::string& doc) {
  const std::map<std::string, object (*)(PythonMethod*)> installers{
      {"select", install<decide_for<Wanted::arm>>},
      {"choose", install<decide_for<Wanted::arm_and_chance>>},
      {"top_k", install<top_k>},
      {"probabilities", install<decide_for<Wanted::chances>>},
      {"ucb", install<score_for<Quantity::ucb>>},
      {"mean", install<score_for<Quantity::mean>>},
      {"width", install<score_for<Quantity::width>>},
      {"update", install<learn>}};
  std::vector<handle Arguments::*> arguments;
  for (const handle name : names)
    arguments.push_back(argument_named(name.cast<std::string_view>()));
  const std::string name = py::str(function.attr("__name__"));
  auto* type = reinterpret_cast<PyTypeObject*>(cls.release().ptr());
  return installers.at(name)(  // CPython borrows the PythonMethod for good
      new PythonMethod{type, function, names, arguments, positional, name, doc});
}

}  // namespace

void bind_fast_methods(py::module_& module) { module.def("fast_method", make_fast_method); }

}  // namespace linucb::bindings
