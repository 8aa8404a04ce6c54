#include "policy/policy.hpp"

#include <numeric>
#include <utility>

namespace linucb::detail {
namespace {

// The bank is allocated only once its sizes have been checked, also against a saved state.
ModelBank new_bank(const Shape& shape, const AllSettings& settings, const SavedSizes* saved,
                   std::shared_ptr<const Prior> prior) {
  if (shape.members) require_positive("n", *shape.members);
  const Index count = shape.arms ? shape.arms->size() : shape.members.value_or(1);
  const Index shared_dim = shape.shared_dim ? require_dim("shared_dim", *shape.shared_dim) : 0;
  if (saved != nullptr) ModelBank::require_fit(*saved, shape.dim, count, shared_dim);
  if (!prior) prior = std::make_shared<Prior>(shape.dim, settings);
  return {std::move(prior), count, shared_dim, settings, shape.arms.has_value()};
}

Index checked_member(const ModelBank& models, Index member) {
  require_members({&member, 1}, models.size());
  return member;
}

}  // namespace

Policy::Policy(Method method, Shape shape, const AllSettings& settings, const SavedSizes* saved,
               std::shared_ptr<const Prior> prior)
    : method_(method),
      shape_(std::move(shape)),
      settings_(resolve(method, dim(), shape_.shared_dim.has_value(), settings)),
      models_(new_bank(shape_, settings_, saved, std::move(prior))),
      streams_(shape_.members.value_or(1)),
      first_settings_(assignable(settings_)) {
  if (saved != nullptr) return;
  if (shape_.arms) first_arms_ = arms().labels().list();
  start_streams(Random::seeded(settings.seed, !exploration().is_argmax()));
}

Policy::Policy(const Policy& source, Index member, Index count)
    : method_(source.method_),
      shape_{source.dim(), count > 1 ? std::optional(count) : std::nullopt},
      settings_(source.settings_),
      models_(source.models_, checked_member(source.models_, member), count),
      streams_(count, source.streams_[member]),
      first_settings_(source.first_settings_) {
  if (source.shape_.members) settings_.seed.reset();  // a member has no seed of its own
  if (!source.has_random_key()) start_streams({});
}

bool Policy::has_random_key() const {
  return settings_.seed || streams_[0].key != (shape_.members ? Random().at(0) : 0);
}

void Policy::start_streams(Random source) {
  for (Random& stream : streams_) stream = shape_.members ? Random{source.next(), 0} : source;
}

void Policy::reseed(std::uint64_t seed) {
  settings_.seed = seed;
  start_streams(Random::seeded(seed));
}

void Policy::learn(const Observations& rows, const Members& members) {
  if (!members) return models_.learn_each(rows);
  require_size(rows.argument, rows.batch.x.rows, members->size, "rows, one for each of members");
  require_members(*members, models_.size());
  models_.learn(*members, rows);
}

// With a seed, each new member gets the stream that it would have had from the start.
void Policy::grow(Index count) {
  const Index before = models_.size();
  models_.require_room_for(require_between<Index>("count", count, 0, limit::max_members - before));
  make_room(streams_, count);
  models_.add(count);
  const Random source = Random::seeded(settings_.seed.value_or(streams_[0].key));
  for (Index i = before; i < before + count; ++i) streams_.push_back({source.at(i), 0});
  shape_.members = before + count;
}

void Policy::assign(const Settings& changes) {
  AllSettings settings = assigned(settings_, changes);
  if (settings.epsilon && !has_random_key()) start_streams(Random::seeded(std::nullopt));
  settings_ = std::move(settings);
  models_.set_radius({settings_, models_.prior()});
}

void Policy::add_arm(const Label& label) {
  Roster& roster = shape_.arms.value();
  const Index slot = models_.size();
  models_.add(1);
  try {
    roster.add({&label, 1});
  } catch (...) {
    models_.erase({&slot, 1});
    throw;
  }
}

void Policy::remove_arm(Index slot) {
  Roster& roster = shape_.arms.value();
  roster.vacate(require_between<Index>("an arm's position", slot, 0, models_.size() - 1));
  // A discount reaches vacant slots too, and forgetting in one would move a shared part.
  if (models_.discount()) models_.clear(slot);
  if (listing::vacancy_ratio * length(roster.vacancies()) > models_.size()) close_up();
}

void Policy::close_up() noexcept {
  if (!shape_.arms || shape_.arms->vacancies().empty()) return;
  models_.erase(shape_.arms->vacancies());
  search_.erase(shape_.arms->vacancies());
  shape_.arms->close_up();
}

// Members are joined by position, and arms by label.
void Policy::merge(const Policy& other, bool add_arms) {
  if (this == &other) fail("other is this policy itself: merging would count every row twice");
  std::vector<Index> sources;
  std::vector<Index> targets;
  std::vector<Label> added;
  if (shape_.arms) {
    for (Index i = 0; i < other.models_.size(); ++i) {
      poll(label_cost);
      const Label& label = other.arms()[i];
      const bool known = arms().contains(label);
      if (!known && !add_arms) continue;
      sources.push_back(i);
      targets.push_back(known ? arms().slot(label) : models_.size() + length(added));
      if (!known) added.push_back(label);
    }
  } else {
    require_size("other", other.models_.size(), models_.size(), "policies");
    sources.resize(models_.size());
    std::iota(sources.begin(), sources.end(), 0);
    targets = sources;
  }
  ModelBank merged = models_.merged(other.models_, sources, targets);
  shape_.arms ? shape_.arms->add(added) : poll_before_change();
  models_.replace(targets, std::move(merged));
}

void Policy::reset() {
  Shape shape{dim(), first_members_, std::nullopt, shape_.shared_dim};
  if (shape_.arms) shape.arms = Labels(first_arms_);
  Policy fresh(method_, std::move(shape), assigned(settings_, first_settings_), nullptr,
               models_.shared_prior());
  for (Index i = 0; i < length(fresh.streams_); ++i) fresh.streams_[i] = {streams_[i].key, 0};
  poll_before_change();
  discard(std::exchange(*this, std::move(fresh)));
}

Policy Policy::widened(Index dim) const {
  Shape shape = shape_;
  shape.dim = require_between("dim", dim, this->dim(), limit::max_dim);
  Policy wider(method_, std::move(shape), settings_);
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
  state.first_epsilon = first_settings_.epsilon.value();
  state.first_arms = first_arms_;
  if (first_members_ != shape_.members) state.first_n = first_members_;
  state.ridge = models_.prior().ridge();
  state.prior = settings_.prior();
  if (shape_.arms) state.arms = arms().labels().list();
  return state;
}

void Policy::restore(const State& state) {
  if (state.ridge && state.prior != settings_.prior()) {
    fail("state must be of a policy with the same prior");
  }
  if (state.ridge && settings_.ridge && state.ridge != settings_.ridge) {
    fail("state must be of a policy with the same ridge, ", *settings_.ridge, ", got ",
         *state.ridge);
  }
  if (state.arms && !(shape_.arms && *state.arms == arms().labels().list())) {
    fail("state must be of a policy with the same arms, in the same order");
  }
  SavedSizes sizes{};
  for (Index i = 0; i < length(sizes); ++i) sizes[i] = length(state.*saved_arrays[i]);
  Policy restored(method_, shape_, settings_, &sizes, models_.shared_prior());
  for (const SavedArray array : saved_arrays) restored.models_.load(array, 0, state.*array);
  restored.finish_loading(state);
  *this = std::move(restored);
}

void Policy::finish_loading(const State& state) {
  if (state.streams.size() != 2 * streams_.size()) fail("impossible state: the shapes disagree");
  if (state.first_n) {
    if (*state.first_n < 1 || *state.first_n > shape_.members.value_or(0)) {
      fail("impossible state: it cannot have grown from first_n=", *state.first_n);
    }
    first_members_ = state.first_n;
  }
  models_.finish_loading(state.discount_phase);
  for (Index i = 0; i < length(streams_); ++i)
    streams_[i] = {state.streams[2 * i], state.streams[2 * i + 1]};
  Settings first;
  if (method_ == Method::ucb) first.alpha = state.first_alpha;
  first.epsilon = state.first_epsilon;
  first_settings_ = assignable(assigned(settings_, first));
  if (shape_.arms) first_arms_ = Labels(state.first_arms).list();
}

}  // namespace linucb::detail
