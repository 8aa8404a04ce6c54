#include "model/totals.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/sparse.hpp"
#include "base/threads.hpp"

namespace linucb::detail {
namespace {

[[gnu::noinline]] double formed_squared_norm(const MatrixView& rows, Index i) {
  return squared_norm(RowReader(rows)(i));
}

[[gnu::flatten]] Totals range_totals(const Batch& batch, const char* name, Index first, Index end) {
  Totals totals;
  for (Index i = first; i < end; ++i) {
    poll_at_row(i);
    totals.add(row_totals(batch, i, name));
  }
  return totals;
}

}  // namespace

void fail_overflow(const char* subject, const char* term, double sum, double most) {
  fail(subject, " too large and would overflow: the sum of ", term, " over all rows would be ", sum,
       ", and the limit is ", most, "; rescale the data");
}

void Totals::scale(double keep) {
  for (double* sum : {&weight, &features, &rewards}) *sum = flushed(keep * *sum);
}

void require_shapes(const Batch& batch, Index dim, const char* name) {
  require_size(name, batch.x.cols, dim, "features");
  require_size("reward", batch.rewards.size, batch.x.rows, "values, one for each row");
  if (batch.is_weighted()) {
    require_size("weight", batch.weights.size, batch.x.rows, "values, one for each row");
  }
}

Totals row_totals(const Batch& batch, Index i, const char* name) {
  const MatrixView& x = batch.x;
  const double square = x.is_dense() ? squared_norm(x.row(i)) : formed_squared_norm(x, i);
  const double y = batch.rewards[i];
  const double c = batch.weight(i);
  if (!std::isfinite(square)) fail_not_finite(name, batch.x);
  if (!std::isfinite(y)) fail("reward must be finite, got ", Shown{y}, " in row ", i);
  if (!(c >= 0 && std::isfinite(c))) {
    fail("weight must be finite and at least 0, got ", Shown{c}, " in row ", i);
  }
  return {1, c, c * square, c * y * y, c > 0 ? square : 0};
}

[[gnu::flatten]] void row_totals(const Batch& batch, const char* name, Totals* out) {
  for (Index i = 0; i < batch.x.rows; ++i) out[i] = row_totals(batch, i, name);
}

// Chunks of a fixed length are summed apart, so that the bits do not depend on the threads.
Totals batch_totals(const Batch& batch, const char* name) {
  constexpr Index rows_per_sum = 1024;
  const Index n = batch.x.rows;
  if (n == 1) return row_totals(batch, 0, name);
  if (n <= rows_per_sum) return range_totals(batch, name, 0, n);
  const Index chunks = (n + rows_per_sum - 1) / rows_per_sum;
  const Scratch<Totals> sums(chunks);
  try {
    parallel_for(chunks, static_cast<double>(rows_per_sum * (batch.x.cols + 10)), [&](Index i) {
      sums[i] = range_totals(batch, name, i * rows_per_sum, std::min(n, (i + 1) * rows_per_sum));
    });
  } catch (const std::invalid_argument&) {
    range_totals(batch, name, 0, n);  // which names the first bad row
    throw;
  }
  Totals totals;
  for (const Totals& sum : Span(sums.data(), chunks)) totals.add(sum);
  return totals;
}

}  // namespace linucb::detail
