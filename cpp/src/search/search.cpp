#include "search/search.hpp"

#include <algorithm>

#include "score/mask.hpp"
#include "score/row_bound.hpp"
#include "search/catalogue/segment_search.hpp"

namespace linucb::detail {
namespace {

// Calls rank(segment, few) for each segment, with the ranking's focus on it. If it pays to score
// only the arms on offer there, `few` is their number. Otherwise it is −1.
template <class Rank>
void for_segments(const Catalogue& catalogue, Ranking& ranking, const Rank& rank) {
  const Allowed& allowed = ranking.allowed();
  for (const SharedSegment& segment : catalogue.segments) {
    ranking.focus(catalogue.numbering(*segment));
    const bool may_list = allowed.is_narrowed() && segment->max_norm < limit::safe_norm;
    rank(segment, may_list ? allowed.count_if_few() : -1);
  }
}

void rank_segment(const Objective& objective, const Segment& segment, Index few, Ranking& ranking) {
  if (few >= 0) return scan_offered(objective.scorer(segment.features), few, ranking);
  screen_segment(objective, segment, ranking);
}

}  // namespace

void rank_rows(const Objective& objective, const Arms& arms, Ranking& ranking) {
  if (arms.set != nullptr) {
    return for_segments(*arms.set->catalogue(), ranking,
                        [&](const SharedSegment& segment, Index few) {
                          rank_segment(objective, *segment, few, ranking);
                        });
  }
  if (const Allowed& allowed = ranking.allowed(); allowed.is_narrowed()) {
    const RowScorer scorer = objective.scorer(arms.matrix);
    if (allowed.among()) return scan_offered(scorer, allowed.among()->size, ranking);
    const bool pays = scorer.cost() >= RowBound::min_gain * safety_cost(arms.matrix);
    const Index few = pays ? allowed.count_if_few() : -1;
    if (few >= 0 && are_safe(arms.matrix)) return scan_offered(scorer, few, ranking);
  }
  screen_rows(objective, arms.matrix, ranking);
}

Search::Search() = default;
Search::Search(const Search& other)
    : epoch_(other.epoch_),
      bounds_(other.bounds_),
      spent_(bounds_.size()),
      segments_(bounds_.size()) {}
Search::Search(Search&& other) noexcept = default;
Search& Search::operator=(Search&& other) noexcept = default;
Search::~Search() = default;

bool Search::meets_set(const ModelBank& models, Index model, bool in_batch) {
  // The costs of building shortlists and of a search by itself. The unit is one search within a
  // batch, which shares its pass over the rows.
  constexpr int building = 8, lone_search = 4;
  if (models.size() == 1 && !in_batch && models.totals(0).rows == 0) spent_[model] = building;
  if (spent_[model] >= building) return true;
  spent_[model] += in_batch ? 1 : lone_search;
  return false;
}

void Search::rank(Index model, const Objective& objective, const Catalogue& catalogue,
                  Ranking& ranking) {
  std::unique_ptr<SegmentSearch>& own = segments_[model];
  if (own) own->free_if_over_budget();
  for_segments(catalogue, ranking, [&](const SharedSegment& segment, Index few) {
    // A short `among` must cost O(its length), but building shortlists takes O(K).
    const bool is_listed = few >= 0 && (ranking.allowed().among() || objective.is_draw());
    if (is_listed || !SegmentSearch::suits(*segment, catalogue.live(), ranking.capacity())) {
      return rank_segment(objective, *segment, few, ranking);
    }
    if (!own) own = std::make_unique<SegmentSearch>();
    if (objective.is_draw()) return own->rank_draw(objective, segment, ranking);
    own->rank(objective, catalogue, segment, few, ranking);
  });
}

void Search::rank(const PerArmScorer& scorer, Ranking& ranking) {
  if (scorer.subset != nullptr || scorer.contexts.count > 1) return scan(scorer, ranking);
  // Every other pass runs backwards, and so starts on the models that are still in the cache.
  backwards_ = !backwards_;
  screen_models(scorer, bounds_, backwards_, ranking);
}

void Search::catch_up(const ModelBank& models) {
  segments_.resize(models.size());
  spent_.resize(models.size());
  make_room(bounds_, models.size() - length(bounds_));
  while (length(bounds_) < models.size()) bounds_.emplace_back(models[length(bounds_)]);
  if (std::exchange(epoch_, models.epoch()) == models.epoch()) return;
  std::fill(bounds_.begin(), bounds_.end(), NormBound());
}

void Search::erase(Span<const Index> models) noexcept {
  erase_at(bounds_, models);
  erase_at(spent_, models);
  erase_at(segments_, models);
}

}  // namespace linucb::detail
