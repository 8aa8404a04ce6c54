// Eigen's views of a model, and algebra on matrices that lie in panels.
#pragma once

#include <Eigen/Core>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

using Block = Eigen::Matrix<double, panel, panel>;
using Column = Eigen::Matrix<double, panel, 1>;

// A matrix of zeros in working memory. Its number of rows is padded.
class ScratchPanels : Scratch<>, public Panels {
 public:
  ScratchPanels(Index rows, Index columns)
      : Scratch(padded(rows) * columns), Panels{data(), columns} {
    std::fill_n(values, padded(rows) * columns, 0.0);
  }
};

inline auto as_vector(Span<const double> values) {
  return Eigen::VectorXd::Map(values.data, values.size);
}

// The 8 × 8 block at (i, j).
inline auto block(const Panels& matrix, Index i, Index j) { return Block::Map(&matrix(i, j)); }
// The 8 rows from `top` on.
inline auto panel_of(const Panels& matrix, Index top) {
  return Eigen::Matrix<double, panel, Eigen::Dynamic>::Map(&matrix(top, 0), panel, matrix.cols);
}

// Row i of a model's W, up to its diagonal.
template <class T>
auto factor_row(T* model, Index d, Index i) {
  return Eigen::VectorXd::Map(model + entry(d, i, 0), i + 1, Eigen::InnerStride<panel>());
}

// The 8 rows of a model's W from `top` on, up to their last diagonal entry. Rows past d are 0.
inline auto factor_panel(const double* model, Index d, Index top) {
  return Eigen::Matrix<double, panel, Eigen::Dynamic>::Map(model + entry(d, top, 0), panel,
                                                           std::min(d, top + panel));
}

// Writes a model's W into a matrix of zeros.
void copy_factor(const double* model, Index d, const Panels& w);
// Fills the blocks above the diagonal of a symmetric matrix from those below it.
void mirror(const Panels& matrix);
// Turns the lower triangle of S into its Cholesky factor. False if it has none.
bool factorise(const Panels& s);
// Multiplies some rows of a matrix by C⁻ᵀ, for a lower-triangular `factor` C. Those rows must be 0
// before column `first`.
void divide(const Panels& matrix, Range rows, Index first, const Panels& factor);

}  // namespace linucb::detail
