// The questions that a policy answers without choosing.
#include <algorithm>

#include "model/spectrum.hpp"
#include "policy/policy.hpp"
#include "score/contraction.hpp"
#include "score/rows.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {

static void score_arms(const double* model, double radius, Quantity quantity, const Arms& arms,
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

void Policy::evaluate(Quantity quantity, const Arms& arms, Span<double> out, bool stacked,
                      const Members& members) const {
  const Decisions decisions(models_, arms, stacked, members);
  const Index k = decisions.arms_each();
  require_size("out", out.size, decisions.size() * k, "values, one for each score");
  decisions.for_each([&](Index row, const Arms& own, Index /*before*/) {
    const Index i = decisions.member(row);
    models_.with_model(i, [&](const Estimator& estimator) {
      score_arms(estimator.model(), models_.radii()[i], quantity, own, out.data + row * k);
    });
  });
}

void Policy::evaluate(Quantity quantity, const Contexts& contexts, Span<double> out) const {
  const Index k = models_.size();
  PerArmScorer::require_shapes(models_, k, contexts);
  require_size("out", out.size, contexts.count * k, "values, one for each decision and arm");
  PerArmScorer{models_, contexts, quantity}.for_decisions(
      [&](const PerArmScorer& block, Index count) {
        for (Index i = 0; i < count; ++i)
          score_all(block.later(i), out.data + (block.decision + i) * k);
      });
}

std::vector<double> Policy::upper_bounds(const VectorView& context, Span<const Index> slots) const {
  const Contexts contexts = Contexts::one(context);
  PerArmScorer::require_shapes(models_, arms().size(), contexts);
  std::vector<double> bounds(slots.size);
  const Subset subset{arms().size(), {nullptr, slots.size}, slots.data};  // one context serves all
  score_all(PerArmScorer{models_, contexts, Quantity::ucb, &subset}, bounds.data());
  return bounds;
}

void Policy::best_direction(Span<double> out, double norm) const {
  require_size("out", out.size, dim(), "values");
  require_between("norm", norm, 0.0, limit::max_value);
  best_unit_vector(models_[0], models_.radii()[0], out);
  for (double& value : out) value *= norm;
}

bool Policy::contains(const VectorView& theta) const {
  require_size("theta", theta.size, dim(), "values");
  require_finite("theta", MatrixView::of_row(theta));
  return within(models_[0].distance(theta), models_.radii()[0]);
}

// θ̂ + r·Wᵀu, where u = Wx/‖Wx‖.
void Policy::optimistic_theta(const VectorView& x, Span<double> out) const {
  require_size("x", x.size, dim(), "features");
  require_size("out", out.size, dim(), "values");
  require_finite("x", MatrixView::of_row(x));
  std::vector<double> direction(dim());
  std::vector<double> u(padded(dim()));
  copy(x, direction.data());
  if (std::any_of(direction.begin(), direction.end(), [](double value) { return value != 0; })) {
    normalise(direction);
    kernels().whiten(models_[0].model(), dim(), direction.data(), u.data());
    normalise(u);
  }
  models_[0].offset_theta(u.data(), models_.radii()[0], out.data);
}

}  // namespace linucb::detail
