#include "model/bank.hpp"

#include "base/errors.hpp"
#include "base/threads.hpp"

namespace linucb::detail {

ModelBank::ModelBank(std::shared_ptr<const Prior> prior, Index count, Index shared_dim,
                     const Settings& settings, bool pooled)
    : prior_(std::move(prior)), radius_(settings, *prior_), discount_(settings.discount, pooled) {
  if (shared_dim > 0) coupling_ = {dim(), Estimator(std::make_shared<Prior>(shared_dim, settings))};
  make_room_for(count);
  while (size() < count) add_blank();
}

ModelBank::ModelBank(const ModelBank& source, Span<const Index> models)
    : prior_(source.prior_), radius_(source.radius_), discount_(source.discount_) {
  if (source.coupling_) coupling_ = {dim(), source.coupling_->shared};
  make_room_for(models.size);
  for (const Index i : models) {
    if (i >= source.size()) {
      add_blank();
      continue;
    }
    source.with_model(i, [&](const Estimator& one) { separate_.push_back(one); });
    radii_.push_back(source.radii_[i]);
    if (coupling_) coupling_->regressions.push_back(source.coupling_->regressions[i]);
  }
}

ModelBank::ModelBank(const ModelBank& source, Index model, Index count)
    : prior_(source.prior_),
      radius_(source.radius_),
      discount_(source.discount_),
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
    poll(static_cast<double>(dim() * (10 + shared_dim())));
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

void ModelBank::set_radius(const Radius& radius) {
  radius_ = radius;
  for (Index i = 0; i < size(); ++i) {
    radii_[i] = radius_.of(totals(i), radius_.is_fixed() ? 0 : log_det_ratio(i));
  }
}

double ModelBank::bytes(Index count) const {
  const auto each = static_cast<double>(8 * (model_size(dim()) + dim() * shared_dim()));
  const Index shared = coupling_ ? 8 * model_size(shared_dim()) : 0;
  return (each + storage::model_bytes) * static_cast<double>(count) + static_cast<double>(shared);
}

void ModelBank::require_room_for(Index more) const {
  require_memory("the model", bytes(size() + more));
}

void ModelBank::make_room_for(Index more) {
  if (more == 0) return;
  require_room_for(more);
  make_room(separate_, more);
  make_room(radii_, more);
  if (coupling_) make_room(coupling_->regressions, more);
}

// There is room for it, so all that can fail comes first.
void ModelBank::add_blank() {
  Buffer<double> regression(dim() * shared_dim(), 0.0);
  separate_.emplace_back(prior_);
  radii_.push_back(radius_.of({}, 0));
  if (coupling_) coupling_->regressions.push_back(std::move(regression));
}

void ModelBank::add(Index count) {
  separate();
  make_room_for(count);
  const Index before = size();
  try {
    while (size() < before + count) add_blank();
    poll_before_change();
  } catch (...) {
    separate_.erase(separate_.begin() + before, separate_.end());
    radii_.resize(before);
    if (coupling_) coupling_->regressions.resize(before);
    throw;
  }
}

void ModelBank::clear(Index model) noexcept {
  separate_[model].forget(0);
  if (!coupling_) return;
  Buffer<double>& regression = coupling_->regressions[model];
  std::fill(regression.begin(), regression.end(), 0.0);
}

void ModelBank::erase(Span<const Index> models) noexcept {
  erase_at(separate_, models);
  erase_at(radii_, models);
  if (coupling_) erase_at(coupling_->regressions, models);
}

// There is room for the new ones.
void ModelBank::put_back(Span<const Index> models, ModelBank&& copies) noexcept {
  const auto move = [&](auto& from, auto& to) {
    for (Index i = 0; i < models.size; ++i) {
      if (models[i] < length(to)) {
        std::swap(to[models[i]], from[i]);
      } else {
        to.push_back(std::move(from[i]));
      }
    }
  };
  for (Index i = 0; interleaved_ && i < models.size; ++i) interleaved_->set(models[i], copies[i]);
  if (!interleaved_) move(copies.separate_, separate_);
  move(copies.radii_, radii_);
  discount_ = copies.discount_;
  if (coupling_) {
    move(copies.coupling_->regressions, coupling_->regressions);
    std::swap(coupling_->shared, copies.coupling_->shared);
  }
  discard(std::move(copies));
}

void ModelBank::replace(Span<const Index> targets, ModelBank&& copies) noexcept {
  put_back(targets, std::move(copies));
  ++epoch_;
}

template <class Change>
void ModelBank::change_copy(const Change& change) {
  ModelBank next = *this;
  next.separate();
  change(next);
  next.set_radius(radius_);
  poll_before_change();
  discard(std::exchange(*this, std::move(next)));
}

void ModelBank::forget(double keep) {
  require_between("keep", keep, 0.0, 1.0);
  change_copy([keep](ModelBank& next) { next.forget_in_place(keep); });
}

// It leaves the radii.
void ModelBank::forget_in_place(double keep) {
  if (coupling_) return coupling_->forget(keep, separate_);
  for (Estimator& model : separate_) model.forget(keep);
}

ModelBank ModelBank::merged(const ModelBank& other, Span<const Index> sources,
                            Span<const Index> targets) {
  prior_->require_same(*other.prior_);
  if (other.shared_dim() != shared_dim()) {
    fail("other must have shared_dim=", shared_dim(), ", got ", other.shared_dim());
  }
  separate();
  make_room_for(
      std::count_if(targets.begin(), targets.end(), [&](Index i) { return i >= size(); }));
  ModelBank sum(*this, targets);
  if (coupling_) {
    coupling_->shared.totals().check_overflow(other.coupling_->shared.totals(), prior_->ridge());
    sum.coupling_->shared.merge(other.coupling_->shared);
  }
  for (Index i = 0; i < targets.size; ++i) {
    const Totals& more = other.totals(sources[i]);
    sum.require_learnable(i, more);
    other.with_model(sources[i], [&](const Estimator& theirs) {
      if (!coupling_) return sum.separate_[i].merge(theirs);
      sum.coupling_->merge(i, sum.separate_[i], *other.coupling_, sources[i], theirs);
    });
    sum.update_radius(i);
    sum.discount_.count(static_cast<Index>(more.rows));
  }
  if (coupling_) sum.coupling_->shared.require_merged();
  return sum;
}

void ModelBank::copy_models(Span<const Index> sources, Span<const Index> targets) {
  require_size("targets", targets.size, sources.size, "positions, one for each source");
  for (const Index i : sources) require_model(i);
  for (const Index i : targets) require_model(i);
  replace(targets, ModelBank(*this, sources));
}

void ModelBank::widen_from(const ModelBank& narrower) {
  change_copy([&](ModelBank& next) {
    for (Index i = 0; i < size(); ++i) next.separate_[i].widen_from(narrower[i]);
    next.discount_ = narrower.discount_;
    ++next.epoch_;
  });
}

}  // namespace linucb::detail
