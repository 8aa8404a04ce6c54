#include "score/row_model.hpp"

#include "arms/catalogue.hpp"

namespace linucb::detail {

RowModel::RowModel(const Storage& storage, const Estimator& estimator, const Arms& arms,
                   bool with_widths) {
  if (estimator.is_young()) {
    factors_ = young_.emplace(*storage.blank, estimator, arms.is_crossed()).factors();
  } else {
    factors_ = {estimator.model(), estimator.model(), with_widths && estimator.is_blank()};
  }
  if (!with_widths) factors_ = {factors_.theta};
  contract(arms);
}

void score_arms(const Factors& model, Quantity quantity, double radius, const Arms& arms,
                double* out) {
  if (arms.set == nullptr) return score_all(RowScorer{model, radius, quantity, arms.matrix}, out);
  const Catalogue& catalogue = *arms.set->catalogue();
  const Numbering all = catalogue.numbering();
  for (const SharedSegment& part : catalogue.segments) {
    const RowScorer scorer{model, radius, quantity, part->rows};
    if (all.skips_retired) {
      const Buffer<std::uint32_t> live = all.retired->live_rows(part->first, part->end());
      score_all(scorer.only(live), out + all.position_of(part->first));
    } else {
      score_all(scorer, out + part->first);
    }
  }
}

}  // namespace linucb::detail
