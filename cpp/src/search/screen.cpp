#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/sparse.hpp"
#include "score/row_bound.hpp"
#include "search/scan.hpp"

namespace linucb::detail {
namespace {

constexpr double max_passing = 0.75;  // a block that passes a larger share of its rows has failed
constexpr Index max_backoff = 31;     // blocks that go unscreened after repeated failures
// Models are screened only if there are this many, this wide, and a scan would take so few threads.
constexpr Index min_models = 8, min_model_dim = 48, max_model_threads = 2;

// One screened scan of rows, which several threads may share.
struct RowScreen {
  const RowScorer& scorer;
  const RowBound& bound;
  Ranking& ranking;
  bool shared;
  std::atomic<Index> scored{0}, screened{0};

  void score(const Rows& rows) {
    alignas(64) double scores[block_rows];
    scorer.score(rows, scores);
    ranking.offer_block(scores, rows.first, rows.count, rows.picks, shared);
    scored += rows.count;
  }

  // The first tile is scored, to set a threshold. After each block in a row that mostly passes,
  // twice as many go unscreened.
  void visit(Index first, Index end) {
    constexpr Index flush = 2 * widest_tile;
    std::uint32_t passed[block_rows + flush];
    Index waiting = 0;
    Index tested = 0;
    Index unscreened = std::isinf(ranking.threshold()) ? widest_tile : 0;
    for (Index backoff = 0; first < end;) {
      const Index count =
          std::min({unscreened > 0 ? unscreened : block_rows, block_rows, end - first});
      const Rows block{scorer.arms, first, count};
      if (unscreened > 0) {
        score(block);
        unscreened -= count;
      } else {
        const Index fresh = bound.pass(block, ranking.threshold(), passed + waiting);
        const bool failed = static_cast<double>(fresh) > max_passing * static_cast<double>(count);
        backoff = failed ? std::min(2 * backoff + 1, max_backoff) : 0;
        unscreened = backoff * block_rows;
        tested += count;
        waiting += fresh;
      }
      first += count;
      // Whole tiles, from the end of the list, while the rows are still in the cache.
      while (waiting >= flush || (waiting > 0 && first == end)) {
        const Index n = std::min(waiting, flush);
        waiting -= n;
        score({scorer.arms, waiting, n, passed});
      }
    }
    screened += tested;
  }
};

// Whether screening the models could pay on this decision.
bool suits_screening(const PerArmScorer& scorer) {
  const Index d = scorer.models.dim();
  return d >= min_model_dim && scorer.size() >= min_models && !scorer.contexts.per_arm &&
         !scorer.models.coupling() &&
         threads_for(static_cast<double>(scorer.size()) * score_cost(d)) <= max_model_threads;
}

// The cycles to score one row by itself, less what its zeros save.
double row_cost(const VectorView& x) {
  Index entries = 0;
  for (Index j = 0; j < x.size; ++j) entries += static_cast<Index>(x[j] != 0);
  const double share = static_cast<double>(zeros::ratio * entries) / static_cast<double>(x.size);
  return 2 * score_cost(x.size) * std::min(1.0, share);
}

}  // namespace

double screen_rows(const Objective& objective, const MatrixView& arms, NormBound& norm,
                   Ranking& ranking) {
  const RowScorer scorer = objective.scorer(arms);
  const int threads = threads_to_score(scorer);
  const double scan_cost = static_cast<double>(arms.rows) * scorer.cost();
  if (RowBound::suits(arms) && !scorer.diagonal) {
    if (const RowBound bound(scorer, objective.widest(norm, scan_cost)); bound.usable()) {
      RowScreen screen{scorer, bound, ranking, threads > 1};
      parallel_ranges(arms.rows, RowScorer::grain, threads,
                      [&](Index first, Index count) { screen.visit(first, first + count); });
      const double spent = static_cast<double>(screen.scored) * scorer.cost() +
                           static_cast<double>(screen.screened) * dot_cost(arms.cols);
      objective.charge(norm, spent);
      return spent / threads;
    }
  }
  scan(scorer, ranking);
  return scan_cost / threads;
}

void screen_models(const PerArmScorer& scorer, Span<NormBound> bounds, bool backwards,
                   Ranking& ranking) {
  if (!suits_screening(scorer)) return scan(scorer, ranking);
  const Rows context{scorer.contexts.rows, 0, 1};
  const RowReader reader(context.matrix);
  const VectorView x = reader(0);
  const double norm = std::sqrt(squared_norm(x) + limit::underflow);
  if (!(norm < limit::safe_norm)) return scan(scorer, ranking);

  const ModelBank& models = scorer.models;
  const std::vector<double>& radii = models.radii();
  const Index k = models.size();
  const Scratch<const double*> all(k);
  const Scratch<> ceilings(k);
  for (Index a = 0; a < k; ++a) all[a] = models[a].model();
  kernels().score({all.data(), k}, context, {ceilings.data(), nullptr, 1});
  // Rounding is monotonic, so a larger width gives a ceiling on the score as computed.
  const double least_width = std::sqrt(limit::underflow);
  for (Index a = 0; a < k; ++a) {
    if (radii[a] > 0) ceilings[a] += radii[a] * (bounds[a].value(models[a]) * norm + least_width);
  }

  const double cost = row_cost(x);
  constexpr Index group = 8;
  Index waiting[group];
  Index count = 0;
  const auto flush = [&] {
    const double* chosen[group];
    double mean[group];
    double width[group];
    for (Index i = 0; i < count; ++i) chosen[i] = all[waiting[i]];
    kernels().score({chosen, count}, context, {mean, width, 1});
    for (Index i = 0; i < count; ++i) {
      const Index a = waiting[i];
      ranking.offer(mean[i] + radii[a] * width[i], a);
      bounds[a].charge(models[a], cost);
    }
    count = 0;
  };
  // The most promising goes first, to set a high threshold.
  const Index leader = std::max_element(ceilings.data(), ceilings.data() + k) - ceilings.data();
  if (ranking.allowed()(leader)) waiting[count++] = leader;
  flush();
  for (Index i = 0; i < k; ++i) {
    const Index a = backwards ? k - 1 - i : i;
    if (a == leader || ceilings[a] < ranking.threshold() || !ranking.allowed()(a)) continue;
    waiting[count++] = a;
    if (count == group) flush();
  }
  flush();
}

}  // namespace linucb::detail
