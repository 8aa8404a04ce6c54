// The screens for one decision among rows.
#include <algorithm>
#include <atomic>
#include <cfloat>
#include <cmath>

#include "arms/centre.hpp"
#include "score/row_bound.hpp"
#include "search/contenders.hpp"
#include "search/passes.hpp"
#include "search/scan.hpp"

namespace linucb::detail {
namespace {

// Splits the rows between threads, and calls screen(range, contenders) on each piece. That adds to
// the contenders the rows that it cannot rule out, and returns its cycles. The result is the cycles
// of all the threads, which are charged to the objective's bound on ‖W‖₂.
template <class Screen>
double screen_in_parallel(const Objective& objective, const RowScorer& scorer, double max_width,
                          Index grain, int threads, Ranking& ranking, const Screen& screen) {
  std::atomic<Index> cycles{0};
  parallel_ranges(scorer.size(), grain, threads, [&](Index first, Index count) {
    Contenders contenders(scorer, max_width, ranking, threads > 1);
    const double screening = screen(Range{first, first + count}, contenders);
    cycles += static_cast<Index>(screening + contenders.finish());
  });
  objective.charge(static_cast<double>(cycles));
  return static_cast<double>(cycles);
}

// Screens a range of plain rows, and returns the cycles. A block in which most rows pass has
// failed, and the next block is scanned. Each further failure in a row doubles the blocks scanned.
double screen_range(const RowScorer& scorer, const RowBound& bound, Range range,
                    Contenders& contenders, Ranking& ranking, bool shared) {
  constexpr double max_passing = 0.75;  // the share of a block's rows
  constexpr Index max_backoff = 31;     // blocks
  alignas(64) double ceilings[block_rows];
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
      scan_range(scorer, {block.first, first}, ranking, shared);
      cycles += size * scorer.cost();
      continue;
    }
    poll(size * dot_cost(scorer.arms.cols));
    const Index count = bound.pass(block, threshold, passed, ceilings);
    contenders.add({passed, count}, ceilings);
    cycles += size * dot_cost(scorer.arms.cols);
    const bool failed = static_cast<double>(count) > max_passing * size && !std::isinf(threshold);
    const bool has_more_bounds = contenders.has_rough_widths() || ranking.has_offsets();
    unscreened = backoff = failed && !has_more_bounds ? std::min(2 * backoff + 1, max_backoff) : 0;
  }
  return cycles;
}

// Screens a range of a segment's rows by their codes, with score(x) ≤ means(x) + slope·‖x‖.
void screen_codes(const Segment& segment, Range range, const MeanBound& means, double slope,
                  Contenders& contenders, const Ranking& ranking) {
  alignas(64) double bounds[code_block];
  std::uint32_t found[code_block];
  for (Index first = range.begin; first < range.end; first += code_block) {
    const Rows block{segment.features, first, std::min(code_block, range.end - first)};
    poll(static_cast<double>(block.count) * code_cost(block.matrix.cols));
    means(block, bounds);
    const double* lengths = &segment.norms[first];
    // Until there is a threshold every row passes, so those rows are tested a few at a time.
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

// Screens a range of rows for the highest means, by codes in panels. As a rule, few panels have a
// row that could enter the ranking. It gives up after a block in which most rows had to be scored,
// and returns the first row that it has not covered.
Index screen_panels(const RowScorer& scorer, Range rows, const MeanBound& means, Ranking& ranking,
                    bool shared) {
  constexpr Index most = 64;  // panels
  alignas(64) float bounds[most * code_panel];
  alignas(64) double tops[most];
  std::uint32_t reaching[most];
  std::uint32_t picks[2 * code_panel];
  Index waiting = 0, scored = 0;
  const auto offer_waiting = [&] {
    scan_range(scorer.only({picks, waiting}), {0, waiting}, ranking, shared);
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

// Screens all the rows by codes in panels, and scans any that `screen_panels` gives up on.
double screen_means(const RowScorer& scorer, const Codes& panels, Ranking& ranking) {
  const MeanBound means(panels, scorer.model.theta);
  const double pass_cost = static_cast<double>(scorer.size()) * panel_cost(scorer.arms.cols);
  const int threads = threads_for(pass_cost);
  parallel_ranges(scorer.size(), code_block, threads, [&](Index first, Index count) {
    const Index end = first + count;
    const Index reached = screen_panels(scorer, {first, end}, means, ranking, threads > 1);
    scan_range(scorer, {reached, end}, ranking, threads > 1);
  });
  return 4 * call_cost + pass_cost / threads;
}

// Screens one block of rows, such as those that were added to a set last, with the length of the
// longest for each ‖x‖. They seldom reach the threshold that the earlier segments have set.
double screen_short(const Objective& objective, const Segment& segment, Ranking& ranking) {
  const RowScorer scorer = objective.scorer(segment.features);
  const Index d = segment.features.cols;
  const LinearBound bound(objective.model, d, objective.radius, objective.width_bound(0), {});
  const double rise = bound.slope_in(2 * DBL_EPSILON) * segment.max_norm;
  alignas(64) double means[block_rows];
  std::uint32_t picks[block_rows];
  kernels().dots({segment.features, 0, segment.size()}, bound.v().data, 0, means);
  Index count = 0;
  for (Index i = 0; i < segment.size(); ++i) {
    picks[count] = static_cast<std::uint32_t>(i);
    count += static_cast<Index>(!(means[i] + rise < ranking.threshold()));
  }
  if (count > 0) scan(scorer.only({picks, count}), ranking);
  const double cycles = static_cast<double>(count) * scorer.cost();
  objective.charge(cycles);
  return call_cost + static_cast<double>(segment.size()) * dot_cost(d) + cycles;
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
    const double max_width = objective.width_bound(scan_cost);
    const LinearBound linear(objective.model, arms.cols, objective.radius, max_width,
                             {centre.data(), arms.cols});
    if (const RowBound bound(linear, typical_norm, arms.values.is_float32); bound.usable()) {
      const auto screen = [&](Range range, Contenders& contenders) {
        return screen_range(scorer, bound, range, contenders, ranking, threads > 1);
      };
      const double cycles =
          screen_in_parallel(objective, scorer, max_width, block_rows, threads, ranking, screen);
      return cycles / threads;
    }
  }
  scan(scorer, ranking);
  return scan_cost / threads;
}

double screen_segment(const Objective& objective, const Segment& segment, Ranking& ranking) {
  const RowScorer scorer = objective.scorer(segment.features);
  const Index n = segment.size();
  const Index d = segment.features.cols;
  if (n <= block_rows && std::isfinite(ranking.threshold()) && !scorer.is_linear() &&
      segment.max_norm < limit::safe_norm) {
    return screen_short(objective, segment, ranking);
  }
  const bool may_screen = n > block_rows && Contenders::suits(n, ranking.capacity());
  if (may_screen && !segment.codes && objective.radius == 0) {
    const double square = squared_norm({objective.model.theta, d});
    const Codes* panels = square > 0 && std::isfinite(square) ? segment.code_panels() : nullptr;
    if (panels != nullptr) return screen_means(scorer, *panels, ranking);
  }
  if (may_screen && segment.codes) {
    const double scan_cost = static_cast<double>(n) * scorer.cost();
    const double max_width = objective.width_bound(scan_cost);
    const LinearBound bound(objective.model, d, objective.radius, max_width, segment.centre);
    if (std::isfinite(bound.slope())) {
      const MeanBound means(*segment.codes, bound.v().data);
      const double pass_cost = static_cast<double>(n) * code_cost(d);
      const int threads = threads_for(objective.radius != 0 ? scan_cost : pass_cost);
      const auto screen = [&](Range range, Contenders& contenders) {
        screen_codes(segment, range, means, bound.slope(), contenders, ranking);
        return 0.0;  // a tighter bound on ‖W‖₂ would save none of this pass
      };
      const double cycles =
          screen_in_parallel(objective, scorer, max_width, code_block, threads, ranking, screen);
      return (pass_cost + cycles) / threads;
    }
  }
  return screen_rows(objective, segment.features, ranking);
}

}  // namespace linucb::detail
