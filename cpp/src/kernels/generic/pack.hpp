// Packing copies rows from the user's memory to a tile in L1, which has one row in each lane.
#pragma once

#include "kernels/generic/lanes.hpp"

// The addresses of N rows from row i on. Past the last row that may be read, they repeat it.
template <class T, int N>
LINUCB_INLINE void locate(const Rows& rows, Index i, const T* (&x)[N]) {
  const MatrixView& matrix = rows.matrix;
  const auto* base = static_cast<const T*>(matrix.values.data);
  const Index stride = matrix.row_stride;
  const Index first = rows.first + i;
  if (rows.picks == nullptr && first + N <= matrix.rows) {
    LINUCB_UNROLL
    for (int r = 0; r < N; ++r) x[r] = base + (first + r) * stride;
  } else if (rows.picks == nullptr) {
    LINUCB_UNROLL
    for (int r = 0; r < N; ++r) x[r] = base + std::min(first + r, matrix.rows - 1) * stride;
  } else {
    const Index last = rows.first + rows.count - 1;
    LINUCB_UNROLL
    for (int r = 0; r < N; ++r) x[r] = base + rows.picks[std::min(first + r, last)] * stride;
  }
}

// Columns j, j + 1, ... of the `lanes` rows at x, one in each vector. From `end` on they are zero.
template <class T>
LINUCB_INLINE void load_columns(const T* const* x, Index j, Index end, Doubles (&square)[lanes]) {
  if (j + lanes <= end) {
    LINUCB_UNROLL
    for (int r = 0; r < lanes; ++r) square[r] = load(x[r] + j);
  } else {
    LINUCB_UNROLL
    for (int r = 0; r < lanes; ++r) square[r] = load(x[r] + j, end - j);
  }
  transpose(square);
}

// Writes columns begin, ..., end − 1 of the `lanes` rows at x to tile + j·pitch, where there is
// room up to a multiple of `lanes`.
template <class T>
LINUCB_INLINE void pack(const Rows& rows, const T* const* x, Index begin, Index end, double* tile,
                        Index pitch) {
  const Index step = rows.matrix.col_stride;
  if (step == 1) {
    for (Index j = begin; j < end; j += lanes) {
      Doubles square[lanes];
      load_columns(x, j, end, square);
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) store(tile + (j + r) * pitch, square[r]);
    }
  } else if (rows.matrix.row_stride == 1 && rows.picks == nullptr) {
    const Index n = x[lanes - 1] - x[0] + 1;
    for (Index j = begin; j < end; ++j) store(tile + j * pitch, load(x[0] + j * step, n));
  } else {
    for (Index j = begin; j < end; ++j) {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) tile[j * pitch + r] = x[r][j * step];
    }
  }
}

// Prefetches x[offset]. That may lie outside the array, so its address is formed as an integer.
template <class T>
LINUCB_INLINE void prefetch(const T* x, Index offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(x) + offset * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

// Prefetches what `pack` will read, given the same arguments, or for what lies `lead` elements on.
template <class T>
LINUCB_INLINE void prefetch(const Rows& rows, const T* const* x, Index begin, Index end,
                            Index lead = 0) {
  const Index step = rows.matrix.col_stride;
  if (step == 1) {
    for (Index j = begin; j < end; j += 64 / sizeof(T)) {
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) prefetch(x[r], lead + j);
    }
  } else {
    for (Index j = begin; j < end; ++j) prefetch(x[lanes - 1], lead + j * step);
  }
}
