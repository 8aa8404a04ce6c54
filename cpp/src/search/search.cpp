#include "search/search.hpp"

#include <algorithm>

#include "score/contraction.hpp"
#include "score/row_bound.hpp"
#include "search/catalogue/segment_search.hpp"

namespace linucb::detail {
namespace {

// How many arms are available, if it is faster to score those alone; and else −1.
Index count_to_list(const Ranking& ranking) {
  const Span<const bool> mask = ranking.allowed().mask();
  return mask.data != nullptr ? count_if_few(mask) : -1;
}

}  // namespace

Search::Search() = default;
Search::Search(const Search& other)
    : epoch_(other.epoch_), bounds_(other.bounds_), segments_(bounds_.size()) {}
Search::Search(Search&& other) noexcept = default;
Search& Search::operator=(Search&& other) noexcept = default;
Search::~Search() = default;

void Search::rank(Index model, const Objective& objective, const Arms& arms, Ranking& ranking) {
  if (!arms.is_crossed()) return rank_rows(model, objective, arms, ranking);
  const double radius = objective.radius;
  const Contraction items(objective.model, arms.user, arms.matrix.cols, radius != 0);
  const double widest = radius != 0 ? items.max_width(arms.matrix.rows) : 0;
  rank_rows(model, {items.model(), radius, nullptr, widest}, arms, ranking);
}

void Search::rank_rows(Index model, const Objective& objective, const Arms& arms,
                       Ranking& ranking) {
  if (arms.set != nullptr) return rank(model, objective, *arms.set->catalogue(), ranking);
  if (ranking.allowed().mask().data != nullptr) {
    const RowScorer scorer = objective.scorer(arms.matrix);
    const bool pays = scorer.cost() >= RowBound::min_gain * safety_cost(arms.matrix);
    const Index few = pays ? count_to_list(ranking) : -1;
    if (few >= 0 && are_safe(arms.matrix)) return scan_available(scorer, few, ranking);
  }
  screen_rows(objective, arms.matrix, bounds_[model], ranking);
}

void Search::rank(Index model, const Objective& objective, const Catalogue& catalogue,
                  Ranking& ranking) {
  NormBound& norm = bounds_[model];
  std::unique_ptr<SegmentSearch>& own = segments_[model];
  for (const SharedSegment& segment : catalogue.segments) {
    ranking.focus(segment->first, segment->size(), catalogue.retired.get());
    const Index few = segment->max_norm < limit::safe_norm ? count_to_list(ranking) : -1;
    if (objective.estimator != nullptr &&
        SegmentSearch::suits(*segment, catalogue.size(), ranking.capacity())) {
      if (!own) own = std::make_unique<SegmentSearch>();
      own->rank(objective, catalogue, segment, few, norm, ranking);
    } else if (few >= 0) {
      scan_available(objective.scorer(segment->features), few, ranking);
    } else {
      screen_segment(objective, catalogue, *segment, norm, ranking);
    }
  }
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
  bounds_.resize(models.size(), NormBound(models.prior()));
  if (std::exchange(epoch_, models.epoch()) == models.epoch()) return;
  std::fill(bounds_.begin(), bounds_.end(), NormBound());
}

void Search::erase(Span<const Index> models) noexcept {
  erase_at(bounds_, models);
  erase_at(segments_, models);
}

}  // namespace linucb::detail
