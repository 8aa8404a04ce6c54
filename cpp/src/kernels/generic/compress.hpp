// Householder QR of (R | z) stacked on a block of rows (√c·x | √c·y), one block at a time.
// A block is held by columns, each short enough to stay in registers as the reflector.
#pragma once

#include "kernels/generic/pack.hpp"

constexpr int column_vectors = registers / 2;
constexpr Index column_rows = column_vectors * lanes;

LINUCB_INLINE double column_dot(const Doubles (&v)[column_vectors], const double* column) {
  Doubles sums[4] = {};
  LINUCB_UNROLL
  for (int k = 0; k < column_vectors; ++k) {
    sums[k % 4] = madd(v[k], load(column + k * lanes), sums[k % 4]);
  }
  return total((sums[0] + sums[1]) + (sums[2] + sums[3]))[0];
}

// Absorbs a block into the factor (R | z), by one Householder reflection for each column.
inline void reflect(double* factor, Index d, double* block) {
  const Index columns = d + 1;
  for (Index j = 0; j < d; ++j) {
    double* r = factor + j * columns;
    Doubles v[column_vectors];
    LINUCB_UNROLL
    for (int k = 0; k < column_vectors; ++k) v[k] = load(block + j * column_rows + k * lanes);
    const double below = column_dot(v, block + j * column_rows);
    if (below < 1e-290) continue;  // negligible beside any ridge, and its reciprocal overflows
    const double norm = std::copysign(std::sqrt(r[j] * r[j] + below), r[j]);
    const double head = r[j] + norm;
    const double rate = -1 / (norm * head);
    r[j] = -norm;
    for (Index c = j + 1; c < columns; ++c) {
      double* column = block + c * column_rows;
      const double share = madd(head, r[c], column_dot(v, column)) * rate;
      r[c] = madd(share, head, r[c]);
      LINUCB_UNROLL
      for (int k = 0; k < column_vectors; ++k) {
        store(column + k * lanes, madd(splat<Doubles>(share), v[k], load(column + k * lanes)));
      }
    }
  }
}

template <class T>
void compress_as(const Batch& batch, const Rows& rows, double* factor) {
  const Index d = rows.matrix.cols;
  const Scratch<> space((padded(d) + 1) * column_rows);
  double* block = space.data();
  const bool dense = rows.matrix.is_dense();
  for (Index first = 0; first < rows.count; first += column_rows) {
    const Index n = std::min(column_rows, rows.count - first);
    if (n < column_rows || !dense) std::fill_n(block, (d + 1) * column_rows, 0.0);
    for (Index i = 0; !dense && i < n; ++i) {
      add_row(rows.matrix, rows[first + i], block + i, column_rows);
    }
    for (Index i = 0; dense && i < n; i += lanes) {
      const T* x[lanes];
      const T* later[lanes];
      locate(rows, first + i, x);
      locate(rows, first + i + column_rows, later);
      pack(rows, x, 0, d, block + i, column_rows);
      prefetch(rows, later, 0, d);
    }
    for (Index i = 0; i < n; ++i) block[d * column_rows + i] = batch.rewards[rows[first + i]];
    if (n < column_rows || batch.is_weighted()) {
      double scale[column_rows] = {};
      for (Index i = 0; i < n; ++i) scale[i] = std::sqrt(batch.weight(rows[first + i]));
      for (Index c = 0; c <= d; ++c) {
        for (Index i = 0; i < column_rows; ++i) block[c * column_rows + i] *= scale[i];
      }
    }
    reflect(factor, d, block);
  }
}

inline void compress(const Batch& batch, const Rows& rows, double* factor) {
  counts.compressed += rows.count;
  if (rows.matrix.values.is_float32) return compress_as<float>(batch, rows, factor);
  compress_as<double>(batch, rows, factor);
}
