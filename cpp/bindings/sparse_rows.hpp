#pragma once

#include <pybind11/numpy.h>

#include <vector>

#include "base/errors.hpp"

namespace linucb::bindings {

namespace py = pybind11;

// The arrays of a SciPy CSR matrix. It may stand for a stack of matrices, one below another.
struct SparseRows {
  std::vector<Index> shape;
  py::array values, columns, starts;  // contiguous, aligned, and of the core's own types
  MatrixView matrix;

  SparseRows(std::vector<Index> full_shape, py::array data, py::array indices, py::array indptr)
      : shape(std::move(full_shape)),
        values(std::move(data)),
        columns(std::move(indices)),
        starts(std::move(indptr)),
        matrix(MatrixView::sparse(first<detail::Reals, float, double>(values),
                                  first<detail::Integers, std::int32_t, std::int64_t>(columns),
                                  first<detail::Integers, std::int32_t, std::int64_t>(starts),
                                  shape.at(0) * (shape.size() == 3 ? shape[1] : 1), shape.back())) {
    detail::require_between<std::size_t>("the ndim of sparse rows", shape.size(), 2, 3);
    bool fits = starts.size() == matrix.rows + 1 && matrix.starts[0] >= 0 &&
                matrix.starts[matrix.rows] <= std::min(values.size(), columns.size());
    for (Index i = 0; fits && i < matrix.rows; ++i) fits = matrix.starts[i] <= matrix.starts[i + 1];
    if (!fits) detail::fail("a sparse matrix has an indptr that does not fit its other arrays");
  }

 private:
  template <class Address, class Narrow, class Wide>
  static Address first(const py::array& array) {
    if (array.itemsize() == sizeof(Narrow)) return static_cast<const Narrow*>(array.data());
    return static_cast<const Wide*>(array.data());
  }
};

}  // namespace linucb::bindings
