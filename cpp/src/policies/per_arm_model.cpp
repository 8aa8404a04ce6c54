// The arms and what they learn. Their scores and choices are in per_arm_choice.cpp.
#include "linucb/detail/per_arm_model.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "errors.hpp"
#include "linucb/detail/radius.hpp"
#include "memory.hpp"

namespace linucb::detail {

PerArmModel::PerArmModel(Index dim, const Labels& arms, const Settings& settings, Index shared_dim)
    : dim_(dim),
      shared_dim_(shared_dim),
      settings_(resolve(dim, settings)),
      random_(Random::seeded(settings.seed, settings.ties == Ties::random)),
      first_alpha_(settings_.alpha),
      first_arms_(arms.list()) {
  reset_models();
}

void PerArmModel::reset_models() {
  const Index count = length(first_arms_);
  Estimator::require_room(dim_, count, dim_ * shared_dim_);
  Labels labels(first_arms_);
  std::vector<Estimator> models;
  if (count > 0) models.assign(count, Estimator(dim_, settings_.ridge.value()));
  labels_ = std::move(labels);
  models_ = std::move(models);
  settings_.alpha = first_alpha_;
  random_.position = 0;
  rebuilt();
  if (count > 0) bounds_.assign(count, NormBound::of_prior(models_[0]));
}

void PerArmModel::learned(Index arm) { radii_[arm] = radius_of(settings_, models_[arm]); }

void PerArmModel::rebuilt() {
  radii_.resize(models_.size());
  bounds_.assign(models_.size(), {});
  for (Index arm = 0; arm < labels_.size(); ++arm) learned(arm);
}

std::vector<Index> PerArmModel::rounds() const {
  std::vector<Index> counts(models_.size());
  std::transform(models_.begin(), models_.end(), counts.begin(),
                 [](const Estimator& model) { return static_cast<Index>(model.totals().rows); });
  return counts;
}

void PerArmModel::set_alpha(double alpha) {
  assign_alpha(settings_, alpha);
  std::fill(radii_.begin(), radii_.end(), alpha);
}

void PerArmModel::reseed(std::uint64_t seed) {
  settings_.seed = seed;
  random_ = Random::seeded(seed);
}

void PerArmModel::require_arm(Index arm) const {
  require_between<Index>("an arm's position", arm, 0, labels_.size() - 1);
}

Totals PerArmModel::check(Index arm, const Batch& row) const {
  require_arm(arm);
  const Totals totals = survey(row, dim_, "context");
  admit(settings_, models_[arm].totals(), totals);
  return totals;
}

PerArmModel::Groups PerArmModel::check(Span<const Index> arms, const Batch& batch) const {
  require_shapes(batch, dim_, "context");
  require_size("arm", arms.size, batch.x.rows, "labels, one for each row");
  require_between<Index>("the number of rows", arms.size, 0,
                         std::numeric_limits<std::uint32_t>::max());
  std::vector<Totals> totals(models_.size());
  for (Index i = 0; i < arms.size; ++i) {
    require_arm(arms[i]);
    totals[arms[i]].add(survey_row(batch, i, "context"));
  }
  Groups sorted{std::vector<std::uint32_t>(arms.size), {}};
  std::vector<Index> next(models_.size());
  for (Index arm = 0, first = 0; arm < labels_.size(); ++arm) {
    if (totals[arm].rows == 0) continue;
    admit(settings_, models_[arm].totals(), totals[arm]);
    sorted.groups.push_back({arm, first, totals[arm]});
    next[arm] = first;
    first += static_cast<Index>(totals[arm].rows);
  }
  for (Index i = 0; i < arms.size; ++i)
    sorted.rows[next[arms[i]]++] = static_cast<std::uint32_t>(i);
  return sorted;
}

void PerArmModel::add_model(const Label& label) {
  Estimator::require_room(dim_, labels_.size() + 1, dim_ * shared_dim_);
  Estimator model(dim_, settings_.ridge.value());
  labels_.add(label);
  radii_.push_back(radius_of(settings_, model));
  bounds_.push_back(NormBound::of_prior(model));
  models_.push_back(std::move(model));
}

void PerArmModel::remove_model(Index arm) {
  require_arm(arm);
  labels_.remove(arm);
  models_.erase(models_.begin() + arm);
  bounds_.erase(bounds_.begin() + arm);
  radii_.erase(radii_.begin() + arm);
}

void PerArmModel::require_mergeable_with(const PerArmModel& other) const {
  require_mergeable(this == &other, dim_, other.dim_, settings_.ridge.value(),
                    other.settings_.ridge.value());
  if (other.shared_dim_ != shared_dim_) {
    fail("other must have shared_dim=", shared_dim_, ", got ", other.shared_dim_);
  }
}

void PerArmModel::save(State& state) const {
  for (const Estimator& model : models_) model.save(state);
  state.streams = {random_.key, random_.position};
  state.first_alpha = first_alpha_;
  state.first_arms = first_arms_;
}

void PerArmModel::load(StateReader& reader) {
  for (Estimator& model : models_) model.load(reader);
  random_ = reader.stream();
  first_alpha_ = checked_alpha(settings_, reader.whole.first_alpha);
  first_arms_ = Labels(reader.whole.first_arms).list();
  rebuilt();
}

}  // namespace linucb::detail
