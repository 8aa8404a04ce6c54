// Borrowed arrays: a pointer, a shape and strides, counted in elements.
// Eigen objects and standard containers convert to these implicitly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace linucb {

using Index = std::ptrdiff_t;

namespace detail {

template <class A>
using Element = std::remove_pointer_t<decltype(std::declval<A&>().data())>;

template <class A, class = void>
inline constexpr bool is_strided = false;
template <class A>
inline constexpr bool is_strided<A, std::void_t<decltype(std::declval<A&>().innerStride())>> = true;

template <class A, class = void>
inline constexpr bool is_sparse = false;
template <class A>
inline constexpr bool is_sparse<A, std::void_t<decltype(std::declval<A&>().outerIndexPtr())>> =
    true;

template <class T>
inline constexpr bool is_float = std::is_same_v<std::remove_const_t<T>, float>;
template <class T>
inline constexpr bool is_real = is_float<T> || std::is_same_v<std::remove_const_t<T>, double>;

// The address of a float or of a double.
struct Reals {
  const void* data = nullptr;
  bool is_float32 = false;

  Reals() = default;
  Reals(const double* first) : data(first) {}
  Reals(const float* first) : data(first), is_float32(true) {}

  Reals operator+(Index n) const {
    return is_float32 ? Reals(static_cast<const float*>(data) + n)
                      : Reals(static_cast<const double*>(data) + n);
  }
  double operator[](Index i) const {
    return is_float32 ? static_cast<const float*>(data)[i] : static_cast<const double*>(data)[i];
  }
};

// The address of a 32-bit or of a 64-bit integer.
struct Integers {
  const void* data = nullptr;
  bool wide = false;

  Integers() = default;
  Integers(const std::int32_t* first) : data(first) {}
  Integers(const std::int64_t* first) : data(first), wide(true) {}

  Integers operator+(Index n) const {
    return wide ? Integers(static_cast<const std::int64_t*>(data) + n)
                : Integers(static_cast<const std::int32_t*>(data) + n);
  }
  Index operator[](Index i) const {
    return wide ? static_cast<const std::int64_t*>(data)[i]
                : static_cast<const std::int32_t*>(data)[i];
  }
};

template <class A>
constexpr bool is_vector() {
  if constexpr (is_strided<A>) return A::IsVectorAtCompileTime;
  return true;
}

template <class A>
constexpr bool is_contiguous() {
  if constexpr (is_strided<A>) return A::InnerStrideAtCompileTime == 1 && A::IsVectorAtCompileTime;
  return true;
}

}  // namespace detail

// Contiguous elements, such as those of a std::vector.
template <class T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  Span() = default;
  Span(T* first, Index count) : data(first), size(count) {}
  template <class A, class = std::enable_if_t<std::is_convertible_v<detail::Element<A>*, T*> &&
                                              detail::is_contiguous<std::decay_t<A>>()>>
  Span(A&& array) : data(array.data()), size(static_cast<Index>(array.size())) {}

  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  Span(const Span<U>& other) : data(other.data), size(other.size) {}

  T& operator[](Index i) const { return data[i]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
};

// A read-only vector of doubles or floats.
struct VectorView {
  detail::Reals values;
  Index size = 0;
  Index stride = 1;

  VectorView() = default;
  VectorView(detail::Reals first, Index count, Index step = 1)
      : values(first), size(count), stride(step) {}
  template <class A, class = std::enable_if_t<detail::is_real<detail::Element<const A>>>>
  VectorView(const A& array) : values(array.data()), size(static_cast<Index>(array.size())) {
    if constexpr (detail::is_strided<A>) {
      static_assert(A::IsVectorAtCompileTime, "expected a vector, not a matrix");
      stride = array.innerStride();
    }
  }

  double operator[](Index i) const { return values[i * stride]; }
};

// A read-only matrix of doubles or floats, with one arm or observation in each row. It is
// dense, or in compressed sparse rows.
struct MatrixView {
  detail::Reals values;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 1;
  // In a sparse matrix, with s = i·row_stride, row i has values[k] in column columns[k] for each k
  // from starts[s] to starts[s + 1] − 1. Entries in one place add up. Its `col_stride` is 0, so it
  // fails any test for adjacent columns.
  detail::Integers columns, starts;
  // If `factors` is set, row i is factors[0].row(i) ⊗ factors[1].row(i). Only `update` takes such a
  // view.
  const MatrixView* factors = nullptr;

  MatrixView() = default;
  // An n × d matrix at an address of doubles or floats: row-major, or with these strides.
  MatrixView(detail::Reals first, Index n, Index d) : MatrixView(first, n, d, d, 1) {}
  MatrixView(detail::Reals first, Index n, Index d, Index row_step, Index col_step)
      : values(first), rows(n), cols(d), row_stride(row_step), col_stride(col_step) {}
  template <class A, class = std::enable_if_t<detail::is_strided<A>>>
  MatrixView(const A& matrix)
      : MatrixView(matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(),
                   matrix.colStride()) {}
  template <class A, std::enable_if_t<detail::is_sparse<A>, int> = 0>
  MatrixView(const A& matrix)
      : MatrixView(sparse(matrix.valuePtr(), matrix.innerIndexPtr(), matrix.outerIndexPtr(),
                          matrix.rows(), matrix.cols())) {
    static_assert(A::IsRowMajor, "a sparse matrix must be row-major");
    if (!matrix.isCompressed()) throw std::invalid_argument("a sparse matrix must be compressed");
  }

  // An n × d matrix from the three arrays of the CSR format, with indices of 32 or 64 bits.
  static MatrixView sparse(detail::Reals values, detail::Integers columns, detail::Integers starts,
                           Index n, Index d) {
    MatrixView matrix(values, n, d, 1, 0);
    matrix.columns = columns;
    matrix.starts = starts;
    return matrix;
  }

  // The matrix whose only row is x.
  static MatrixView of_row(const VectorView& x) { return {x.values, 1, x.size, 0, x.stride}; }

  bool is_sparse() const { return starts.data != nullptr; }
  bool is_dense() const { return !is_sparse() && factors == nullptr; }
  // Row i of a dense matrix.
  VectorView row(Index i) const { return {values + i * row_stride, cols, col_stride}; }
  // Rows first, first + step, ..., `count` in all, of a dense or sparse matrix.
  MatrixView slice(Index first, Index count, Index step = 1) const {
    MatrixView some = *this;
    if (is_sparse()) {
      some.starts = starts + first * row_stride;
    } else {
      some.values = values + first * row_stride;
    }
    some.rows = count;
    some.row_stride *= step;
    return some;
  }
};

// Which of K arms may be chosen, and what is added to their scores. An arm may be chosen only if
// `available`, `exclude` and `among` all allow it, which each does if it is left out. In a batch of
// m decisions, `available` and `offset` have K values for all, or K for each.
struct Filter {
  Span<const bool> available{};              // whether each arm may be chosen
  Span<const Index> exclude{};               // the positions of arms that may not be chosen
  std::optional<Span<const Index>> among{};  // the only positions that may be, each listed once
  Span<const double> offset{};               // a number to add to each arm's score
  std::optional<double> epsilon{};           // an ε for this call, in place of the policy's own
  // With m + 1 starts, each decision has a list of its own. That of decision i is entries starts[i]
  // to starts[i + 1] − 1 of `exclude` or of `among`.
  Span<const Index> exclude_starts{}, among_starts{};
};

// The members of a VectorLinUCB that a call is for, by number. They may repeat. By default, all.
using Members = std::optional<Span<const Index>>;

}  // namespace linucb
