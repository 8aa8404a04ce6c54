#include "model/panels.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {

void copy_factor(const double* model, Index d, const Panels& w) {
  for (Index top = 0; top < d; top += panel) {
    std::copy_n(model + entry(d, top, 0), std::min(d, top + panel) * panel, &w(top, 0));
  }
}

void mirror(const Panels& matrix) {
  for (Index i = 0; i < matrix.cols; i += panel) {
    for (Index j = 0; j < i; j += panel) block(matrix, j, i) = block(matrix, i, j).transpose();
  }
}

bool factorise(const Panels& s) {
  const Index n = s.cols;
  for (Index j = 0; j < n; j += panel) {
    poll(panel * score_cost(n));
    kernels().multiply(s, {j, n}, j, -1, s, s, {0, j});
    auto diagonal = block(s, j, j);
    for (Index k = 0; k < panel; ++k) {
      for (Index earlier = 0; earlier < k; ++earlier) {
        diagonal.col(k) -= diagonal.col(earlier) * diagonal(k, earlier);
      }
      if (!(diagonal(k, k) > 0)) return false;
      diagonal.col(k).head(k).setZero();
      diagonal.col(k) /= std::sqrt(diagonal(k, k));
    }
    kernels().solve(s, {j + panel, n}, j, s);
  }
  return true;
}

void divide(const Panels& matrix, Range rows, Index first, const Panels& factor) {
  for (Index j = first; j < factor.cols; j += panel) {
    kernels().multiply(matrix, rows, j, -1, matrix, factor, {first, j});
    kernels().solve(matrix, rows, j, factor);
  }
}

}  // namespace linucb::detail
