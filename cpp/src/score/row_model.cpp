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
  for (const SharedSegment& part : arms.set->catalogue()->segments) {
    score_all(RowScorer{model, radius, quantity, part->features}, out + part->first);
  }
}

}  // namespace linucb::detail
