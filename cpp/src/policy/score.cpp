// Policy::score: the means, widths or upper bounds of every arm in each decision.
#include "arms/catalogue.hpp"
#include "policy/listed_arms.hpp"
#include "policy/policy.hpp"
#include "score/contraction.hpp"
#include "score/rows.hpp"

namespace linucb::detail {
namespace {

void score_vectors(const double* model, double radius, Quantity quantity, const Arms& arms,
                   double* out) {
  std::optional<Contraction> items;
  if (arms.is_crossed()) {
    model = items.emplace(model, arms.user, arms.matrix.cols, quantity != Quantity::mean).model();
  }
  if (arms.set == nullptr) return score_all(RowScorer{model, radius, quantity, arms.matrix}, out);
  for (const SharedSegment& part : arms.set->catalogue()->segments) {
    score_all(RowScorer{model, radius, quantity, part->features}, out + part->first);
  }
}

}  // namespace

void Policy::score(Quantity quantity, const Request& request, Output<double>& scores) const {
  const Decisions decisions(request, shape_);
  if (shape_.arms) return score_named(quantity, decisions, scores);
  const Index k = decisions.arms();
  double* out = scores.allocate(decisions.size(), k);
  scores.axes = request.axes.ndim == 1 ? Axes{} : decisions.result_axes(k);
  decisions.for_each([&](Index row, const Arms& arms, Index /*before*/) {
    const Index i = decisions.member(row);
    models_.storage().with_estimator(i, [&](const Estimator& estimator) {
      score_vectors(estimator.model(), models_.radii()[i], quantity, arms, out + row * k);
    });
  });
}

void Policy::score_named(Quantity quantity, const Decisions& decisions,
                         Output<double>& scores) const {
  const Members& among = decisions.request.among;
  const Index k = among ? among->size : size();
  double* out = scores.allocate(decisions.size(), k);
  scores.axes = decisions.result_axes(k);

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
