#include "base/sparse.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace linucb::detail {

Index add_row(const MatrixView& matrix, Index i, double* out, Index stride) {
  if (matrix.factors != nullptr) {
    const VectorView user = matrix.factors[0].row(i);
    const VectorView item = matrix.factors[1].row(i);
    for (Index j = 0; j < user.size; ++j) {
      const double u = user[j];
      for (Index k = 0; k < item.size; ++k) out[(j * item.size + k) * stride] += u * item[k];
    }
    return matrix.cols;
  }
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
  add_row(matrix_, i, row);
  return {row, matrix_.cols};
}

}  // namespace linucb::detail
