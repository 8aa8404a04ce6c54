#include "model/moments.hpp"

#include <algorithm>

#include "base/threads.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {
namespace {

constexpr Index chunk_rows = 16 * 127;         // whole blocks of the kernel
constexpr Index max_partial_values = 1 << 25;  // of the chunks that are summed at once

}  // namespace

Moments::Moments(Index dim) : n_(padded(dim)), values_(n_ * (n_ + 1)), taken_(n_) {
  std::fill_n(values_.data(), n_ * (n_ + 1), 0.0);
  std::fill_n(taken_.data(), n_, 0.0);
}

Moments::Moments(const Batch& batch, const Rows& rows) : Moments(rows.matrix.cols) {
  add(batch, rows);
}

Moments::Moments(Index dim, const Source& source) : Moments(dim) {
  const Index pitch = dim + 2;  // x, y and c
  const Scratch<> table(dim * pitch);
  double* row = table.data();
  const auto keep = [&](const VectorView& x, double y, double weight) {
    copy(x, row);
    row[dim] = y;
    row[dim + 1] = weight;
    row += pitch;
  };
  source(std::cref(keep));  // a reference, so that nothing is allocated
  const Batch batch{
      {table.data(), dim, dim, pitch, 1}, {&table[dim], dim, pitch}, {&table[dim + 1], dim, pitch}};
  add(batch, {batch.x, 0, dim});
}

Moments::Moments(Index dim, const Source& added, const Source& subtracted) : Moments(dim, added) {
  const Moments other(dim, subtracted);
  for (Index j = 0; j < n_; ++j) taken_[j] = other.gram()(j, j);
  for (Index at = 0; at < n_ * (n_ + 1); ++at) values_[at] -= other.values_[at];
  terms_ += other.terms_;
}

// Each chunk of rows is summed from 0, perhaps on a thread of its own, and the chunks are added in
// order.
void Moments::add(const Batch& batch, const Rows& rows) {
  const Index size = n_ * (n_ + 1);
  const Index chunks = (rows.count + chunk_rows - 1) / chunk_rows;
  const double row_cost = score_cost(n_);
  const auto sum_chunk = [&](Index chunk, double* out) {
    const Index end = std::min(rows.count, (chunk + 1) * chunk_rows);
    for (Index first = chunk * chunk_rows, step = chunk_rows / 16; first < end; first += step) {
      poll(static_cast<double>(step) * row_cost);
      const Rows some{rows.matrix, rows.first + first, std::min(step, end - first), rows.picks};
      kernels().moments(batch, some, {out, n_}, out + n_ * n_);
    }
  };
  terms_ = std::min(rows.count, chunk_rows) + chunks;
  if (chunks == 1) return sum_chunk(0, values_.data());

  const bool is_shared = threads_for(static_cast<double>(rows.count) * row_cost) > 1;
  const Index wave = is_shared ? std::clamp<Index>(max_partial_values / size, 1, chunks) : 1;
  Buffer<double> partials(wave * size);
  for (Index first = 0; first < chunks; first += wave) {
    const Index count = std::min(wave, chunks - first);
    parallel_for(count, chunk_rows * row_cost, [&](Index i) {
      std::fill_n(&partials[i * size], size, 0.0);
      sum_chunk(first + i, &partials[i * size]);
    });
    for (Index i = 0; i < count; ++i) {
      for (Index at = 0; at < size; ++at) values_[at] += partials[i * size + at];
    }
  }
}

}  // namespace linucb::detail
