#include "model/bank.hpp"

#include <limits>

#include "base/errors.hpp"
#include "base/threads.hpp"

namespace linucb::detail {
namespace {

void require_room(Index dim, Index count, Index shared_dim) {
  const auto bytes =
      8 * static_cast<double>(model_size(dim) + dim * shared_dim) + storage::model_bytes;
  const Index shared = shared_dim > 0 ? 8 * model_size(shared_dim) : 0;
  require_memory("the model", bytes * static_cast<double>(count) + static_cast<double>(shared));
}

}  // namespace

ModelBank::ModelBank(Index dim, Index count, Index shared_dim, const Settings& settings)
    : prior_(std::make_shared<Prior>(dim, settings)), radius_(settings, *prior_) {
  require_room(dim, count, shared_dim);
  if (shared_dim > 0) coupling_ = {dim, Estimator(std::make_shared<Prior>(shared_dim, settings))};
  grow(count);
}

ModelBank::ModelBank(const ModelBank& source, Index model, Index count)
    : prior_(source.prior_),
      radius_(source.radius_),
      epoch_(1),
      radii_(count, source.radii_[model]) {
  source.with_model(model, [&](const Estimator& one) { separate_.assign(count, one); });
}

VectorView ModelBank::model(Index i) const {
  return interleaved_ ? interleaved_->model(i)
                      : VectorView(separate_[i].model(), model_size(dim()));
}

double ModelBank::log_det_ratio(Index i) const {
  if (totals(i).features == 0) return 0;
  const VectorView values = model(i);
  return prior_->log_det_ratio(static_cast<const double*>(values.values.data), values.stride);
}

std::vector<double> ModelBank::thetas() const {
  std::vector<double> stacked(size() * dim());
  for (Index i = 0; i < size(); ++i) {
    copy({model(i).values, dim(), model(i).stride}, &stacked[i * dim()]);
    if (coupling_) coupling_->correct(i, &stacked[i * dim()]);
  }
  return stacked;
}

std::vector<double> ModelBank::shared_theta() const {
  const Span<const double> theta = coupling_.value().shared.theta();
  return {theta.begin(), theta.end()};
}

std::vector<Index> ModelBank::rounds() const {
  std::vector<Index> counts(size());
  for (Index i = 0; i < size(); ++i) counts[i] = static_cast<Index>(totals(i).rows);
  return counts;
}

const InterleavedModels& ModelBank::interleave() {
  if (!interleaved_) interleaved_.emplace(separate_);
  separate_.clear();
  return *interleaved_;
}

void ModelBank::separate() {
  if (!interleaved_) return;
  std::vector<Estimator> models;
  models.reserve(size());
  for (Index i = 0; i < size(); ++i) models.emplace_back(prior_, model(i), totals(i));
  separate_ = std::move(models);
  interleaved_.reset();
  ++epoch_;
}

void ModelBank::require_model(Index i) const {
  require_between<Index>("an arm's position", i, 0, size() - 1);
}

inline void ModelBank::require_learnable(Index i, const Totals& more) const {
  totals(i).check_overflow(more, prior_->ridge());
  radius_.require_covered(more);
}

void ModelBank::update_radius(Index i) {
  if (!radius_.is_fixed()) radii_[i] = radius_.of(totals(i), log_det_ratio(i));
}

void ModelBank::set_radius(const Radius& radius) {
  radius_ = radius;
  for (Index i = 0; i < size(); ++i) {
    radii_[i] = radius_.of(totals(i), radius_.is_fixed() ? 0 : log_det_ratio(i));
  }
}

void ModelBank::learn(Index model, const Observations& rows) {
  require_model(model);
  const Batch& batch = rows.batch;
  const Group all{model, {batch.x, 0, batch.x.rows}, batch_totals(batch, dim(), rows.argument)};
  learn_groups(rows, {&all, 1}, {});
}

void ModelBank::learn(Span<const Index> models, const Observations& rows) {
  const Batch& batch = rows.batch;
  require_shapes(batch, dim(), rows.argument);
  require_size("arm", models.size, batch.x.rows, "labels, one for each row");
  require_between<Index>("the number of rows", models.size, 0,
                         std::numeric_limits<std::uint32_t>::max());
  Workspace::of_this_thread();  // which must not be allocated once a model has changed
  std::vector<Totals> sums(size());
  for (Index i = 0; i < models.size; ++i) {
    require_model(models[i]);
    sums[models[i]].add(row_totals(batch, i, rows.argument));
  }
  // A counting sort of the rows by model.
  std::vector<std::uint32_t> sorted(models.size);
  std::vector<Index> next(size());
  std::vector<Group> groups;
  for (Index model = 0, first = 0; model < size(); ++model) {
    const auto count = static_cast<Index>(sums[model].rows);
    if (count > 0) groups.push_back({model, {batch.x, first, count, sorted.data()}, sums[model]});
    next[model] = std::exchange(first, first + count);
  }
  for (Index i = 0; i < models.size; ++i) sorted[next[models[i]]++] = static_cast<std::uint32_t>(i);
  learn_groups(rows, groups, models);
}

void ModelBank::learn_groups(const Observations& rows, Span<const Group> groups,
                             Span<const Index> models) {
  bool compresses = false;
  for (const Group& group : groups) {
    require_learnable(group.model, group.totals);
    compresses = compresses || group.rows.count >= compress_from(dim());
  }
  if (coupling_) {
    learn_coupled(rows, groups, models);
  } else if (compresses) {  // which allocates
    std::vector<Estimator> copies;
    for (const auto& [model, own, totals] : groups) {
      copies.emplace_back(separate_[model]).learn(rows.batch, own, totals);
    }
    for (Index i = 0; i < groups.size; ++i) separate_[groups[i].model] = std::move(copies[i]);
  } else {
    for (const auto& [model, own, totals] : groups) {
      separate_[model].learn(rows.batch, own, totals);
    }
  }
  for (const Group& group : groups) update_radius(group.model);
}

// In the order of the rows, since each changes the shared part.
void ModelBank::learn_coupled(const Observations& rows, Span<const Group> groups,
                              Span<const Index> models) {
  const Batch& batch = rows.batch;
  require_size("shared", rows.shared.rows, batch.x.rows, "rows, one for each context");
  const Totals more =
      batch_totals({rows.shared, batch.rewards, batch.weights}, shared_dim(), "shared");
  coupling_->shared.totals().check_overflow(more, prior_->ridge());
  for (Index i = 0; i < batch.x.rows; ++i) {
    if (batch.weight(i) == 0) continue;
    const Index arm = groups.size == 1 ? groups[0].model : models[i];
    coupling_->rotate(arm, separate_[arm], batch.x.row(i), rows.shared.row(i), batch.rewards[i],
                      batch.weight(i));
  }
  coupling_->shared.count(more);
  for (const Group& group : groups) separate_[group.model].count(group.totals);
}

void ModelBank::learn_each(const Observations& rows) {
  const Batch& batch = rows.batch;
  require_size(rows.argument, batch.x.rows, size(), "rows, one for each policy");
  require_shapes(batch, dim(), rows.argument);
  const Scratch<Totals> more(size());
  row_totals(batch, rows.argument, more.data());
  learn_each({batch, {batch.x, 0, size()}, more.data()}, nullptr);
}

void ModelBank::learn_each(const CheckedRows& each, Step* steps) {
  const Index n = size();
  for (Index i = 0; i < n; ++i) require_learnable(i, each.totals[i]);
  if (each.batch.is_weighted()) separate();
  if (interleaved_) interleaved_->learn(each, steps);
  if (interleaved_ && radius_.is_fixed()) return;
  parallel_for(n, update_cost(interleaved_ ? 0 : dim()), [&](Index i) {
    if (!interleaved_) {
      const VectorView x = each.rows.matrix.row(each.rows[i]);
      const double weight = each.batch.weight(i);
      const Step step = weight > 0 ? separate_[i].rotate(x, each.batch.rewards[i], weight) : Step{};
      separate_[i].count(each.totals[i]);
      if (steps != nullptr) steps[i] = step;
    }
    update_radius(i);
  });
}

template <class Change>
void ModelBank::change_copy(const Change& change) {
  ModelBank next = *this;
  next.separate();
  change(next);
  next.set_radius(radius_);
  ++next.epoch_;
  *this = std::move(next);
}

void ModelBank::forget(double keep) {
  require_between("keep", keep, 0.0, 1.0);
  change_copy([keep](ModelBank& next) {
    if (next.coupling_) return next.coupling_->forget(keep, next.separate_);
    for (Estimator& model : next.separate_) model.forget(keep);
  });
}

void ModelBank::merge(const ModelBank& other, Span<const Index> targets) {
  prior_->require_same(*other.prior_);
  if (other.shared_dim() != shared_dim()) {
    fail("other must have shared_dim=", shared_dim(), ", got ", other.shared_dim());
  }
  change_copy([&](ModelBank& sum) {
    if (coupling_) {
      coupling_->shared.totals().check_overflow(other.coupling_->shared.totals(), prior_->ridge());
      sum.coupling_->shared.merge(other.coupling_->shared);
    }
    for (Index i = 0; i < targets.size; ++i) {
      if (targets[i] == sum.size()) sum.add();
      sum.require_learnable(targets[i], other.totals(i));
      Estimator& own = sum.separate_[targets[i]];
      other.with_model(i, [&](const Estimator& theirs) {
        if (!coupling_) return own.merge(theirs);
        sum.coupling_->merge(targets[i], own, *other.coupling_, i, theirs);
      });
    }
    if (coupling_) sum.coupling_->shared.require_merged();
  });
}

void ModelBank::grow(Index count) {
  while (length(separate_) < count) separate_.emplace_back(prior_);
  if (coupling_) coupling_->resize(count);
  radii_.resize(count, radius_.of({}, 0));
}

void ModelBank::add() {
  const Index before = size();
  require_room(dim(), before + 1, shared_dim());
  try {
    grow(before + 1);
  } catch (...) {
    separate_.erase(separate_.begin() + before, separate_.end());
    if (coupling_) coupling_->regressions.resize(before);
    throw;
  }
}

void ModelBank::remove(Index i) {
  require_model(i);
  separate_.erase(separate_.begin() + i);
  radii_.erase(radii_.begin() + i);
  if (coupling_) coupling_->regressions.erase(coupling_->regressions.begin() + i);
}

void ModelBank::copy_models(Span<const Index> sources, Span<const Index> targets) {
  require_size("targets", targets.size, sources.size, "positions, one for each source");
  change_copy([&](ModelBank& next) {
    for (Index i = 0; i < targets.size; ++i)
      next.separate_.at(targets[i]) = separate_.at(sources[i]);
  });
}

void ModelBank::widen_from(const ModelBank& narrower) {
  change_copy([&](ModelBank& next) {
    for (Index i = 0; i < size(); ++i) next.separate_[i].widen_from(narrower[i]);
  });
}

void ModelBank::require_fit(const State& state, Index dim, Index count, Index shared_dim) {
  const auto holds = [count](const std::vector<double>& array, Index each, Index shared) {
    const Index rest = length(array) - shared;
    return each == 0 ? rest == 0 : rest >= 0 && rest % each == 0 && rest / each == count;
  };
  const auto triangle = [](Index d) { return d * (d + 1) / 2; };
  const Index sums = length(saved_totals);
  if (!holds(state.factors, triangle(dim), triangle(shared_dim)) ||
      !holds(state.thetas, dim, shared_dim) ||
      !holds(state.totals, sums, shared_dim > 0 ? sums : 0) ||
      !holds(state.couplings, dim * shared_dim, 0)) {
    fail("impossible state: the shapes disagree");
  }
}

void ModelBank::save(State& state) const {
  for (Index i = 0; i < size(); ++i) with_model(i, [&](const Estimator& one) { one.save(state); });
  if (coupling_) coupling_->save(state);
}

void ModelBank::load(const State& state) {
  StateCursor cursor{state.factors.data(), state.thetas.data(), state.totals.data()};
  for (Estimator& model : separate_) model.load(cursor);
  if (coupling_) coupling_->load(cursor, state.couplings.data());
  set_radius(radius_);
  ++epoch_;
}

}  // namespace linucb::detail
