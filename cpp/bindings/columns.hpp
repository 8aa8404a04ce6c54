#pragma once

#include "arrays.hpp"

namespace linucb::bindings {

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
  // 0, 1, 2, ...: what pandas calls columns that have no names.
  static bool are_default(const Names& list);
  void compare(const Names& given, const char* argument) const;
};

}  // namespace linucb::bindings
