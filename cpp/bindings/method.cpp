#include "method.hpp"

#include <algorithm>
#include <sstream>

#include "linucb/labels.hpp"

namespace linucb::bindings {

Signature::Signature(const std::string& text, const char* doc)
    : name_(text.substr(0, text.find('('))), doc_(doc), property_(name_ == text) {
  if (property_) return;
  const std::string inside = text.substr(name_.size() + 1, text.size() - name_.size() - 2);
  doc_ = name_ + "($self, /" + (inside.empty() ? "" : ", ") + inside + ")\n--\n\n" + doc;
  std::istringstream words(inside);
  bool keyword_only = false;
  for (std::string word; std::getline(words >> std::ws, word, ',');) {
    keyword_only = keyword_only || word == "*";
    if (word == "*") continue;
    names_.push_back(PyUnicode_InternFromString(word.substr(0, word.find('=')).c_str()));
    if (!keyword_only) ++positional_;
    if (word.find('=') == std::string::npos) ++required_;
  }
}

void Signature::install(handle cls, Function function, std::size_t arity) {
  if (arity != names_.size()) throw std::logic_error(name_ + " does not match its signature");
  definition_ = {name_.c_str(),
                 reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
                 METH_FASTCALL | METH_KEYWORDS, doc_.c_str()};
  auto* type = reinterpret_cast<PyTypeObject*>(cls.ptr());
  auto method = py::reinterpret_steal<object>(PyDescr_NewMethod(type, &definition_));
  if (!method) throw py::error_already_set();
  if (property_) method = py::module_::import("builtins").attr("property")(method);
  py::setattr(cls, name_.c_str(), method);
}

void Signature::bind_keywords(PyObject* const* args, std::size_t count, PyObject* keywords,
                              PyObject** slots) const {
  const auto refuse = [this](const char* problem, PyObject* name) {
    throw py::type_error(name_ + "() " + problem + " " + py::repr(name).cast<std::string>());
  };
  if (count > positional_) {
    throw py::type_error(name_ + "() takes at most " + std::to_string(positional_) +
                         " positional arguments, got " + std::to_string(count));
  }
  std::copy_n(args, count, slots);
  for (Py_ssize_t k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, k);
    auto name = std::find(names_.begin(), names_.end(), keyword);  // interned, as a rule
    if (name == names_.end()) {
      name = std::find_if(names_.begin(), names_.end(),
                          [=](PyObject* known) { return PyUnicode_Compare(known, keyword) == 0; });
    }
    if (name == names_.end()) refuse("got an unexpected keyword argument", keyword);
    PyObject*& slot = slots[name - names_.begin()];
    if (slot != nullptr) refuse("got multiple values for argument", keyword);
    slot = args[count + k];
  }
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (slots[i] == nullptr && i < required_) refuse("is missing the argument", names_[i]);
    if (slots[i] == nullptr) slots[i] = Py_None;
  }
}

void raise_current() noexcept {
  try {
    throw;
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const UnknownLabel& error) {
    py::set_error(PyExc_KeyError, error.what());
  } catch (const std::invalid_argument& error) {
    py::set_error(PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    py::set_error(PyExc_RuntimeError, error.what());
  }
}

}  // namespace linucb::bindings
