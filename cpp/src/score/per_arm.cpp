#include "score/per_arm.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/sparse.hpp"

namespace linucb::detail {

void PerArmScorer::fail_not_finite() const {
  const Index arms = contexts.batch ? all_arms() : 0;
  require_finite("context", contexts.rows, contexts.per_arm ? arms : 0);
  if (!models.coupling()) detail::fail_not_finite("context", contexts.rows);
  require_finite("shared", contexts.shared, arms);
  fail("context or shared is too large and would overflow; rescale the features");
}

void PerArmScorer::score(Index first, Index count, double* out) const {
  double means[block_rows];
  double widths[block_rows];
  Scores scores{means, quantity != Quantity::mean ? widths : nullptr, 1};
  if (table.mean != nullptr) {
    scores = table.from(first);
  } else {
    compute(first, count, 1, scores);
  }
  const double* base = quantity == Quantity::width ? scores.width : scores.mean;
  const double* radii = models.radii().data();
  for (Index i = 0, at = 0; i < count; ++i, at += scores.stride) {
    out[i] =
        quantity == Quantity::ucb ? base[at] + radii[slot(first + i)] * scores.width[at] : base[at];
    if (!std::isfinite(out[i])) fail_not_finite();
  }
}

void PerArmScorer::compute(Index first, Index count, Index decisions, const Scores& out) const {
  poll(static_cast<double>(count * decisions) * row_cost());
  const double* own[block_rows];
  for (Index i = 0; i < count; ++i) {
    own[i] = models[slot(first + i)].model();
    __builtin_prefetch(own[i]);
  }
  if (contexts.per_arm) {
    for (Index i = 0; i < count; ++i) {
      const Index row = decision * all_arms() + position(first + i);
      const MatrixView rows = contexts.rows.slice(row, decisions, all_arms());
      kernels().score({own + i, 1}, {rows, 0, decisions}, out.from(i));
    }
  } else {
    kernels().score({own, count}, {contexts.rows, decision, decisions}, out);
  }
  if (models.coupling()) add_shared(first, count, decisions, out);
}

// Adds a hybrid's shared part to the means and the squared widths, as Coupling describes. It scores
// the residuals of many pairs of a decision and an arm together.
void PerArmScorer::add_shared(Index first, Index count, Index decisions, const Scores& out) const {
  constexpr Index block = 2 * widest_tile;
  const Coupling& coupling = *models.coupling();
  const double* shared = coupling.shared.model();
  const Index m = models.shared_dim();
  const Scratch<> residuals(block * m);
  const RowReader x(contexts.rows);
  const RowReader s(contexts.shared);
  double mean[block];
  double width[block];
  for (Index begin = 0; begin < decisions * count; begin += block) {
    const Index pairs = std::min(block, decisions * count - begin);
    for (Index i = 0; i < pairs; ++i) {
      const Index arm = first + (begin + i) % count;
      const Index context = decision + (begin + i) / count;
      const Index row = context * all_arms() + position(arm);
      coupling.residual(slot(arm), x(contexts.per_arm ? row : context), s(row), &residuals[i * m]);
    }
    kernels().score({&shared, 1}, {{residuals.data(), pairs, m}, 0, pairs}, {mean, width});
    for (Index i = 0; i < pairs; ++i) {
      const Scores at = out.from((begin + i) % count, (begin + i) / count);
      *at.mean += mean[i];
      if (at.width != nullptr) *at.width = std::sqrt(*at.width * *at.width + width[i] * width[i]);
    }
  }
}

}  // namespace linucb::detail
