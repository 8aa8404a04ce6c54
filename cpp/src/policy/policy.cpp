// A policy's life: construction, the changes other than learning, and saving.
#include "policy/policy.hpp"

#include <utility>

namespace linucb::detail {
namespace {

ModelBank blank_models(const Shape& shape, const Settings& settings,
                       std::shared_ptr<const Prior> prior) {
  return {std::move(prior), shape.models(), shape.shared_dim.value_or(0), settings,
          shape.arms.has_value()};
}

// The bank is allocated only once its sizes have been checked, also against a saved state.
ModelBank checked_models(const Shape& shape, const Settings& settings, const PriorSettings& prior,
                         const SavedSizes* saved) {
  if (shape.members) require_positive("n", *shape.members);
  const Index shared_dim = shape.shared_dim ? require_dim("shared_dim", *shape.shared_dim) : 0;
  if (saved != nullptr) ModelBank::require_fit(*saved, shape.dim, shape.models(), shared_dim);
  return blank_models(shape, settings, std::make_shared<Prior>(shape.dim, settings.ridge, prior));
}

ModelBank copies_of(const Policy& source, Index member, Index count) {
  require_positions({&member, 1}, source.shape());
  return {source.models(), std::vector(count, member)};
}

}  // namespace

Policy::Policy(Method method, const Shape& shape, const Settings& resolved, ModelBank models)
    : method_(method),
      shape_(shape),
      settings_(resolved),
      models_(std::move(models)),
      streams_(shape.members.value_or(1)) {}

Policy::Policy(Method method, const Shape& shape, const Settings& settings,
               const PriorSettings& prior, const SavedSizes* saved)
    : method_(method),
      shape_(shape),
      settings_(resolve(method, shape, settings, prior)),
      models_(checked_models(shape, settings_, prior, saved)),
      streams_(shape.members.value_or(1)) {
  if (settings.seed || !is_deterministic()) start_streams(Random::seeded(settings.seed));
}

Policy::Policy(const Policy& source, Index member, Index count)
    : Policy(source.method_, {source.dim(), count > 1 ? std::optional(count) : std::nullopt},
             source.settings_, copies_of(source, member, count)) {
  std::fill(streams_.begin(), streams_.end(), source.streams_[member]);
  initial_settings_ = source.initial_settings_;
  if (source.shape_.members) settings_.seed.reset();  // a member has no seed of its own
}

void Policy::start_streams(Random source) {
  for (Random& stream : streams_) stream = shape_.members ? Random{source.next(), 0} : source;
}

void Policy::reseed(std::uint64_t seed) {
  settings_.seed = seed;
  start_streams(Random::seeded(seed));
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
  for (Index i = 0; i < size(); ++i) models_.theta(slot_at(i), &all[i * dim()]);
  return all;
}

std::vector<double> Policy::shared_theta() const {
  const Span<const double> theta = models_.coupling().value().shared.theta();
  return {theta.begin(), theta.end()};
}

Settings Policy::assigned(const Settings& source) const {
  return resolve(method_, shape_, with_assignable(settings_, source), prior().given());
}

// Without a seed, the streams start when the policy begins to draw from them. So copies of a
// deterministic policy do not explore alike once they are given an ε.
void Policy::assign(const Settings& changes) {
  const Settings next = assigned(with_changes(settings_, changes));
  if (!next.seed && is_deterministic() && !Exploration{method_, next}.is_argmax()) {
    start_streams(Random::seeded(std::nullopt));
  }
  settings_ = next;
  models_.set_radius({settings_, prior()});
}

void Policy::forget(double keep) {
  compact();  // since forgetting in a vacant slot would move a shared part
  models_.forget(keep);
}

// With a seed, each new member gets the stream that it would have had from the start.
void Policy::grow(Index count) {
  const Index before = size();
  models_.make_room_for(require_between<Index>("count", count, 0, limit::max_members - before));
  if (shape_.members) make_room(streams_, count);
  models_.add(count);
  (shape_.members ? shape_.members : shape_.arms) = size();
  const Random source = Random::seeded(settings_.seed.value_or(streams_[0].key));
  for (Index i = before; shape_.members && i < size(); ++i) streams_.push_back({source.at(i), 0});
}

void Policy::remove(Index position) {
  require_positions({&position, 1}, shape_);
  const Index slot = slot_at(position);
  vacancies_.add(slot);
  shape_.arms = size();
  // A discount reaches vacant slots too, and forgetting in one would move a shared part.
  if (models_.discount()) models_.clear(slot);
  if (vacancies_.are_many_of(models_.size())) compact();
}

void Policy::compact() noexcept {
  if (vacancies_.empty()) return;
  models_.erase(vacancies_.slots());
  search_.erase(vacancies_.slots());
  vacancies_.clear();
}

void Policy::merge(const Policy& other, std::vector<Index> sources, std::vector<Index> targets,
                   const std::function<void()>& before_commit) {
  for (Index& source : sources) source = other.slot_at(source);
  for (Index& target : targets) target = slot_at(target);
  ModelBank merged = models_.merged(other.models_, sources, targets);
  before_commit();
  models_.replace(targets, std::move(merged));
  if (shape_.arms) shape_.arms = size();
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
  Policy fresh(method_, initial_shape_, settings,
               blank_models(initial_shape_, settings, models_.storage().prior()));
  for (Index i = 0; i < length(fresh.streams_); ++i) fresh.streams_[i] = {streams_[i].key, 0};
  *this = std::move(fresh);
}

Policy Policy::widened(Index dim) const {
  Shape shape = shape_;
  shape.dim = require_between("dim", dim, this->dim(), limit::max_dim);
  Policy wider(method_, shape, settings_, prior().given());
  wider.models_.widen_from(models_, slots());
  wider.streams_ = streams_;
  wider.initial_settings_ = initial_settings_;
  wider.initial_shape_.arms = initial_shape_.arms;
  return wider;
}

State Policy::state() const {
  State state;
  models_.save(slots(), state);
  for (const auto& [key, position] : streams_)
    state.streams.insert(state.streams.end(), {key, position});
  state.initial_settings = assigned(initial_settings_);
  state.initial_members = initial_shape_.members;
  state.ridge = prior().ridge();
  state.prior = prior().given();
  return state;
}

void Policy::finish_loading(const State& state) {
  if (state.streams.size() != 2 * streams_.size()) fail("impossible state: the shapes disagree");
  if (const std::optional<Index> n = state.initial_members) {
    if (*n < 1 || *n > shape_.members.value_or(0)) {
      fail("impossible state: it cannot have grown from initial_members=", *n);
    }
    initial_shape_.members = n;
  }
  if (shape_.arms) initial_shape_.arms = length(state.initial_arms);
  initial_settings_ = assigned(state.initial_settings);
  models_.finish_loading(state.discount_phase);
  for (Index i = 0; i < length(streams_); ++i) {
    streams_[i] = {state.streams[2 * i], state.streams[2 * i + 1]};
  }
}

}  // namespace linucb::detail
