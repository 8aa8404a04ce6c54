#pragma once

#include "arrays.hpp"

namespace linucb::bindings {

// 0, 1, 2, ...: what pandas calls columns that have no names.
bool are_default(const Names& list);
// The same names in another order.
bool is_reordering(Names a, Names b);

// The column names that a policy has learned from, so that a later DataFrame whose columns are
// renamed or reordered is refused. Input without names is taken to be in the right order.
struct Columns {
  Names names;

  void check(const Names& given, const char* argument) const {
    if (!given.empty() && !names.empty() && given != names) compare(given, argument);
  }
  // Call it once the rows are learned.
  void adopt(const Names& given) {
    if (!given.empty() && (names.empty() || are_default(names))) names = given;
  }

 private:
  void compare(const Names& given, const char* argument) const;
};

}  // namespace linucb::bindings
