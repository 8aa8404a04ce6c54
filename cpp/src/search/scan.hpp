// Visiting every row of a matrix.
#pragma once

#include <cstdint>

#include "linucb/view.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// score(x) = ⟨x, θ⟩ + radius·‖Wx‖, for a model laid out for the kernels. With a radius of 0 only θ
// is read.
struct Objective {
  const double* model;
  double radius;
};

enum class Quantity : std::uint8_t { mean, width, ucb };

// Writes one quantity for each row.
void evaluate(const Objective& objective, Quantity quantity, const MatrixView& arms, double* out);

// Whether screening could pay on these arms.
bool screenable(const MatrixView& arms);

// Ranks the rows and returns the cycles spent, over all threads. If `widest` ≥ ‖W‖₂ is finite, rows
// are screened first, and only those that might enter the ranking get a width.
double scan(const Objective& objective, const MatrixView& arms, double widest, Ranking& ranking);

}  // namespace linucb::detail
