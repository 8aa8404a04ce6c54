#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "linucb/view.hpp"

namespace linucb {

// An immutable copy of a vector or a matrix, in float64. Copies of it share the values.
class SharedArray {
 public:
  SharedArray(const VectorView& vector) : SharedArray(MatrixView::of_row(vector), false) {}
  SharedArray(const MatrixView& matrix) : SharedArray(matrix, true) {}
  template <class A, class = std::enable_if_t<detail::is_real<detail::Element<const A>>>>
  SharedArray(const A& array)
      : SharedArray(std::conditional_t<detail::is_vector<A>(), VectorView, MatrixView>(array)) {}

  bool is_matrix() const { return is_matrix_; }
  // A vector is one row.
  MatrixView matrix() const { return {values_->data(), rows_, cols_}; }
  const std::vector<double>& values() const { return *values_; }  // row-major

  bool operator==(const SharedArray& other) const;
  bool operator!=(const SharedArray& other) const { return !(*this == other); }

 private:
  SharedArray(const MatrixView& matrix, bool is_matrix);

  std::shared_ptr<const std::vector<double>> values_;
  Index rows_, cols_;
  bool is_matrix_;
};

}  // namespace linucb
