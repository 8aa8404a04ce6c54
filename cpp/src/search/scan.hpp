#pragma once

#include "score/mask.hpp"
#include "score/per_arm.hpp"
#include "score/rows.hpp"
#include "search/norm_bound.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

// Scores every arm. Each other search gives the ranking that this gives. If the scorer has only
// some of the arms, `picks` lists them.
template <class Scorer>
void scan(const Scorer& scorer, Ranking& ranking, const std::uint32_t* picks = nullptr) {
  const int threads = threads_to_score(scorer);
  for_blocks(scorer, threads, [&](Index first, Index count) {
    alignas(64) double scores[block_rows];
    scorer.score(first, count, scores);
    ranking.offer_block(scores, first, count, picks, threads > 1);
  });
}

// What one decision maximises over rows: ⟨x, θ⟩ + radius·‖Wx‖, for a model laid out for the
// kernels.
struct Objective {
  const double* model;
  double radius;
  const Estimator* estimator;  // whose model it is; null for one that lasts for this decision
  double max_width = 0;        // ≥ ‖W‖₂, if there is a radius and no estimator

  RowScorer scorer(const MatrixView& arms) const {
    if (radius == 0) return {model, 0, Quantity::mean, arms};
    return {model, radius, Quantity::ucb, arms, estimator != nullptr && estimator->is_blank()};
  }

  // These two are as in NormBound, which is the estimator's.
  double widest(NormBound& norm, double cycles) const {
    return radius != 0 && estimator != nullptr ? norm.value_for(*estimator, cycles) : max_width;
  }
  void charge(NormBound& norm, double cycles) const {
    if (radius != 0 && estimator != nullptr) norm.charge(*estimator, cycles);
  }
};

// A scan of the rows that the ranking's mask allows, of which there are `count`.
inline void scan_available(const RowScorer& scorer, Index count, Ranking& ranking) {
  const Listed listed(ranking.allowed().mask(), count);
  scan(ListedRowScorer{scorer, listed.positions()}, ranking, listed.positions().data);
}

// A scan in which a row gets a width only if an O(d) bound says that it could enter the ranking,
// where that can pay. It renews the bound on ‖W‖₂ when that is due, and returns each thread's
// cycles.
double screen_rows(const Objective& objective, const MatrixView& arms, NormBound& norm,
                   Ranking& ranking);

// The same for one context and a model for each arm, with the bound mean + radius·‖W‖₂·‖x‖.
void screen_models(const PerArmScorer& scorer, Span<NormBound> bounds, bool backwards,
                   Ranking& ranking);

}  // namespace linucb::detail
