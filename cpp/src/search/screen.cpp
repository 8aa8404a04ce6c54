#include <algorithm>
#include <atomic>
#include <cmath>

#include "arms/centre.hpp"
#include "base/sparse.hpp"
#include "score/row_bound.hpp"
#include "search/contenders.hpp"
#include "search/scan.hpp"

namespace linucb::detail {
namespace {

constexpr double max_passing = 0.75;  // a block that passes a larger share of its rows has failed
constexpr Index max_backoff = 31;     // blocks that go unscreened after repeated failures
// Models are screened only if there are this many, this wide, and a scan would take so few threads.
constexpr Index min_models = 8, min_model_dim = 48, max_model_threads = 2;

// One thread's part of a screened scan. After each block in a row that mostly passes, twice as many
// go unscreened. It returns the cycles.
double screen_range(const RowScorer& scorer, const RowBound& bound, Range range,
                    Contenders& contenders, Ranking& ranking, bool shared) {
  alignas(64) double values[block_rows];
  std::uint32_t passed[block_rows];
  double cycles = 0;
  for (Index first = range.begin, backoff = 0, unscreened = 0; first < range.end;) {
    const double threshold = ranking.threshold();
    const Index most = std::isinf(threshold) ? std::min(contenders.step(), block_rows) : block_rows;
    const Rows block{scorer.arms, first, std::min(most, range.end - first)};
    const auto size = static_cast<double>(block.count);
    first += block.count;
    if (unscreened > 0) {
      --unscreened;
      scorer.score(block, values);
      ranking.offer_block(values, block.first, block.count, nullptr, shared);
      cycles += size * scorer.cost();
      continue;
    }
    poll(size * dot_cost(scorer.arms.cols));
    const Index count = bound.pass(block, threshold, passed, values);
    contenders.add({passed, count}, values);
    cycles += size * dot_cost(scorer.arms.cols);
    const bool failed = static_cast<double>(count) > max_passing * size && !std::isinf(threshold);
    const bool has_more_bounds = contenders.has_rough_widths() || ranking.has_offsets();
    unscreened = backoff = failed && !has_more_bounds ? std::min(2 * backoff + 1, max_backoff) : 0;
  }
  return cycles + contenders.finish();
}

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

double screen_rows(const Objective& objective, const MatrixView& arms, Ranking& ranking) {
  const RowScorer scorer = objective.scorer(arms);
  const int threads = threads_to_score(scorer);
  const double scan_cost = static_cast<double>(arms.rows) * scorer.cost();
  const bool is_blank = objective.radius != 0 && scorer.is_linear();
  if (RowBound::suits(arms) && !is_blank && Contenders::suits(arms.rows, ranking.capacity())) {
    const Scratch<> centre(arms.cols);
    const double typical_norm = find_centre(arms, centre.data());
    const double max_width = objective.widest(scan_cost);
    const LinearBound linear(objective.model, arms.cols, objective.radius, max_width,
                             {centre.data(), arms.cols});
    if (const RowBound bound(linear, typical_norm, arms.values.is_float32); bound.usable()) {
      std::atomic<Index> cycles{0};
      parallel_ranges(arms.rows, block_rows, threads, [&](Index first, Index count) {
        Contenders contenders(scorer, max_width, ranking, threads > 1);
        cycles += static_cast<Index>(
            screen_range(scorer, bound, {first, first + count}, contenders, ranking, threads > 1));
      });
      objective.charge(static_cast<double>(cycles));
      return static_cast<double>(cycles) / threads;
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
