// The checks that every layer shares. Each throws std::invalid_argument.
#pragma once

#include <cmath>
#include <sstream>
#include <stdexcept>

#include "base/limits.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// Throws an Error whose message joins the parts. They come by value, so that a hot caller need not
// keep them in memory.
template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {  // NOLINT(performance-*)
  std::ostringstream message;
  message.precision(10);
  (message << ... << parts);
  throw Error(message.str());
}

// A number in a message, with one spelling for every NaN.
struct Shown {
  double value;

  friend std::ostream& operator<<(std::ostream& out, Shown shown) {
    return std::isnan(shown.value) ? out << "NaN" : out << shown.value;
  }
};

// Returns the value, or throws unless low ≤ value ≤ high. A NaN is refused.
template <class T>
T require_between(const char* name, T value, T low, T high) {
  if (!(value >= low && value <= high)) {
    fail(name, " must be between ", low, " and ", high, ", got ", value);
  }
  return value;
}

inline Index require_dim(const char* name, Index dim) {
  return require_between<Index>(name, dim, 1, limit::max_dim);
}

inline void require_positive(const char* name, Index count) {
  if (count < 1) fail(name, " must be at least 1, got ", count);
}

inline void require_size(const char* name, Index size, Index expected, const char* unit) {
  if (size != expected) fail(name, " must have ", expected, " ", unit, ", got ", size);
}

inline void require_all_arms(const char* name, Index given, Index arms) {
  if (given != arms) fail(name, " must cover all ", arms, " arms, got ", given);
}

// Throws if the matrix has a NaN or an infinity, and names the first. With `arms`, the matrix
// stacks that many rows for each row of a batch.
void require_finite(const char* name, const MatrixView& matrix, Index arms = 0);

// Throws the reason why a result from this matrix is not finite: a NaN or an infinity in it, or
// else an overflow.
[[noreturn]] void fail_not_finite(const char* name, const MatrixView& matrix);

}  // namespace linucb::detail
