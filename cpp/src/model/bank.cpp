#include "model/bank.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/platform.hpp"

namespace linucb::detail {

ModelBank::ModelBank(Storage empty, Index count, Index shared_dim, const Settings& settings,
                     const Tuning& tuning)
    : storage_(std::move(empty)),
      radius_(settings),
      discount_(settings.discount, tuning.is_pooled),
      tuning_(tuning),
      first_prior_(storage_.prior()) {
  if (shared_dim > 0) {
    const SharedPrior prior = tuning.is_self_tuned()
                                  ? tuning.cold_prior(shared_dim)
                                  : std::make_shared<Prior>(shared_dim, settings.ridge);
    coupling_ = {dim(), Estimator(prior), {}, Buffer<double>(dim() * shared_dim, 0.0)};
  }
  add(count);
}

ModelBank::ModelBank(const ModelBank& source, Span<const Index> models)
    : storage_(source.storage_.prior(), false),
      radius_(source.radius_),
      discount_(source.discount_),
      tuning_(source.tuning_),
      first_prior_(source.first_prior_),
      pooled_rows_(source.pooled_rows_),
      epoch_(1) {
  storage_.blank = source.storage_.blank;
  if (const std::optional<Coupling>& whole = source.coupling_) {
    coupling_ = {dim(), whole->shared, {}, whole->blank_regression, whole->unexplained};
  }
  make_room_for(models.size);
  for (const Index i : models) {
    if (i >= source.size()) {
      add_blank();
      continue;
    }
    storage_.estimators.push_back(source.storage_.copy(i));
    radii_.push_back(source.radii_[i]);
    if (coupling_) coupling_->regressions.push_back(source.coupling_->regressions[i]);
  }
}

double ModelBank::log_det_ratio(Index i) const {
  if (totals(i).features == 0) return 0;
  if (storage_.is_young(i)) return storage_.young_model(i).log_det_ratio();
  const VectorView model = storage_.values(i);
  return prior(i).log_det_ratio(static_cast<const double*>(model.values.data), model.stride);
}

void ModelBank::theta(Index i, double* out) const {
  if (storage_.is_young(i)) return copy({storage_.young_model(i).factors().theta, dim()}, out);
  const VectorView model = storage_.values(i);
  copy({model.values, dim(), model.stride}, out);
  if (coupling_) coupling_->correct(i, out);
}

const InterleavedModels& ModelBank::interleave() {
  storage_.interleave();
  return *storage_.interleaved;
}

void ModelBank::separate() {
  if (!storage_.interleaved) return;
  storage_.separate();
  ++epoch_;
}

void ModelBank::mature() {
  if (!std::exchange(storage_.blank, nullptr)) return;
  for (Estimator& model : storage_.estimators) model.mature();
  set_radius(radius_);
}

bool ModelBank::has_young() const {
  return storage_.blank && std::any_of(storage_.estimators.begin(), storage_.estimators.end(),
                                       [](const Estimator& model) { return model.is_young(); });
}

double ModelBank::radius_of(Index i) const {
  if (radius_.has_rule()) return radius_.by_rule(prior(i), totals(i), log_det_ratio(i));
  return radius_.fixed() ? *radius_.fixed() : prior(i).fit()->radius_for((*this)[i].summary());
}

void ModelBank::set_radius(const Radius& radius) {
  radius_ = radius;
  for (Index i = 0; i < size(); ++i) radii_[i] = radius_of(i);
}

// Members mature a few at a time, so the memory of those that are mature already counts too.
void ModelBank::require_room_to_mature(Index count) const {
  if (count > 0) require_memory("the process", bytes(count) + platform::memory_in_use());
}

// The memory of this many mature models, or of young ones without their rows.
double ModelBank::bytes(Index count, bool young) const {
  constexpr Index overhead = 256;  // of a model, beside its numbers
  const Index numbers = young ? 0 : model_size(dim()) + dim() * shared_dim();
  const auto each = static_cast<double>(8 * numbers + overhead);
  const Index shared = coupling_ ? 8 * model_size(shared_dim()) : 0;
  return each * static_cast<double>(count) + static_cast<double>(shared);
}

// The models are many small allocations, so the allocator's own check would not see their sum.
void ModelBank::make_room_for(Index more) {
  if (more == 0) return;
  require_memory("the model", bytes(size() + more, storage_.blank != nullptr));
  separate();
  make_room(storage_.estimators, more);
  make_room(radii_, more);
  if (coupling_) make_room(coupling_->regressions, more);
}

// The vectors have room for one more, so nothing can fail after the first of them has grown.
void ModelBank::add_blank() {
  Buffer<double> regression = coupling_ ? coupling_->blank_regression : Buffer<double>();
  storage_.estimators.emplace_back(storage_.prior(), storage_.blank != nullptr);
  radii_.push_back(radius_of(size()));
  if (coupling_) coupling_->regressions.push_back(std::move(regression));
}

void ModelBank::add(Index count) {
  make_room_for(count);
  const Index before = size();
  try {
    while (size() < before + count) add_blank();
  } catch (...) {
    storage_.estimators.erase(storage_.estimators.begin() + before, storage_.estimators.end());
    radii_.resize(before);
    if (coupling_) coupling_->regressions.resize(before);
    throw;
  }
}

void ModelBank::clear(Index model) noexcept {
  storage_.estimators[model].forget(0);
  if (coupling_) coupling_->clear(model);
}

void ModelBank::erase(Span<const Index> models) noexcept {
  erase_at(storage_.estimators, models);
  erase_at(radii_, models);
  if (coupling_) erase_at(coupling_->regressions, models);
}

void ModelBank::put_back(Span<const Index> models, ModelBank&& copies) noexcept {
  for (Index i = 0; i < models.size; ++i) {
    storage_.put(models[i], std::move(copies.storage_.estimators[i]));
    put_or_append(radii_, models[i], copies.radii_[i]);
    if (!coupling_) continue;
    put_or_append(coupling_->regressions, models[i], std::move(copies.coupling_->regressions[i]));
  }
  discount_ = copies.discount_;
  pooled_rows_ = copies.pooled_rows_;
  storage_.set_prior(copies.storage_.prior());
  if (!coupling_) return;
  coupling_->shared = std::move(copies.coupling_->shared);
  coupling_->blank_regression = std::move(copies.coupling_->blank_regression);
  coupling_->unexplained = copies.coupling_->unexplained;
}

void ModelBank::replace(Span<const Index> targets, ModelBank&& copies) noexcept {
  put_back(targets, std::move(copies));
  ++epoch_;
}

void ModelBank::forget(double keep) {
  require_between("keep", keep, 0.0, 1.0);
  ModelBank next = *this;
  next.separate();
  next.forget_in_place(keep);
  if (tuning_.is_self_tuned() && keep < 1) next.tune_all();
  next.set_radius(radius_);
  poll_before_commit();
  *this = std::move(next);
}

void ModelBank::forget_in_place(double keep) {
  if (coupling_) return coupling_->forget(keep, storage_.estimators);
  for (Estimator& model : storage_.estimators) model.forget(keep);
}

void ModelBank::widen_from(const ModelBank& narrower, Span<const Index> models) {
  for (Index i = 0; i < size(); ++i) storage_.estimators[i].widen_from(narrower[models[i]]);
  discount_ = narrower.discount_;
  set_radius(radius_);
  ++epoch_;
}

}  // namespace linucb::detail
