// Methods on CPython's fast calling convention. pybind11's own dispatch costs more than a whole
// small round, so it keeps the classes and the arrays, and calls come this way.
#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace linucb::bindings {

namespace py = pybind11;
using py::handle;
using py::object;

// A Python signature, such as "top_k(arms, k, *, exclude=None)".
class Signature {
 public:
  Signature(const std::string& text, const char* doc);

  // Sorts the arguments of a call into `slots`, with None for those left out.
  void bind(PyObject* const* args, std::size_t count, PyObject* keywords, PyObject** slots) const {
    if (keywords != nullptr || count < required_ || count > positional_) {
      return bind_keywords(args, count, keywords, slots);
    }
    for (std::size_t i = 0; i < names_.size(); ++i) slots[i] = i < count ? args[i] : Py_None;
  }

  using Function = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);
  // Sets the method, or a property if the signature has no parentheses, on a class.
  void install(handle cls, Function function, std::size_t arity);

 private:
  void bind_keywords(PyObject* const* args, std::size_t count, PyObject* keywords,
                     PyObject** slots) const;

  std::string name_, doc_;
  bool property_;
  std::vector<PyObject*> names_;
  std::size_t required_ = 0, positional_ = 0;
  PyMethodDef definition_{};
};

// Sets Python's error from the exception being handled.
void raise_current() noexcept;

// The C++ object of an instance of its class.
template <class T>
T& unwrap(handle self) {
  auto* instance = reinterpret_cast<py::detail::instance*>(self.ptr());
  if (!instance->simple_layout) return self.cast<T&>();
  if (!instance->simple_holder_constructed) throw py::type_error("__init__ was never called");
  return *static_cast<T*>(instance->simple_value_holder[0]);
}

template <class T>
bool is_a(handle value) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(py::type::handle_of<T>().ptr());
  return PyObject_TypeCheck(value.ptr(), type);
}

template <class Body, class Self, std::size_t... I>
object call(const Body& body, Self& self, [[maybe_unused]] PyObject* const* slots,
            std::index_sequence<I...> /*positions*/) {
  using Result = decltype(body(self, handle(slots[I])...));
  if constexpr (std::is_void_v<Result>) {
    body(self, handle(slots[I])...);
    return py::none();
  } else if constexpr (std::is_base_of_v<object, Result>) {
    return body(self, handle(slots[I])...);
  } else {
    return py::cast(body(self, handle(slots[I])...));
  }
}

template <class Body, class Result, class Self, class... Args>
constexpr std::size_t arity_of(Result (Body::* /*call*/)(Self&, Args...) const) {
  return sizeof...(Args);
}

// Defines a method from a lambda that takes the object and a handle for each parameter.
template <class Self, class Body>
void def(py::class_<Self>& cls, const std::string& text, const char* doc, Body body) {
  constexpr std::size_t arity = arity_of(&Body::operator());
  static std::optional<Body> kept;  // each lambda has its own type, and so its own statics
  static Signature* signature = nullptr;
  kept.emplace(body);
  signature = new Signature(text, doc);  // lives as long as the class: for good
  const auto enter = [](PyObject* self, PyObject* const* args, Py_ssize_t count,
                        PyObject* keywords) -> PyObject* {
    try {
      std::array<PyObject*, arity> slots{};
      signature->bind(args, count, keywords, slots.data());
      return call(*kept, unwrap<Self>(self), slots.data(), std::make_index_sequence<arity>{})
          .release()
          .ptr();
#ifdef __GLIBCXX__
    } catch (abi::__forced_unwind&) {  // how Python ends a daemon thread at exit
      throw;
#endif
    } catch (...) {
      raise_current();
      return nullptr;
    }
  };
  signature->install(cls, enter, arity);
}

}  // namespace linucb::bindings
