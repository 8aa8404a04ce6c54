#include "search/search.hpp"

#include <algorithm>

#include "score/row_bound.hpp"
#include "search/catalogue/segment_search.hpp"

namespace linucb::detail {
namespace {

// How many arms are available, if it is faster to score those alone; and else −1.
Index count_to_list(const Ranking& ranking) {
  const Span<const bool> mask = ranking.allowed().mask();
  return mask.data != nullptr ? count_if_few(mask) : -1;
}

// Calls rank(segment, few) for each segment, with the ranking's focus on it. `few` is as above.
template <class Rank>
void for_segments(const Catalogue& catalogue, Ranking& ranking, const Rank& rank) {
  for (const SharedSegment& segment : catalogue.segments) {
    ranking.focus(segment->first, segment->size(), catalogue.retired.get());
    rank(segment, segment->max_norm < limit::safe_norm ? count_to_list(ranking) : -1);
  }
}

void rank_segment(const Objective& objective, const Catalogue& catalogue, const Segment& segment,
                  Index few, Ranking& ranking) {
  if (few >= 0) return scan_available(objective.scorer(segment.features), few, ranking);
  screen_segment(objective, catalogue, segment, ranking);
}

}  // namespace

void rank_rows(const Objective& objective, const Arms& arms, Ranking& ranking) {
  if (arms.set != nullptr) {
    const Catalogue& catalogue = *arms.set->catalogue();
    return for_segments(catalogue, ranking, [&](const SharedSegment& segment, Index few) {
      rank_segment(objective, catalogue, *segment, few, ranking);
    });
  }
  if (ranking.allowed().mask().data != nullptr) {
    const RowScorer scorer = objective.scorer(arms.matrix);
    const bool pays = scorer.cost() >= RowBound::min_gain * safety_cost(arms.matrix);
    const Index few = pays ? count_to_list(ranking) : -1;
    if (few >= 0 && are_safe(arms.matrix)) return scan_available(scorer, few, ranking);
  }
  screen_rows(objective, arms.matrix, ranking);
}

Search::Search() = default;
Search::Search(const Search& other)
    : epoch_(other.epoch_),
      bounds_(other.bounds_),
      rents_(bounds_.size()),
      segments_(bounds_.size()) {}
Search::Search(Search&& other) noexcept = default;
Search& Search::operator=(Search&& other) noexcept = default;
Search::~Search() = default;

bool Search::meets_set(const ModelBank& models, Index model, bool in_batch) {
  // The costs of shortlists and of a lone search. The unit is one search within a batch, which
  // shares its pass over the rows.
  constexpr int price = 8, lone_search = 4;
  if (models.size() == 1 && !in_batch && models.totals(0).rows == 0) rents_[model] = price;
  if (rents_[model] >= price) return true;
  rents_[model] += in_batch ? 1 : lone_search;
  return false;
}

void Search::rank(Index model, const Objective& objective, const Catalogue& catalogue,
                  Ranking& ranking) {
  std::unique_ptr<SegmentSearch>& own = segments_[model];
  for_segments(catalogue, ranking, [&](const SharedSegment& segment, Index few) {
    if (!SegmentSearch::suits(*segment, catalogue.size(), ranking.capacity())) {
      return rank_segment(objective, catalogue, *segment, few, ranking);
    }
    if (!own) own = std::make_unique<SegmentSearch>();
    own->rank(objective, catalogue, segment, few, ranking);
  });
}

void Search::rank(const PerArmScorer& scorer, Ranking& ranking) {
  if (scorer.subset != nullptr) return scan(scorer, ranking, scorer.subset->positions.data);
  if (scorer.contexts.count > 1) return scan(scorer, ranking);
  // Every other pass runs backwards, and so starts on the models that are still in the cache.
  backwards_ = !backwards_;
  screen_models(scorer, bounds_, backwards_, ranking);
}

void Search::catch_up(const ModelBank& models) {
  segments_.resize(models.size());
  rents_.resize(models.size());
  make_room(bounds_, models.size() - length(bounds_));
  while (length(bounds_) < models.size()) bounds_.emplace_back(models[length(bounds_)]);
  if (std::exchange(epoch_, models.epoch()) == models.epoch()) return;
  std::fill(bounds_.begin(), bounds_.end(), NormBound());
}

void Search::erase(Span<const Index> models) noexcept {
  erase_at(bounds_, models);
  erase_at(rents_, models);
  erase_at(segments_, models);
}

}  // namespace linucb::detail
