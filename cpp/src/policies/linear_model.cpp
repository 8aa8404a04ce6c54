#include "linucb/detail/linear_model.hpp"

#include "errors.hpp"
#include "linucb/detail/radius.hpp"
#include "search/scan.hpp"

namespace linucb::detail {

LinearModel::LinearModel(Index dim, const Settings& settings, bool needs_random)
    : settings_(resolve(dim, settings)),
      first_alpha_(settings_.alpha),
      estimator_(dim, settings_.ridge.value()),
      radius_(radius_of(settings_, estimator_)),
      random_(Random::seeded(settings.seed, needs_random)) {}

void LinearModel::require_columns(const MatrixView& arms) const {
  require_size("arms", arms.cols, dim(), "features");
}

void LinearModel::evaluate(Quantity quantity, const MatrixView& arms, Span<double> out) const {
  require_columns(arms);
  require_size("out", out.size, arms.rows, "values, one for each arm");
  detail::evaluate({estimator_.model(), radius_}, quantity, arms, out.data);
}

double LinearModel::evaluate(Quantity quantity, const VectorView& x) const {
  double value = 0;
  evaluate(quantity, MatrixView::of_row(x), {&value, 1});
  return value;
}

double LinearModel::mean(const VectorView& x) const { return evaluate(Quantity::mean, x); }
double LinearModel::width(const VectorView& x) const { return evaluate(Quantity::width, x); }

void LinearModel::mean(const Arms& arms, Span<double> out) const {
  evaluate(Quantity::mean, arms.matrix, out);
}

void LinearModel::width(const Arms& arms, Span<double> out) const {
  evaluate(Quantity::width, arms.matrix, out);
}

void LinearModel::learn(const Batch& batch, const Totals& totals) {
  estimator_.learn(batch, totals);
  radius_ = radius_of(settings_, estimator_);
}

void LinearModel::update(const VectorView& x, double reward, double weight) {
  update(MatrixView::of_row(x), {&reward, 1}, {&weight, 1});
}

void LinearModel::update(const MatrixView& x, const VectorView& rewards,
                         const VectorView& weights) {
  const Batch batch{x, rewards, weights};
  const Totals totals = survey(batch, dim(), "x");
  admit(settings_, estimator_.totals(), totals);
  learn(batch, totals);
}

void LinearModel::rebuilt() {
  radius_ = radius_of(settings_, estimator_);
  search_.invalidate();
}

void LinearModel::merge(const LinearModel& other) {
  require_mergeable(this == &other, dim(), other.dim(), ridge(), other.ridge());
  admit(settings_, estimator_.totals(), other.estimator_.totals());
  estimator_.merge(other.estimator_);
  rebuilt();
}

void LinearModel::forget(double keep) {
  require_keep(keep);
  estimator_.forget(keep);
  rebuilt();
}

void LinearModel::reset() {
  estimator_.reset();
  settings_.alpha = first_alpha_;
  random_.position = 0;
  search_.clear();
  rebuilt();
}

void LinearModel::reseed(std::uint64_t seed) {
  settings_.seed = seed;
  random_ = Random::seeded(seed);
}

void LinearModel::save(State& state) const {
  estimator_.save(state);
  state.first_alpha = first_alpha_;
  state.streams.insert(state.streams.end(), {random_.key, random_.position});
}

void LinearModel::load(StateReader& reader) {
  estimator_.load(reader);
  random_ = reader.stream();
  first_alpha_ = checked_alpha(settings_, reader.whole.first_alpha);
  rebuilt();
}

State LinearModel::state() const {
  State state;
  save(state);
  return state;
}

void LinearModel::restore(const State& state) { restore_into(*this, state, &LinearModel::load); }

}  // namespace linucb::detail
