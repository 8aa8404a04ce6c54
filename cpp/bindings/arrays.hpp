// The one place that reads Python's arrays and numbers. `name` is the argument that an error
// blames.
#pragma once

#include <pybind11/numpy.h>

#include <optional>
#include <string>
#include <vector>

#include "linucb/arm_set.hpp"
#include "linucb/view.hpp"
#include "method.hpp"

namespace linucb::bindings {

using Shape = std::vector<Index>;
using Names = std::vector<std::string>;

std::string type_name(handle value);
[[noreturn]] void fail_shape(const char* name, const std::string& expected, handle got);

// Any array-like of real numbers. Aligned, native float64 and float32 arrays are read in place.
class Array {
 public:
  // `shapes` describes what is allowed: from `least` to `most` dimensions.
  Array(handle value, const char* name, int least, int most, const char* shapes);

  Index ndim() const { return array_.ndim(); }
  Index shape(Index axis) const { return array_.shape()[axis]; }
  const py::array& array() const { return array_; }
  Names names() const;

  // Whether these are n rows, and not one. An empty list is a batch of none.
  bool is_batch() const { return ndim() == 2 || shape(0) == 0; }
  MatrixView rows(Index dim) const {
    return ndim() == 1 && shape(0) == 0 ? MatrixView(values_, 0, dim) : matrix();
  }

  // A number is repeated `count` times.
  VectorView vector(Index count = 1) const {
    return ndim() == 0 ? VectorView(values_, count, 0) : VectorView(values_, shape(0), stride(0));
  }
  // A vector is one row, and the matrices of a stack follow one another.
  MatrixView matrix() const {
    const Index last = ndim() - 1;
    if (last == 0) return MatrixView::of_row(vector());
    const Index rows = last == 1 ? shape(0) : shape(0) * shape(1);
    return {values_, rows, shape(last), stride(last - 1), stride(last)};
  }

 private:
  Index stride(Index axis) const { return array_.strides()[axis] / (values_.single ? 4 : 8); }

  py::array array_;
  detail::Reals values_;
  handle source_;
  const char* name_;
};

// The columns of a DataFrame, or the index of a Series or of each Series in a list; else empty.
Names names_of(handle value, const char* name);
// Refuses a table, which iteration would read as its column names.
void require_flat(handle values, const char* name);

double read_number(handle value, const char* name);
Index read_integer(handle value, const char* name);
std::uint64_t read_seed(handle value);
bool read_flag(handle value, const char* name);
// Integers from an array or any other iterable.
std::vector<Index> read_integers(handle values, const char* name);
// Booleans only, C-ordered.
py::array read_mask(handle value, int most, const char* shapes);

// An ArmSet, with the column names of the DataFrame that it was made from.
struct NamedSet {
  ArmSet set;
  Names names;
};

// An ArmSet, or an array as above.
class ArmsArgument {
 public:
  ArmsArgument(handle value, int least, int most, const char* shapes);

  Arms arms() const { return set_ != nullptr ? Arms(set_->set) : Arms(array_->matrix()); }
  Index ndim() const { return set_ != nullptr ? 2 : array_->ndim(); }
  Names names() const { return set_ != nullptr ? set_->names : array_->names(); }
  const std::optional<Array>& array() const { return array_; }

 private:
  const NamedSet* set_ = nullptr;
  std::optional<Array> array_;
};

// `reward` and `weight`: a number each for one row, or a vector for n. One weight may serve all.
class Outcomes {
 public:
  Outcomes(handle reward, handle weight, bool batch, Index n);
  Outcomes(const Outcomes&) = delete;
  Outcomes& operator=(const Outcomes&) = delete;

  VectorView rewards, weights;

 private:
  double reward_ = 0, weight_ = 1;
  std::optional<Array> reward_array_, weight_array_;
};

// Where a call writes n results: a new array, or the caller's if it is suitable.
py::array_t<double> output(handle out, Index n, const std::optional<Array>& input);

template <class T>
Span<T> span(py::array_t<T>& array) {
  return {array.mutable_data(), array.size()};
}

// An array that takes over a vector's memory.
template <class T>
py::array_t<T> to_array(std::vector<T> values, const Shape& shape) {
  if (values.size() <= 4096) return py::array_t<T>(shape, values.data());
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return py::array_t<T>(shape, owned->data(), owner);
}

template <class T>
py::array_t<T> to_array(std::vector<T> values) {
  const auto size = static_cast<Index>(values.size());
  return to_array(std::move(values), {size});
}

// A matrix with this many columns.
inline py::array_t<double> to_rows(std::vector<double> values, Index columns) {
  const Index rows = static_cast<Index>(values.size()) / columns;
  return to_array(std::move(values), {rows, columns});
}

}  // namespace linucb::bindings
