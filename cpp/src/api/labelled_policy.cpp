#include "api/labelled_policy.hpp"

#include <algorithm>

namespace linucb::detail {
namespace {

Shape with_count(Shape shape, const std::optional<Labels>& labels) {
  if (labels) (shape.is_open ? shape.members : shape.arms) = labels->size();
  return shape;
}

}  // namespace

LabelledPolicy::LabelledPolicy(Method method, Shape shape, std::optional<Labels> labels,
                               const Settings& settings, const PriorSettings& prior,
                               const SavedSizes* saved)
    : policy_(method, with_count(shape, labels), settings, prior, saved) {
  if (labels) labels_ = *std::move(labels);
  if (has_named_arms()) initial_arms_ = labels_.list();
}

const Estimator& LabelledPolicy::estimator(const std::optional<Label>& arm) const {
  if (policy_.shape().members || has_named_arms() != arm.has_value()) {
    fail("there is no such model");
  }
  return policy_.estimator(arm ? labels_.position(*arm) : 0);
}

Models LabelledPolicy::positions(ModelNames& names) const {
  auto& [one, each] = names;
  if (!one && !each) return {};
  if (!is_open()) {
    const ArmNames known = has_named_arms() ? ArmNames(labels_) : ArmNames(nullptr);
    if (one) return {known.position(*one, "members")};
    return {{}, known.positions(*each, "members")};
  }
  const auto position = [&](const Label& id) { return labels_.find(id).value_or(blank_member); };
  if (one) return {position(*one)};
  std::vector<Index>& found = each->positions;
  found.clear();
  each->for_each([&](const Label& id) { found.push_back(position(id)); });
  return {{}, found};
}

std::optional<LabelTable> LabelledPolicy::decide(LabelledRequest& labelled, Answer& answer) {
  Request& request = labelled.request;
  request.members = positions(labelled.members);
  const ArmNames names = has_named_arms() ? ArmNames(labels_) : ArmNames(request.features.set);
  names.resolve(labelled);
  try {
    policy_.decide(request, answer);
  } catch (const RepeatedArm& arm) {
    if (names.are_positions()) throw;
    fail("among must list each arm once, but ", shown(names[arm.position]), " is repeated");
  }
  return request.wants_table() ? std::nullopt : names.label(answer.arms.values, labelled.fill);
}

void LabelledPolicy::score(Quantity quantity, LabelledRequest& labelled,
                           Output<double>& scores) const {
  Request& request = labelled.request;
  request.members = positions(labelled.members);
  if (labelled.among) request.scored = ArmNames(labels_).positions(labelled.among->labels, "among");
  policy_.score(quantity, request, scores);
}

void LabelledPolicy::learn(Observations& rows, ModelNames& names) {
  rows.models = positions(names);
  if (!is_open() || rows.batch.x.rows == 0) return policy_.learn(rows);
  Labels joining;  // the new members, who get the positions after the present ones
  const auto place = [&](const Label& id, Index& position) {
    if (position != blank_member) return;
    if (!joining.contains(id)) joining.add(id);
    position = labels_.size() + joining.position(id);
  };
  if (names.one) place(*names.one, *rows.models.one);
  Index i = 0;
  if (names.each)
    names.each->for_each([&](const Label& id) { place(id, names.each->positions[i++]); });
  if (joining.size() == 0) return policy_.learn(rows);
  policy_.learn(rows, joining.size(), [&] { add_labels(joining.list()); });
}

void LabelledPolicy::add_labels(const std::vector<Label>& added) {
  const Index before = labels_.size();
  try {
    for (const Label& label : added) labels_.add(label);
  } catch (...) {
    while (labels_.size() > before) labels_.remove(labels_.size() - 1);
    throw;
  }
}

void LabelledPolicy::add_arm(const Label& label) {
  labels_.add(label);
  try {
    policy_.grow(1);
  } catch (...) {
    labels_.remove(labels_.size() - 1);
    throw;
  }
}

void LabelledPolicy::remove(Index position) {
  labels_.vacancies_.make_room(1);
  policy_.remove(position);
  labels_.remove(position);
}

// Members are removed in the order of their positions, so that each new vacancy is appended.
void LabelledPolicy::remove_members(const LabelList& ids) {
  if (!is_open()) fail("this vector's members are numbered; leave out n for members that can go");
  std::vector<Index> positions;
  ids.for_each([&](const Label& id) {
    const std::optional<Index> found = labels_.find(id);
    if (!found) fail<UnknownLabel>("there is no member ", shown(id), " that has learned");
    positions.push_back(*found);
  });
  std::sort(positions.begin(), positions.end());
  const auto twice = std::adjacent_find(positions.begin(), positions.end());
  if (twice != positions.end()) fail_repeated(labels_[*twice]);
  labels_.vacancies_.make_room(ids.size());
  policy_.make_room_to_remove(ids.size());
  for (Index i = 0; i < length(positions); ++i) remove(positions[i] - i);
}

Policy LabelledPolicy::member(const Label& name, std::uint64_t serial) const {
  ModelNames names{name, {}};
  const Index position = *positions(names).one;
  return policy_.member(position, is_open() ? static_cast<Index>(Ids::hash(name) / 2) : position,
                        serial);
}

void LabelledPolicy::merge(const LabelledPolicy& other, bool add_arms) {
  if (is_open() != other.is_open()) fail("the members of both vectors must be IDs, or of neither");
  if (!has_labels()) require_size("other", other.policy_.size(), policy_.size(), "policies");
  std::vector<Index> sources;
  std::vector<Index> targets;
  std::vector<Label> added;
  for (Index i = 0; i < other.policy_.size(); ++i) {
    const std::optional<Index> own = has_labels() ? labels_.find(other.labels_[i]) : i;
    if (!own && !add_arms) continue;
    sources.push_back(i);
    targets.push_back(own.value_or(labels_.size() + length(added)));
    if (!own) added.push_back(other.labels_[i]);
  }
  policy_.merge(other.policy_, std::move(sources), std::move(targets), [&] { add_labels(added); });
}

void LabelledPolicy::reset() {
  Labels initial(initial_arms_);
  policy_.reset();
  labels_ = std::move(initial);
}

LabelledPolicy LabelledPolicy::widened(Index dim) const {
  LabelledPolicy wider(policy_.widened(dim));
  wider.labels_ = labels_;
  wider.initial_arms_ = initial_arms_;
  return wider;
}

State LabelledPolicy::state() const {
  State state = policy_.state();
  state.arms = labels_.list();
  state.initial_arms = initial_arms_;
  return state;
}

void LabelledPolicy::restore(const State& state) {
  const Prior& prior = *policy_.models().first_prior();
  if (state.prior != prior.given()) fail("state must be of a policy with the same prior");
  if (!prior.given().precision && !prior.fit() && state.ridge != prior.ridge()) {
    fail("state must be of a policy with the same ridge, ", prior.ridge(), ", got ", state.ridge);
  }
  if (state.arms != labels_.list()) {
    fail("state must be of a policy with the same arms, in the same order");
  }
  SavedSizes sizes{{}, state.history_lengths};
  for (Index i = 0; i < length(saved_arrays); ++i) sizes.arrays[i] = length(state.*saved_arrays[i]);
  LabelledPolicy restored(
      Policy(policy_.method(), policy_.shape(), policy_.settings(), prior.given(), &sizes));
  restored.labels_ = labels_;
  for (const SavedArray array : saved_arrays) restored.policy_.load_piece(array, 0, state.*array);
  restored.finish_loading(state);
  *this = std::move(restored);
}

void LabelledPolicy::finish_loading(const State& state) {
  policy_.finish_loading(state);
  // Labels throws if an arm is repeated.
  if (has_named_arms()) initial_arms_ = Labels(state.initial_arms).list();
}

}  // namespace linucb::detail
