#include "base/errors.hpp"

#include <cmath>
#include <string>

#include "base/sparse.hpp"

namespace linucb::detail {

void require_finite(const char* name, const MatrixView& matrix, Index arms) {
  const RowReader rows(matrix);
  for (Index i = 0; i < matrix.rows; ++i) {
    const VectorView row = rows(i);
    for (Index j = 0; j < row.size; ++j) {
      if (std::isfinite(row[j])) continue;
      const std::string arm = arms > 0 ? ", arm " + std::to_string(i % arms) : "";
      fail(name, " must be finite, got ", Shown{row[j]}, " in row ", arms > 0 ? i / arms : i, arm,
           ", column ", j);
    }
  }
}

void fail_not_finite(const char* name, const MatrixView& matrix) {
  require_finite(name, matrix);
  Index worst = 0;
  double largest = 0;
  const RowReader rows(matrix);
  for (Index i = 0; i < matrix.rows; ++i) {
    const VectorView row = rows(i);
    for (Index j = 0; j < row.size; ++j) {
      if (std::abs(row[j]) <= largest) continue;
      largest = std::abs(row[j]);
      worst = i;
    }
  }
  fail(name, " is too large and would overflow: row ", worst, " reaches ", largest,
       "; rescale the features");
}

}  // namespace linucb::detail
