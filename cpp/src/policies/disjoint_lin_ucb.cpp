#include "linucb/disjoint_lin_ucb.hpp"

#include "errors.hpp"
#include "linucb/detail/radius.hpp"

namespace linucb {

using namespace detail;

DisjointLinUCB::DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings)
    : PerArmModel(dim, arms, settings, 0) {}

std::vector<double> DisjointLinUCB::theta() const {
  std::vector<double> stacked;
  for (const Estimator& model : models_) {
    stacked.insert(stacked.end(), model.theta().begin(), model.theta().end());
  }
  return stacked;
}

Index DisjointLinUCB::select(const VectorView& context, const Filter& filter) {
  Index best = 0;
  select(Contexts::one(context), {&best, 1}, filter);
  return best;
}

void DisjointLinUCB::update(Index arm, const VectorView& context, double reward, double weight) {
  const Batch row = Batch::of_row(context, reward, weight);
  const Totals totals = check(arm, row);
  models_[arm].learn(row, totals);
  learned(arm);
}

void DisjointLinUCB::update(Span<const Index> arms, const MatrixView& contexts,
                            const VectorView& rewards, const VectorView& weights) {
  const Batch batch{contexts, rewards, weights};
  const Groups sorted = check(arms, batch);
  for (const auto& [arm, first, totals] : sorted.groups) {
    models_[arm].learn(batch, totals, sorted.rows.data() + first);
    learned(arm);
  }
}

void DisjointLinUCB::merge(const DisjointLinUCB& other) {
  require_mergeable_with(other);
  DisjointLinUCB sum = *this;
  for (Index theirs = 0; theirs < other.labels_.size(); ++theirs) {
    const Label& label = other.labels_[theirs];
    if (!sum.labels_.contains(label)) sum.add_arm(label);
    Estimator& model = sum.models_[sum.labels_.position(label)];
    admit(settings_, model.totals(), other.models_[theirs].totals());
    model.merge(other.models_[theirs]);
  }
  sum.rebuilt();
  *this = std::move(sum);
}

void DisjointLinUCB::forget(double keep) {
  require_keep(keep);
  for (Estimator& model : models_) model.forget(keep);
  rebuilt();
}

void DisjointLinUCB::reset() { reset_models(); }

State DisjointLinUCB::state() const {
  State state;
  save(state);
  return state;
}

void DisjointLinUCB::restore(const State& state) {
  restore_into(*this, state, &DisjointLinUCB::load);
}

}  // namespace linucb
