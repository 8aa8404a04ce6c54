#include <algorithm>
#include <atomic>
#include <cmath>

#include "search/catalogue/segment_search.hpp"

namespace linucb::detail {
namespace {

// One scan with score(x) ≤ bound(x) + slope·‖x‖, which several threads may share.
struct CodeScreen {
  const RowScorer& scorer;
  const Segment& segment;
  const MeanBound& bound;
  double slope;
  Ranking& ranking;
  bool shared;
  std::atomic<Index> scored{0};

  void score(Span<const std::uint32_t> rows) {
    alignas(64) double scores[block_rows];
    scorer.score({segment.features, 0, rows.size, rows.data}, scores);
    ranking.offer_block(scores, 0, rows.size, rows.data, shared);
    scored += rows.size;
  }

  void visit(const Rows& all, Index first, Index end) {
    const Kernels& kernel = kernels();
    alignas(64) double means[code_block];
    alignas(64) double norms[code_block] = {};
    std::uint32_t found[code_block];
    std::uint32_t waiting[widest_tile];
    Index count = 0;
    for (; first < end; first += code_block) {
      const Rows block{all.matrix, first, std::min(code_block, end - first), all.picks};
      bound(block, means);
      if (slope != 0) segment.measure(block, norms);
      const Index hits =
          kernel.reaching(means, norms, block.count, slope, ranking.threshold(), found);
      for (const std::uint32_t i : Span<std::uint32_t>(found, hits)) {
        if (means[i] + slope * norms[i] < ranking.threshold()) continue;
        if (ranking.allowed()(block[i])) waiting[count++] = static_cast<std::uint32_t>(block[i]);
        if (count == widest_tile) score({waiting, std::exchange(count, 0)});
      }
    }
    if (count > 0) score({waiting, count});
  }
};

double screen(const Objective& objective, const Segment& segment, const Rows& rows, NormBound& norm,
              Ranking& ranking) {
  const RowScorer scorer = objective.scorer(segment.features);
  const double scan_cost = static_cast<double>(rows.count) * scorer.cost();
  if (segment.codes && rows.count > block_rows) {
    const double radius = objective.radius;
    const double slope = radius * objective.widest(norm, scan_cost);
    if (std::isfinite(slope)) {
      const MeanBound bound(*segment.codes, objective.model);
      const double pass_cost = static_cast<double>(rows.count) * code_cost(segment.features.cols);
      const int threads = threads_for(radius != 0 ? scan_cost : pass_cost);
      CodeScreen screen{scorer, segment, bound, slope, ranking, threads > 1};
      parallel_ranges(rows.count, code_block, threads,
                      [&](Index first, Index count) { screen.visit(rows, first, first + count); });
      const double widths_cost = static_cast<double>(screen.scored) * scorer.cost();
      objective.charge(norm, widths_cost);
      return (pass_cost + widths_cost) / threads;
    }
  }
  if (rows.picks == nullptr) return screen_rows(objective, segment.features, norm, ranking);
  const ListedRowScorer listed{scorer, {rows.picks, rows.count}};
  scan(listed, ranking, rows.picks);
  return (scan_cost + call_cost) / threads_to_score(listed);
}

}  // namespace

// If most of the catalogue is retired, the other rows are listed.
double screen_segment(const Objective& objective, const Catalogue& catalogue,
                      const Segment& segment, NormBound& norm, Ranking& ranking) {
  const Index live = catalogue.size() - (catalogue.retired ? catalogue.retired->count() : 0);
  if (2 * live >= catalogue.size() || segment.max_norm >= limit::safe_norm) {
    return screen(objective, segment, {segment.features, 0, segment.size()}, norm, ranking);
  }
  const Scratch<std::uint32_t> picks(std::min(live, segment.size()));
  const Index count = catalogue.retired->list_others(segment.first, segment.end(), picks.data());
  if (count == 0) return call_cost;
  return screen(objective, segment, {segment.features, 0, count, picks.data()}, norm, ranking);
}

}  // namespace linucb::detail
