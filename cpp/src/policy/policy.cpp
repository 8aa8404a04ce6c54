// A policy's life: construction, the changes other than learning, and saving.
#include "policy/policy.hpp"

#include <algorithm>
#include <cmath>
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

// The slot of each position.
std::vector<Index> Policy::slots() const {
  std::vector<Index> all(size());
  for (Index i = 0; i < size(); ++i) all[i] = slot_at(i);
  return all;
}

std::vector<Index> Policy::rounds() const {
  std::vector<Index> all(size());
  for (Index i = 0; i < size(); ++i) all[i] = static_cast<Index>(models_.totals(slot_at(i)).rows);
  return all;
}

std::vector<double> Policy::radii() const {
  std::vector<double> all(size());
  for (Index i = 0; i < size(); ++i) all[i] = models_.radii()[slot_at(i)];
  return all;
}

std::vector<double> Policy::thetas() const {
  std::vector<double> all(size() * dim());
  const double cycles = models_.storage().blank ? 32 * young_cost(dim(), 32) : dot_cost(dim());
  parallel_for(size(), cycles, [&](Index i) { models_.theta(slot_at(i), &all[i * dim()]); });
  return all;
}

std::vector<double> Policy::shared_theta() const {
  const Span<const double> theta = models_.coupling().value().shared.theta();
  return {theta.begin(), theta.end()};
}

const Prior& Policy::prior() const {
  return shape_.arms || shape_.members ? models_.prior() : models_.prior(0);
}

// Calls use(prior) for that of each member, or for the only one.
template <class Use>
void Policy::for_priors(const Use& use) const {
  if (!shape_.members || !models_.tuning()) return use(prior());
  for (Index i = 0; i < size(); ++i) use(models_.prior(slot_at(i)));
}

double Policy::ridge() const {
  double least = HUGE_VAL;
  for_priors([&](const Prior& prior) { least = std::min(least, prior.ridge()); });
  return std::isinf(least) ? prior().ridge() : least;  // of a vector that has no members yet
}

std::optional<double> Policy::theta_bound() const {
  if (!settings_.rule) return std::nullopt;
  double most = 1;
  for_priors([&](const Prior& prior) { most = std::max(most, prior.rise()); });
  return most * settings_.theta_bound.value_or(1);
}

std::optional<double> Policy::noise() const {
  return method_ == Method::thompson && is_self_tuned() ? prior().fit()->radius : settings_.noise;
}

std::vector<double> Policy::prior_means() const {
  std::vector<double> all;
  for_priors(
      [&](const Prior& prior) { all.insert(all.end(), prior.mean().begin(), prior.mean().end()); });
  return all;
}

std::vector<double> Policy::prior_precisions() const {
  const Index count = array_size(shape_.members.value_or(1), dim() * dim());
  require_memory("the result", 8 * static_cast<double>(count));
  std::vector<double> all;
  all.reserve(count);
  for_priors([&](const Prior& prior) {
    const std::vector<double> own = prior.precision();
    all.insert(all.end(), own.begin(), own.end());
  });
  return all;
}

Settings Policy::assigned(const Settings& source) const {
  return resolve_again(method_, shape_, with_assignable(settings_, source), prior().given());
}

void Policy::assign(const Settings& changes) {
  settings_ = assigned(with_changes(settings_, changes));
  if (settings_.alpha) models_.set_radius(Radius(settings_));  // a rule cannot be assigned
}

void Policy::forget(double keep) {
  compact();  // since forgetting in a vacant slot would move a shared part
  models_.forget(keep);
}

void Policy::grow(Index count) {
  models_.make_room_for(require_between<Index>("count", count, 0, limit::max_members - size()));
  if (shape_.is_open) fail("this vector's members are IDs, which join it as they learn");
  if (shape_.members) streams_.make_room(count);
  models_.add(count);
  note_growth(count);
}

// Follows the bank, which has gained models. The streams have room for them.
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
  const Settings settings = assigned(initial_settings_);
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
  wider.models_.widen_from(models_, slots());
  wider.streams_ = streams_;
  wider.lineage_ = lineage_;
  wider.initial_settings_ = initial_settings_;
  wider.initial_shape_.arms = initial_shape_.arms;
  return wider;
}

State Policy::state() const {
  State state;
  models_.save(all_but(vacancies_.slots(), models_.size()), state);
  state.streams = streams_.save(vacancies_.slots());
  state.lineage = lineage_.save();
  state.initial_settings = assigned(initial_settings_);
  if (!shape_.is_open) state.initial_members = initial_shape_.members;
  state.ridge = models_.first_prior()->ridge();
  state.prior = prior().given();
  return state;
}

void Policy::finish_loading(const State& state) {
  streams_.load(state.streams);
  if (const std::optional<Index> n = state.initial_members) {
    if (*n < 1 || *n > shape_.members.value_or(0)) {
      fail("impossible state: it cannot have grown from initial_members=", *n);
    }
    initial_shape_.members = n;
  }
  if (shape_.arms) initial_shape_.arms = length(state.initial_arms);
  if (shape_.is_open) initial_shape_.members = 0;
  if (shape_.is_open && models_.totals(0).rows != 0)
    fail("impossible state: the blank member has rows");
  initial_settings_ = assigned(state.initial_settings);
  models_.finish_loading(state);
  lineage_ = Lineage::load(state.lineage);
  // A state without a lineage gets an origin from its content, which is the same at each loading.
  const std::optional<std::uint64_t> origin = lineage_.empty() ? models_.hash() : std::nullopt;
  if (origin) lineage_ = Lineage(*origin);
}

}  // namespace linucb::detail
