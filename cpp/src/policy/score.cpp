// Policy::score: the means, widths or upper bounds of every arm in each decision.
#include "policy/listed_arms.hpp"
#include "policy/policy.hpp"
#include "score/row_model.hpp"

namespace linucb::detail {

void Policy::score(Quantity quantity, const Request& request, Output<double>& scores) const {
  const Decisions decisions(request, shape_, vacancies_);
  if (shape_.arms) return score_named(quantity, decisions, scores);
  const Index k = decisions.arms();
  double* out = scores.allocate(decisions.size(), k);
  scores.axes = request.axes.ndim == 1 ? Axes{} : decisions.result_axes().with(k);
  decisions.for_each(decisions.size(), decisions.scan_cost(), [&](Index row) {
    const Index i = decisions.member(row);
    const Arms arms = decisions.arms_of(row);
    models_.storage().with_estimator(i, [&](const Estimator& estimator) {
      const RowModel model(models_.storage(), estimator, arms, quantity != Quantity::mean);
      score_arms(model.factors(), quantity, models_.radii()[i], arms, out + row * k);
    });
  });
}

void Policy::score_named(Quantity quantity, const Decisions& decisions,
                         Output<double>& scores) const {
  const Members& among = decisions.request.scored;
  const Index k = among ? among->size : size();
  double* out = scores.allocate(decisions.size(), k);
  scores.axes = decisions.result_axes().with(k);

  const bool lists = among || !vacancies_.empty();
  const Scratch<std::uint32_t> positions(lists ? k : 0);
  if (among) require_positions(*among, shape_);
  for (Index i = 0; lists && i < k; ++i)
    positions[i] = static_cast<std::uint32_t>(among ? (*among)[i] : i);
  const ListedArms listed(*this, {positions.data(), lists ? k : 0});

  const Contexts contexts = decisions.contexts();
  const PerArmScorer all{models_, contexts, quantity, lists ? listed.subset() : nullptr};
  all.for_decisions([&](const PerArmScorer& block, Index count) {
    for (Index i = 0; i < count; ++i) score_all(block.later(i), out + (block.decision + i) * k);
  });
}

}  // namespace linucb::detail
