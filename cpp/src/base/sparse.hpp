// Reading the rows of a matrix that may be sparse, or be given by two factors.
#pragma once

#include <optional>

#include "base/memory.hpp"
#include "base/vectors.hpp"

namespace linucb::detail {

// Adds row i of a matrix that is not dense to `out`, and returns how many entries it holds. It
// throws if one lies outside the matrix.
Index add_row(const MatrixView& matrix, Index i, double* out, Index stride = 1);

// Gives any matrix's rows as vectors. Each is valid until the next is asked for.
class RowReader {
 public:
  explicit RowReader(const MatrixView& matrix) : matrix_(matrix) {
    if (!matrix.is_dense()) dense_.emplace(matrix.cols);
  }

  VectorView operator()(Index i) const { return dense_ ? made_dense(i) : matrix_.row(i); }

 private:
  VectorView made_dense(Index i) const;

  const MatrixView& matrix_;
  std::optional<Scratch<>> dense_;
};

}  // namespace linucb::detail
