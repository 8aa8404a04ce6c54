#include "columns.hpp"

#include <pybind11/stl.h>

#include <algorithm>

namespace linucb::bindings {

bool are_default(const Names& list) {
  for (std::size_t j = 0; j < list.size(); ++j) {
    if (list[j] != std::to_string(j)) return false;
  }
  return true;
}

bool is_reordering(Names a, Names b) {
  if (a == b) return false;
  std::sort(a.begin(), a.end());
  std::sort(b.begin(), b.end());
  return a == b;
}

void Columns::compare(const Names& given, const char* argument) const {
  const bool reordered = is_reordering(given, names);
  if (!reordered && (are_default(given) || are_default(names))) return;
  throw py::value_error(
      py::str("{} must have the columns that the policy learned from, {}, got {}; {}")
          .format(argument, names, given,
                  reordered ? "put them in that order" : "rename them, or pass a plain array"));
}

}  // namespace linucb::bindings
