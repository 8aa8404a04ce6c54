// Sums of squared products in float32, for bounds on widths: Σ⟨x, g⟩² over the latest gains, and
// ‖Wx‖². A vector holds one entry of as many gains, or rows of W, as it has lanes. Such a panel
// meets a group of rows x at a time.
#pragma once

#include "kernels/generic/score.hpp"

constexpr int float_lanes = lanes_of<Floats>;
constexpr int row_group = 8;  // enough sums to hide the latency of each

// Rows i, i + 1, ... as floats, and the squares that are summed for each.
template <class T>
struct RowGroup {
  const float* x[row_group];
  const T* next[row_group];  // the group after, to prefetch
  Floats squares[row_group] = {};

  // Rows of doubles are rounded to floats in `space`.
  LINUCB_INLINE RowGroup(const Rows& rows, Index i, float* space) {
    const T* given[row_group];
    locate(rows, i, given);
    locate(rows, i + row_group, next);
    for (int r = 0; r < row_group; ++r) {
      if constexpr (std::is_same_v<T, float>) {
        x[r] = given[r];
      } else {
        x[r] = space;
        space = std::copy_n(given[r], rows.matrix.cols, space);
      }
    }
  }

  // sums[r] += the products of row r with each vector of a panel that has this many columns.
  LINUCB_INLINE void multiply(const float* values, Index columns, bool prefetches,
                              Floats (&sums)[row_group]) const {
    for (Index j = 0; j < columns;) {
      for (int r = 0; prefetches && r < row_group; ++r) prefetch(next[r], j);
      for (const Index end = std::min<Index>(columns, j + 64 / sizeof(T)); j < end; ++j) {
        const auto column = load<Floats>(values + j * float_lanes);
        LINUCB_UNROLL
        for (int r = 0; r < row_group; ++r) sums[r] = madd(splat<Floats>(x[r][j]), column, sums[r]);
      }
    }
  }

  // Adds up the lanes of each row's squares, and writes the first `count` totals.
  LINUCB_INLINE void write(double* out, Index count) const {
    LINUCB_UNROLL
    for (int first = 0; first < row_group; first += lanes) {
      Doubles halves[lanes];
      LINUCB_UNROLL
      for (int r = 0; r < lanes; ++r) {
        const Floats own = squares[first + r];
        halves[r] = widen(own + shuffle<Swap<lanes>>(own, own));
      }
      store(out + first, row_sums(halves), count - first);
    }
  }
};

template <class T>
void overlaps_as(const GainPanels& gains, const Rows& rows, const std::uint32_t* ages,
                 double* out) {
  const Index d = gains.dim;
  const Scratch<float> space(row_group * d);
  Floats lane;
  for (int l = 0; l < float_lanes; ++l) lane[l] = static_cast<float>(l);
  for (Index i = 0; i < rows.count; i += row_group) {
    const Index n = std::min<Index>(row_group, rows.count - i);
    const Index oldest = *std::max_element(ages + i, ages + i + n);
    float own_ages[row_group] = {};
    std::copy_n(ages + i, n, own_ages);
    RowGroup<T> group(rows, i, space.data());
    const Index start = (gains.count - oldest) / float_lanes * float_lanes;
    for (Index first = start; first < gains.count; first += float_lanes) {
      Floats sums[row_group] = {};
      group.multiply(gains.values + first % gains.capacity * d, d, first == start, sums);
      const Floats age = static_cast<float>(gains.count - first) - lane;  // 1 for the latest
      LINUCB_UNROLL
      for (int r = 0; r < row_group; ++r) {
        const Floats overlap = ((age > 0) & (age <= own_ages[r])) ? sums[r] : Floats{};
        group.squares[r] = madd(overlap, overlap, group.squares[r]);
      }
    }
    group.write(out + i, n);
  }
}

inline void overlaps(const GainPanels& gains, const Rows& rows, const std::uint32_t* ages,
                     double* out) {
  counts.caught_up += rows.count;
  if (rows.matrix.values.is_float32) return overlaps_as<float>(gains, rows, ages, out);
  overlaps_as<double>(gains, rows, ages, out);
}

// Adds the squares for a band of the group's rows from `first` on, and for N panels of W from row
// `top` on. A panel has the columns up to its last diagonal entry. Returns the next panel.
template <int N, class T>
[[gnu::noinline]] const float* add_panels(RowGroup<T>& group, int first, const float* values,
                                          Index top, Index d) {
  const float* w[N];
  for (int p = 0; p < N; ++p) {
    w[p] = values;
    values += std::min(d, top + (p + 1) * float_lanes) * float_lanes;
  }
  Floats sums[N][band] = {};
  Index j = 0;
  LINUCB_UNROLL
  for (int done = 0; done < N; ++done) {
    for (const Index end = std::min(d, top + (done + 1) * float_lanes); j < end; ++j) {
      Floats columns[N];
      LINUCB_UNROLL
      for (int p = done; p < N; ++p) columns[p] = load<Floats>(w[p] + j * float_lanes);
      LINUCB_UNROLL
      for (int r = 0; r < band; ++r) {
        const auto x = splat<Floats>(group.x[first + r][j]);
        LINUCB_UNROLL
        for (int p = done; p < N; ++p) sums[p][r] = madd(x, columns[p], sums[p][r]);
      }
    }
    Floats* squares = group.squares + first;
    LINUCB_UNROLL
    for (int r = 0; r < band; ++r) squares[r] = madd(sums[done][r], sums[done][r], squares[r]);
  }
  return values;
}

template <class T>
void rough_squares_as(const float* factor, const Rows& rows, double* out) {
  const Index d = rows.matrix.cols;
  const Index panels = (d + float_lanes - 1) / float_lanes;
  const Scratch<float> space(row_group * d);
  for (Index i = 0; i < rows.count; i += row_group) {
    RowGroup<T> group(rows, i, space.data());
    const float* values = factor;
    // The tile with fewer than three panels comes first, where they are shortest.
    for (Index top = 0, n = (panels - 1) % 3 + 1; top < d; top += n * float_lanes, n = 3) {
      const float* own = values;
      for (int first = 0; first < row_group; first += band) {
        for (Index j = top; j < top + n * float_lanes; j += 64 / sizeof(T)) {
          for (int r = first; r < first + band; ++r) prefetch(group.next[r], j);
        }
        if (n == 3) values = add_panels<3>(group, first, own, top, d);
        if (n == 2) values = add_panels<2>(group, first, own, top, d);
        if (n == 1) values = add_panels<1>(group, first, own, top, d);
      }
    }
    group.write(out + i, std::min<Index>(row_group, rows.count - i));
  }
}

inline void rough_squares(const double* model, const Rows& rows, double* out) {
  const Index d = rows.matrix.cols;
  const Scratch<float> factor((d + float_lanes) * (d + 2 * float_lanes) / 2);
  float* to = factor.data();
  for (Index top = 0; top < d; top += float_lanes) {
    const Index columns = std::min(d, top + float_lanes);
    // Each half of the lanes is in one of the model's panels, which may end sooner.
    for (Index j = 0; j < columns; ++j) {
      for (Index i = top; i < top + float_lanes; i += lanes, to += lanes) {
        using Half = float __attribute__((vector_size(4 * lanes)));
        const Doubles w = i < d && j < i + lanes ? load(model + entry(d, i, j)) : Doubles{};
        const Half rounded = __builtin_convertvector(
            w * w < limit::least_gain * limit::least_gain ? Doubles{} : w, Half);
        store(to, rounded);
      }
    }
  }
  counts.rough += rows.count;
  if (rows.matrix.values.is_float32) return rough_squares_as<float>(factor.data(), rows, out);
  rough_squares_as<double>(factor.data(), rows, out);
}
