#include <algorithm>
#include <atomic>
#include <cfloat>
#include <cmath>

#include "score/linear_bound.hpp"
#include "search/catalogue/segment_search.hpp"
#include "search/contenders.hpp"

namespace linucb::detail {
namespace {

// One thread's part of a scan with score(x) ≤ means(x) + slope·‖x‖.
void screen_codes(const Segment& segment, const Rows& rows, const MeanBound& means, double slope,
                  Contenders& contenders, const Ranking& ranking) {
  alignas(64) double bounds[code_block];
  std::uint32_t found[code_block];
  for (Index first = rows.first, end = first + rows.count; first < end; first += code_block) {
    const Rows block{rows.matrix, first, std::min(code_block, end - first)};
    poll(static_cast<double>(block.count) * code_cost(rows.matrix.cols));
    means(block, bounds);
    const double* lengths = &segment.norms[first];
    // In pieces, since the threshold rises fast at first.
    for (Index i = 0, count = 0; i < block.count; i += count) {
      const double threshold = ranking.threshold();
      count = std::min(std::isinf(threshold) ? contenders.step() : code_block, block.count - i);
      const Index hits =
          kernels().reaching(bounds + i, lengths + i, count, slope, threshold, found);
      for (const Index hit : Span<std::uint32_t>(found, hits)) {
        const double ceiling = bounds[i + hit] + slope * lengths[i + hit];
        if (ceiling >= ranking.threshold()) contenders.add(block[i + hit], ceiling);
      }
    }
  }
}

// The same for the means alone, with codes in panels. As a rule few panels have a row that could
// enter. It gives up after a block in which most rows could, and returns the row that it got to.
Index screen_panels(const RowScorer& scorer, Range rows, const MeanBound& means, Ranking& ranking,
                    bool shared) {
  constexpr Index most = 64;  // panels
  alignas(64) float bounds[most * code_panel];
  alignas(64) double tops[most];
  std::uint32_t reaching[most];
  std::uint32_t picks[2 * code_panel];
  Index waiting = 0, scored = 0;
  const auto offer_waiting = [&] {
    alignas(64) double scores[2 * code_panel];
    scorer.score({scorer.arms, 0, waiting, picks}, scores);
    ranking.offer_block(scores, 0, waiting, picks, shared);
    scored += std::exchange(waiting, 0);
  };
  const auto floor = [&] { return means.floor_for(ranking.threshold()); };
  for (Index first = rows.begin; first < rows.end; first += most * code_panel) {
    const Index size = std::min(most * code_panel, rows.end - first);
    const Index panels = (size + code_panel - 1) / code_panel;
    poll(static_cast<double>(size) * panel_cost(scorer.arms.cols));
    means.of_panels({first / code_panel, first / code_panel + panels}, bounds, tops);
    // The row with the highest bound goes first, to raise the threshold. NaN marks it as done.
    const Index best = kernels().argmax(tops, panels);
    if (tops[best] < floor()) continue;
    float* leader = std::find(bounds + best * code_panel, bounds + size, tops[best]);
    *leader = NAN;
    picks[waiting++] = static_cast<std::uint32_t>(first + (leader - bounds));
    offer_waiting();

    const Index hits = kernels().reaching(tops, tops, panels, 0, floor(), reaching);
    for (const Index hit : Span(reaching, hits)) {
      const double least = floor();
      for (Index i = hit * code_panel, end = std::min(i + code_panel, size); i < end; ++i) {
        picks[waiting] = static_cast<std::uint32_t>(first + i);
        waiting += static_cast<Index>(bounds[i] >= least);
      }
      if (waiting >= code_panel) offer_waiting();
    }
    if (waiting > 0) offer_waiting();
    if (2 * std::exchange(scored, 0) > size) return first + size;
  }
  return rows.end;
}

double screen_means(const RowScorer& scorer, const Codes& panels, Ranking& ranking) {
  const MeanBound means(panels, scorer.model.theta);
  const double pass_cost = static_cast<double>(scorer.size()) * panel_cost(scorer.arms.cols);
  const int threads = threads_for(pass_cost);
  parallel_ranges(scorer.size(), code_block, threads, [&](Index first, Index count) {
    const Index end = first + count;
    first = screen_panels(scorer, {first, end}, means, ranking, threads > 1);
    for (; first < end; first += block_rows) {
      alignas(64) double scores[block_rows];
      const Index size = std::min(block_rows, end - first);
      scorer.score(first, size, scores);
      ranking.offer_block(scores, first, size, nullptr, threads > 1);
    }
  });
  return 4 * call_cost + pass_cost / threads;
}

// A short segment, such as the rows that were added last, seldom has one that reaches the threshold
// which the others have set.
double screen_short(const Objective& objective, const Segment& segment, Ranking& ranking) {
  const RowScorer scorer = objective.scorer(segment.features);
  const Index d = segment.features.cols;
  const LinearBound bound(objective.model, d, objective.radius, objective.widest(0), {});
  const double rise = bound.slope_in(2 * DBL_EPSILON) * segment.max_norm;
  alignas(64) double means[block_rows];
  std::uint32_t picks[block_rows];
  kernels().dots({segment.features, 0, segment.size()}, bound.v().data, 0, means);
  Index count = 0;
  for (Index i = 0; i < segment.size(); ++i) {
    picks[count] = static_cast<std::uint32_t>(i);
    count += static_cast<Index>(!(means[i] + rise < ranking.threshold()));
  }
  if (count > 0) scan(ListedRowScorer{scorer, {picks, count}}, ranking, picks);
  const double cycles = static_cast<double>(count) * scorer.cost();
  objective.charge(cycles);
  return call_cost + static_cast<double>(segment.size()) * dot_cost(d) + cycles;
}

}  // namespace

double screen_segment(const Objective& objective, const Segment& segment, Ranking& ranking) {
  const Rows rows{segment.features, 0, segment.size()};
  const RowScorer scorer = objective.scorer(segment.features);
  const Index d = segment.features.cols;
  const double scan_cost = static_cast<double>(rows.count) * scorer.cost();
  if (rows.count <= block_rows && std::isfinite(ranking.threshold()) && !scorer.is_linear() &&
      segment.max_norm < limit::safe_norm) {
    return screen_short(objective, segment, ranking);
  }
  const bool may_screen =
      rows.count > block_rows && Contenders::suits(rows.count, ranking.capacity());
  if (may_screen && !segment.codes && objective.radius == 0) {
    const double square = squared_norm({objective.model.theta, d});
    const Codes* panels = square > 0 && std::isfinite(square) ? segment.code_panels() : nullptr;
    if (panels != nullptr) return screen_means(scorer, *panels, ranking);
  }
  if (may_screen && segment.codes) {
    const double max_width = objective.widest(scan_cost);
    const LinearBound bound(objective.model, d, objective.radius, max_width, segment.centre);
    if (std::isfinite(bound.slope())) {
      const MeanBound means(*segment.codes, bound.v().data);
      const double pass_cost = static_cast<double>(rows.count) * code_cost(d);
      const int threads = threads_for(objective.radius != 0 ? scan_cost : pass_cost);
      std::atomic<Index> cycles{0};
      parallel_ranges(rows.count, code_block, threads, [&](Index first, Index count) {
        Contenders contenders(scorer, max_width, ranking, threads > 1);
        screen_codes(segment, {rows.matrix, first, count}, means, bound.slope(), contenders,
                     ranking);
        cycles += static_cast<Index>(contenders.finish());
      });
      objective.charge(static_cast<double>(cycles));
      return (pass_cost + static_cast<double>(cycles)) / threads;
    }
  }
  return screen_rows(objective, segment.features, ranking);
}

}  // namespace linucb::detail
