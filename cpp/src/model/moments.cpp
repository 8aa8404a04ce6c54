#include "model/moments.hpp"

#include <algorithm>

#include "base/threads.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {
namespace {

constexpr Index chunk_rows = 16 * 127;         // whole blocks of the `moments` kernel
constexpr Index max_partial_values = 1 << 25;  // of the chunks that are summed at once

}  // namespace

Moments::Moments(Index dim) : n_(padded(dim)), values_(n_ * (n_ + 1)), subtracted_(n_) {
  std::fill_n(values_.data(), n_ * (n_ + 1), 0.0);
  std::fill_n(subtracted_.data(), n_, 0.0);
}

void Moments::add(const Prior& prior, double share) {
  const Index d = prior.dim();
  const Scratch<> x(d * d);
  const Scratch<> rewards(d);
  const Scratch<> weights(d);
  for (Index j = 0; j < d; ++j) {
    const auto [y, weight] = prior.row(j, &x[j * d]);
    rewards[j] = y;
    weights[j] = share * weight;
  }
  const Batch batch{{x.data(), d, d}, {rewards.data(), d}, {weights.data(), d}};
  add(batch, batch.all());
}

void Moments::subtract(const Prior& prior) {
  Moments other(prior.dim());
  other.add(prior, 1);
  for (Index j = 0; j < n_; ++j) subtracted_[j] += other.gram()(j, j);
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
  terms_ += std::min(rows.count, chunk_rows) + chunks;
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

Eigen::MatrixXd outer_square(const Eigen::MatrixXd& a) {
  const double zero = 0;
  const Batch columns{{a.data(), a.cols(), a.rows()}, {&zero, a.cols(), 0}};
  Moments moments(a.rows());
  moments.add(columns, columns.all());
  const Panels lower = moments.gram();
  return Eigen::MatrixXd::NullaryExpr(
      a.rows(), a.rows(), [&](Index i, Index j) { return lower(std::max(i, j), std::min(i, j)); });
}

}  // namespace linucb::detail
