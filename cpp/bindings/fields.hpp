// Settings and saved states as dicts. Each struct lists its fields, so a new one needs no code
// here.
#pragma once

#include <array>
#include <type_traits>

#include "results.hpp"

namespace linucb::bindings {

// Python's names for the values of an enum, in order.
constexpr std::array<const char*, 3> names_of(Rule /*any*/) {
  return {"mixture", "log_det", "worst_case"};
}
constexpr std::array<const char*, 2> names_of(Ties /*any*/) { return {"first", "random"}; }

template <class T>
constexpr bool is_numbers = false;
template <class T>
constexpr bool is_numbers<std::vector<T>> = std::is_arithmetic_v<T>;

template <class Struct>
py::dict to_dict(Struct fields);
template <class... Structs>
void from_dict(const py::dict& given, Structs&... structs);

template <class T>
object to_field(T value) {
  if constexpr (std::is_enum_v<T>) {
    return py::str(names_of(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_same_v<T, Settings>) {
    return to_dict(value);
  } else if constexpr (is_numbers<T>) {
    return to_array(std::move(value));
  } else {
    return py::cast(value);
  }
}

// A prior's array is a read-only view, and not a copy, since reading any setting fetches them all.
inline object to_field(const SharedArray& array) {
  const py::capsule owner(new SharedArray(array),
                          [](void* own) { delete static_cast<SharedArray*>(own); });
  const py::array view = view_of(array.matrix(), owner);
  view.attr("setflags")(false);
  return array.is_matrix() ? object(view) : view[py::int_(0)];
}

template <class T>
object to_field(std::optional<T> value) {
  return value ? to_field(*std::move(value)) : py::none();
}

template <class T>
void from_field(handle given, const char* name, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const py::list names(py::cast(names_of(value)));
    if (!py::isinstance<py::str>(given) || !names.contains(given)) {
      const py::str message = py::str("{} must be one of {}, got {!r}").format(name, names, given);
      py::set_error(py::isinstance<py::str>(given) ? PyExc_ValueError : PyExc_TypeError, message);
      throw py::error_already_set();
    }
    value = static_cast<T>(names.attr("index")(given).cast<int>());
  } else if constexpr (std::is_same_v<T, Settings>) {
    from_dict(given.cast<py::dict>(), value);
  } else if constexpr (is_numbers<T>) {
    const auto array = given.cast<py::array_t<typename T::value_type, py::array::c_style>>();
    value.assign(array.data(), array.data() + array.size());
  } else {
    value = given.cast<T>();
  }
}

inline void from_field(handle given, const char* /*name*/, std::optional<SharedArray>& value) {
  const auto array = native<Array>(given);
  value = array.axes.ndim <= 1 ? SharedArray(array.vector()) : SharedArray(array.matrix());
}

template <class T>
void from_field(handle given, const char* name, std::optional<T>& value) {
  if (is_given(given)) from_field(given, name, value.emplace());
}

// A field that is None is left out.
template <class Struct>
py::dict to_dict(Struct fields) {
  py::dict all;
  Struct::for_each_field([&](const char* name, auto member) {
    if (const object value = to_field(std::move(fields.*member)); is_given(value))
      all[name] = value;
  });
  return all;
}

// Sets the field of this name, and returns whether the struct has one.
template <class Struct>
bool set_field(Struct& fields, const std::string& key, handle given) try {
  bool is_found = false;
  Struct::for_each_field([&](const char* name, auto member) {
    if (key != name) return;
    from_field(given, name, fields.*member);
    is_found = true;
  });
  return is_found;
} catch (const py::cast_error&) {
  throw py::type_error(key + " has the wrong type, or is out of range");
}

// Each entry of the dict must be a field of one of the structs. Other fields stay as they are.
template <class... Structs>
void from_dict(const py::dict& given, Structs&... structs) {
  for (const auto [key, value] : given) {
    if ((set_field(structs, py::str(key), value) || ...)) continue;
    fail("there is no field ", std::string(py::repr(key)), "; it may be from a newer linucb");
  }
}

}  // namespace linucb::bindings
