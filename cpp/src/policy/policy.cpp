// Making and copying a policy, and every change to it other than learning and loading.
#include "policy/policy.hpp"

#include <algorithm>
#include <utility>

namespace linucb::detail {
namespace {

// Only the members of a vector start young.
bool starts_young(Method method, const Shape& shape) {
  return method == Method::ucb && shape.members && shape.dim >= min_young_dim;
}

ModelBank blank_models(Method method, const Shape& shape, const Settings& settings,
                       const SharedPrior& prior) {
  return {Storage(prior, starts_young(method, shape)), shape.models() + shape.blanks(),
          shape.shared_dim.value_or(0), settings,
          tuning_of(method, shape, settings, prior->given())};
}

SharedPrior first_prior(Method method, const Shape& shape, const Settings& settings,
                        const PriorSettings& given) {
  const Tuning tuning = tuning_of(method, shape, settings, given);
  if (tuning.is_self_tuned()) return tuning.cold_prior(shape.dim);
  if (given.precision) return std::make_shared<Prior>(shape.dim, std::nullopt, given);
  return std::make_shared<Prior>(shape.dim, first_ridge(shape.dim, settings), given);
}

// The bank is allocated only once its sizes have been checked, also against a saved state.
ModelBank checked_models(Method method, const Shape& shape, const Settings& settings,
                         const PriorSettings& prior, const SavedSizes* saved) {
  if (shape.members && !shape.is_open) require_positive("n", *shape.members);
  const Index shared_dim = shape.shared_dim ? require_dim("shared_dim", *shape.shared_dim) : 0;
  if (saved != nullptr) {
    if (!saved->history_lengths.empty() && !starts_young(method, shape)) {
      fail("impossible state: no model of this policy can have a history");
    }
    ModelBank::require_fit(*saved, shape.dim, shape.models() + shape.blanks(), shared_dim);
  }
  ModelBank models =
      blank_models(method, shape, settings, first_prior(method, shape, settings, prior));
  if (saved != nullptr) models.prepare_to_load(*saved);
  return models;
}

ModelBank copies_of(const Policy& source, Index member, Index count) {
  require_positions({&member, 1}, source.shape());
  ModelBank copies(source.models(), std::vector(count, source.slot_at(member)));
  copies.mature();
  return copies;
}

Settings unseeded(Settings settings) {
  settings.seed.reset();
  return settings;
}

}  // namespace

Policy::Policy(Method method, const Shape& shape, const Settings& resolved, ModelBank models)
    : method_(method), shape_(shape), settings_(resolved), models_(std::move(models)) {}

Policy::Policy(Method method, const Shape& shape, const Settings& settings,
               const PriorSettings& prior, const SavedSizes* saved)
    : method_(method),
      shape_(shape),
      settings_((saved != nullptr ? resolve_again : resolve)(method, shape, settings, prior)),
      models_(checked_models(method, shape, settings_, prior, saved)) {}

Policy::Policy(const Policy& source, Index member, Index count)
    : Policy(source.method_, {source.dim(), count > 1 ? std::optional(count) : std::nullopt},
             unseeded(source.settings_), copies_of(source, member, count)) {
  initial_settings_ = source.initial_settings_;
  if (!source.shape_.members) lineage_ = source.lineage_;
}

void Policy::reseed(std::uint64_t seed) {
  if (shape_.is_open) compact();  // since a stream follows from its slot
  settings_.seed = seed;
  streams_.reseed(seed);
}

Settings Policy::with_assigned(const Settings& source) const {
  Settings settings = settings_;
  settings.alpha = source.alpha;
  settings.epsilon = source.epsilon;
  return resolve_again(method_, shape_, settings, prior().given());
}

void Policy::set_alpha(double alpha) {
  if (settings_.noise) fail("alpha cannot be set: this policy takes its radius from noise");
  settings_.alpha = require_between("alpha", alpha, 0.0, limit::max_value);
  models_.set_radius(Radius(settings_));
}

void Policy::set_epsilon(double epsilon) {
  settings_.epsilon = checked_epsilon(epsilon) > 0 ? std::optional(epsilon) : std::nullopt;
}

void Policy::forget(double keep) {
  compact();  // since forgetting in a vacant slot would move a shared part
  models_.forget(keep);
}

void Policy::grow(Index count) {
  if (shape_.is_open) fail("this vector's members are IDs, which join it as they learn");
  models_.make_room_for(require_between<Index>("count", count, 0, limit::max_members - size()));
  if (shape_.members) streams_.make_room(count);
  models_.add(count);
  note_growth(count);
}

// Brings the shape and the streams up to date with a bank that has gained models. The caller has
// made room in the streams.
void Policy::note_growth(Index added) noexcept {
  if (shape_.members || shape_.arms) (shape_.members ? shape_.members : shape_.arms) = size();
  if (shape_.members) shape_.is_open ? streams_.branch_from_blank(added) : streams_.grow(size());
}

void Policy::remove(Index position) {
  require_positions({&position, 1}, shape_);
  const Index slot = slot_at(position);
  vacancies_.add(slot);
  (shape_.members ? shape_.members : shape_.arms) = size();
  // A discount reaches vacant slots too, and forgetting in one would move a shared part.
  if (shape_.arms && models_.discount()) models_.clear(slot);
  if (vacancies_.are_many_of(models_.size())) compact();
}

void Policy::compact() noexcept {
  if (vacancies_.empty()) return;
  models_.erase(vacancies_.slots());
  search_.erase(vacancies_.slots());
  streams_.erase(vacancies_.slots());
  vacancies_.clear();
}

void Policy::merge(const Policy& other, std::vector<Index> sources, std::vector<Index> targets,
                   const std::function<void()>& before_commit) {
  Lineage lineage = lineage_.joined(other.lineage_);
  if (shape_.arms && models_.tuning()) compact();
  const Index added =
      std::count_if(targets.begin(), targets.end(), [&](Index i) { return i >= size(); });
  if (shape_.members) streams_.make_room(added);
  for (Index& source : sources) source = other.slot_at(source);
  for (Index& target : targets) target = slot_at(target);
  ModelBank merged = models_.merged(other.models_, sources, targets);
  before_commit();
  models_.replace(targets, std::move(merged));
  lineage_ = std::move(lineage);
  note_growth(added);
}

void Policy::copy_models(const std::vector<Index>& sources, const std::vector<Index>& targets) {
  require_size("targets", length(targets), length(sources), "positions, one for each source");
  require_positions(sources, shape_);
  require_positions(targets, shape_);
  compact();
  models_.replace(targets, ModelBank(models_, sources));
}

void Policy::reset() {
  const Settings settings = with_assigned(initial_settings_);
  *this = Policy(method_, initial_shape_, settings,
                 blank_models(method_, initial_shape_, settings, models_.first_prior()));
}

Policy Policy::member(Index i, Index identity, std::uint64_t serial) const {
  Policy copy(*this, i, 1);
  copy.lineage_ = i != blank_member ? lineage_.of_member(identity) : Lineage();
  if (!settings_.seed) return copy;
  const auto rows = static_cast<std::uint64_t>(models_.totals(slot_at(i)).rows);
  copy.reseed(Random::seeded(settings_.seed).branch(i).branch(Random::remote + rows).at(serial));
  return copy;
}

Policy Policy::widened(Index dim) const {
  if (models_.tuning()) fail("a policy that tunes itself cannot be widened");
  Shape shape = shape_;
  shape.dim = require_between("dim", dim, this->dim(), limit::max_dim);
  Policy wider(method_, shape, settings_, prior().given());
  wider.models_.widen_from(models_, all_but(vacancies_.slots(), models_.size()));
  wider.streams_ = streams_;
  wider.lineage_ = lineage_;
  wider.initial_settings_ = initial_settings_;
  wider.initial_shape_.arms = initial_shape_.arms;
  return wider;
}

}  // namespace linucb::detail
