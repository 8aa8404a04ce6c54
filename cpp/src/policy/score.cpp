// Policy::score: the means, widths or upper bounds of every arm in each decision.
#include "policy/listed_arms.hpp"
#include "policy/policy.hpp"
#include "score/row_model.hpp"

namespace linucb::detail {

void Policy::score(Quantity quantity, const Request& request, Output<double>& scores) const {
  const CheckedRequest checked(request, shape_, vacancies_);
  if (checked.is_named) return score_named(quantity, checked, scores);
  const Index k = checked.arms;
  double* out = scores.allocate(checked.decisions, k);
  scores.axes = request.axes.ndim == 1 ? Axes{} : checked.result_axes().with(k);
  checked.for_each(checked.decisions, checked.scan_cost(), [&](Index row) {
    const Index i = checked.member(row);
    const Arms arms = checked.arms_of(row);
    models_.storage().with_estimator(i, [&](const Estimator& estimator) {
      const RowModel model(models_.storage(), estimator, arms, quantity != Quantity::mean);
      score_arms(model.factors(), quantity, models_.radii()[i], arms, out + row * k);
    });
  });
}

void Policy::score_named(Quantity quantity, const CheckedRequest& checked,
                         Output<double>& scores) const {
  const Members& among = checked.request.scored;
  const Index k = among ? among->size : size();
  double* out = scores.allocate(checked.decisions, k);
  scores.axes = checked.result_axes().with(k);

  const bool lists = among || !vacancies_.empty();
  const Scratch<std::uint32_t> positions(lists ? k : 0);
  if (among) require_positions(*among, shape_);
  for (Index i = 0; lists && i < k; ++i)
    positions[i] = static_cast<std::uint32_t>(among ? (*among)[i] : i);
  const ListedArms listed(*this, {positions.data(), lists ? k : 0});

  const Contexts contexts = checked.contexts();
  const PerArmScorer all{models_, contexts, quantity, lists ? listed.subset() : nullptr};
  all.for_decisions([&](const PerArmScorer& block, Index count) {
    for (Index i = 0; i < count; ++i) score_all(block.later(i), out + (block.decision + i) * k);
  });
}

}  // namespace linucb::detail
