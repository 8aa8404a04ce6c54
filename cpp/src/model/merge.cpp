// How a bank takes in another bank's rows. With a discount they count as the newest.
#include <algorithm>

#include "base/interrupt.hpp"
#include "model/bank.hpp"

namespace linucb::detail {

ModelBank ModelBank::merged(const ModelBank& other, Span<const Index> sources,
                            std::vector<Index>& targets) {
  first_prior_->require_same(*other.first_prior_);
  if (other.shared_dim() != shared_dim()) {
    fail("other must have shared_dim=", shared_dim(), ", got ", other.shared_dim());
  }
  make_room_for(
      std::count_if(targets.begin(), targets.end(), [&](Index i) { return i >= size(); }));

  double count = 0;
  for (const Index i : sources) count += other.totals(i).rows;
  const auto rows = static_cast<Index>(std::min(count, limit::max_rows));
  if (tuning_.is_pooled && (tuning_ || (discount_ && discount_.pooled_due(rows) > 0))) {
    const std::vector<Index> others = all_but(targets, size());
    targets.insert(targets.end(), others.begin(), others.end());
  }

  ModelBank sum(*this, targets);
  if (discount_ || tuning_ || other.tuning_) {
    ModelBank theirs(other, sources);
    if (discount_) sum.forget_before_merging(theirs, rows);
    if (tuning_ || other.tuning_) {
      for_pools(tuning_.is_pooled ? 1 : sources.size,
                [&](Index i) { sum.align_priors(theirs, i); });
    }
    sum.take_in(theirs, all_but({}, sources.size));
    if (tuning_) sum.tune_all();
  } else {
    sum.take_in(other, sources);
  }
  sum.discount_.count(rows);
  sum.set_radius(radius_);
  poll_before_commit();
  return sum;
}

// Model i forgets as much as if it had learned the rows of the other's model i. If the other has
// forgotten less of those than this discount would, their order is lost, so all are scaled alike
// to the right total weight.
void ModelBank::forget_before_merging(ModelBank& other, Index pooled_rows) {
  const auto share_of = [&](Index rows) {
    if (rows == 0) return 1.0;
    return std::min(1.0, discount_.weight_left(rows) / other.discount_.weight_left(rows));
  };
  if (discount_.is_pooled()) {
    forget_in_place(discount_.keep(discount_.pooled_due(pooled_rows)));
    return other.forget_in_place(share_of(pooled_rows));
  }
  for (Index i = 0; i < size(); ++i) {
    const auto rows = static_cast<Index>(other.totals(i).rows);
    storage_.estimators[i].forget(discount_.keep(discount_.due(totals(i), rows)));
    other.storage_.estimators[i].forget(share_of(rows));
  }
}

// Model i takes in the other's model sources[i].
void ModelBank::take_in(const ModelBank& other, Span<const Index> sources) {
  Index maturing = 0;
  for (Index i = 0; storage_.blank && i < sources.size; ++i) {
    maturing += storage_.is_young(i) && !(*this)[i].stays_young(other[sources[i]]);
  }
  require_room_to_mature(maturing);
  if (coupling_) {
    Estimator& part = coupling_->shared;
    part.totals().check_overflow(other.coupling_->shared.totals(), part.prior().ridge());
    part.merge(other.coupling_->shared);
    coupling_->unexplained += other.coupling_->unexplained;
  }
  for (Index i = 0; i < sources.size; ++i) {
    Estimator& own = storage_.estimators[i];
    require_learnable(i, other.totals(sources[i]));
    other.storage_.with_estimator(sources[i], [&](const Estimator& theirs) {
      if (!coupling_) return own.merge(theirs);
      coupling_->merge(i, own, *other.coupling_, sources[i], theirs);
    });
  }
  if (coupling_) coupling_->shared.require_merged();
}

}  // namespace linucb::detail
