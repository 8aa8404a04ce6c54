#include "policy/policy.hpp"

#include <numeric>
#include <utility>

namespace linucb::detail {
namespace {

// The bank is allocated only once its sizes have been checked, also against a saved state.
ModelBank new_bank(const Shape& shape, const Settings& settings, const State* saved) {
  if (shape.members) require_positive("n", *shape.members);
  const Index count = shape.arms ? shape.arms->size() : shape.members.value_or(1);
  const Index shared_dim = shape.shared_dim ? require_dim("shared_dim", *shape.shared_dim) : 0;
  if (saved != nullptr) ModelBank::require_fit(*saved, shape.dim, count, shared_dim);
  return {shape.dim, count, shared_dim, settings};
}

}  // namespace

Policy::Policy(Method method, const Shape& shape, const Settings& settings, const State* saved)
    : method_(method),
      shape_(shape),
      settings_(resolve(method, shape.dim, shape.shared_dim.has_value(), settings)),
      models_(new_bank(shape, settings_, saved)),
      streams_(shape.members.value_or(1)),
      first_settings_(settings_) {
  if (saved != nullptr) {
    load(*saved);
    return;
  }
  if (shape.arms) first_arms_ = shape.arms->list();
  const Random source = Random::seeded(settings.seed, !exploration().is_argmax());
  start_streams(shape.members && !settings.seed ? Random::seeded(source.key) : source);
}

Policy::Policy(const Policy& source, Index member, Index count)
    : method_(source.method_),
      shape_{source.dim(), count > 1 ? std::optional(count) : std::nullopt},
      settings_(source.settings_),
      models_(source.models_, member, count),
      streams_(count, source.streams_[member]),
      first_settings_(source.first_settings_) {
  if (source.shape_.members) settings_.seed.reset();  // a member has no seed of its own
}

void Policy::start_streams(Random source) {
  for (Random& stream : streams_) stream = shape_.members ? Random{source.next(), 0} : source;
}

void Policy::reseed(std::uint64_t seed) {
  settings_.seed = seed;
  start_streams(Random::seeded(seed));
}

void Policy::assign(const Settings& changes) {
  settings_ = assigned(settings_, changes);
  models_.set_radius({settings_, models_.prior()});
}

void Policy::add_arm(const Label& label) {
  Labels& labels = shape_.arms.value();
  labels.add(label);
  try {
    models_.add();
  } catch (...) {
    labels.remove(labels.size() - 1);
    throw;
  }
}

void Policy::remove_arm(Index arm) {
  Labels& labels = shape_.arms.value();
  models_.remove(arm);
  labels.remove(arm);
  search_.remove(arm);
}

// Members are joined by position, and arms by label.
void Policy::merge(const Policy& other) {
  if (this == &other) fail("other is this policy itself: merging would count every row twice");
  std::vector<Index> targets(other.models_.size());
  std::optional<Labels> labels = shape_.arms;
  if (labels) {
    for (Index i = 0; i < length(targets); ++i) {
      if (!labels->contains(other.arms()[i])) labels->add(other.arms()[i]);
      targets[i] = labels->position(other.arms()[i]);
    }
  } else {
    require_size("other", length(targets), models_.size(), "policies");
    std::iota(targets.begin(), targets.end(), 0);
  }
  models_.merge(other.models_, targets);
  shape_.arms = std::move(labels);
}

void Policy::reset() {
  Shape shape{dim(), shape_.members, std::nullopt, shape_.shared_dim};
  if (shape_.arms) shape.arms = first_arms_;
  Policy fresh(method_, shape, assigned(settings_, first_settings_));
  for (Index i = 0; i < length(streams_); ++i) fresh.streams_[i] = {streams_[i].key, 0};
  *this = std::move(fresh);
}

Policy Policy::widened(Index dim) const {
  Shape shape = shape_;
  shape.dim = require_between("dim", dim, this->dim(), limit::max_dim);
  Policy wider(method_, shape, settings_);
  wider.models_.widen_from(models_);
  wider.streams_ = streams_;
  wider.first_settings_ = first_settings_;
  wider.first_arms_ = first_arms_;
  return wider;
}

State Policy::state() const {
  State state;
  models_.save(state);
  for (const auto& [key, position] : streams_)
    state.streams.insert(state.streams.end(), {key, position});
  state.first_alpha = method_ == Method::thompson ? 0 : first_settings_.alpha;  // as in format 1
  state.first_arms = first_arms_;
  return state;
}

void Policy::load(const State& state) {
  if (state.streams.size() != 2 * streams_.size()) fail("impossible state: the shapes disagree");
  models_.load(state);
  for (Index i = 0; i < length(streams_); ++i)
    streams_[i] = {state.streams[2 * i], state.streams[2 * i + 1]};
  Settings first;
  if (method_ == Method::ucb) first.alpha = state.first_alpha;
  first_settings_ = assigned(settings_, first);
  if (shape_.arms) first_arms_ = Labels(state.first_arms).list();
}

}  // namespace linucb::detail
