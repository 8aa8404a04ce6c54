// From rows in the user's memory to a tile in L1, with one row in each lane.
#pragma once

#include "kernels/generic/lanes.hpp"

// The address of row i, or of the last row if there is no such row.
template <class T>
LINUCB_INLINE const T* row_address(const Rows& rows, Index i) {
  const auto* base = static_cast<const T*>(rows.matrix.values.data);
  return base + rows[std::min(i, rows.count - 1)] * rows.matrix.row_stride;
}

// Writes column j of the rows i, ..., i + lanes − 1 to tile + j·pitch. The tile has room for the
// padded dimension. Lanes past the last row get finite values if the rows are finite.
template <class T>
LINUCB_INLINE void pack(const Rows& rows, Index i, double* tile, Index pitch) {
  const MatrixView& matrix = rows.matrix;
  const Index d = matrix.cols;
  const Index step = matrix.col_stride;
  if (matrix.row_stride == 1 && rows.picks == nullptr) {
    const T* column = row_address<T>(rows, i);
    const Index n = rows.count - i;
    for (Index j = 0; j < d; ++j) store(tile + j * pitch, load(column + j * step, n));
    return;
  }
  const T* x[lanes];
  LINUCB_UNROLL
  for (int r = 0; r < lanes; ++r) x[r] = row_address<T>(rows, i + r);
  if (step != 1) {
    for (Index j = 0; j < d; ++j) {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) tile[j * pitch + r] = x[r][j * step];
    }
    return;
  }
  for (Index j = 0; j < d; j += lanes) {
    Doubles square[lanes];
    if (j + lanes <= d) {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) square[r] = load(x[r] + j);
    } else {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) square[r] = load(x[r] + j, d - j);
    }
    transpose(square);
    LINUCB_UNROLL
    for (int r = 0; r < lanes; ++r) store(tile + (j + r) * pitch, square[r]);
  }
}
