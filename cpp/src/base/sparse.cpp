#include "base/sparse.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace linucb::detail {

Index add_sparse_row(const MatrixView& matrix, Index i, double* out, Index stride) {
  const Index begin = matrix.starts[i * matrix.row_stride];
  const Index end = matrix.starts[i * matrix.row_stride + 1];
  for (Index k = begin; k < end; ++k) {
    const Index j = matrix.columns[k];
    if (j < 0 || j >= matrix.cols) {
      fail("a sparse matrix of ", matrix.cols, " columns has an entry in column ", j);
    }
    out[j * stride] += matrix.values[k];
  }
  return end - begin;
}

VectorView RowReader::made_dense(Index i) const {
  double* row = dense_.value().data();
  std::fill_n(row, matrix_.cols, 0.0);
  add_sparse_row(matrix_, i, row);
  return {row, matrix_.cols};
}

}  // namespace linucb::detail
