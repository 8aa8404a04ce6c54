#include "linucb/shared_array.hpp"

#include "base/sparse.hpp"

namespace linucb {

using namespace detail;

SharedArray::SharedArray(const MatrixView& matrix, bool is_matrix)
    : rows_(matrix.rows), cols_(matrix.cols), is_matrix_(is_matrix) {
  std::vector<double> values(rows_ * cols_);
  const RowReader rows(matrix);
  for (Index i = 0; i < rows_; ++i) copy(rows(i), values.data() + i * cols_);
  values_ = std::make_shared<const std::vector<double>>(std::move(values));
}

bool SharedArray::operator==(const SharedArray& other) const {
  return is_matrix_ == other.is_matrix_ && rows_ == other.rows_ && values() == other.values();
}

}  // namespace linucb
