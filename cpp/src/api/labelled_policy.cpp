#include "api/labelled_policy.hpp"

#include "base/interrupt.hpp"

namespace linucb::detail {

LabelledPolicy::LabelledPolicy(Method method, Shape shape, std::optional<Labels> arms,
                               const Settings& settings, const PriorSettings& prior,
                               const SavedSizes* saved)
    : arms_(arms ? std::move(*arms) : Labels()),
      initial_arms_(arms_.list()),
      policy_(method,
              {shape.dim, shape.members, arms ? std::optional(arms_.size()) : std::nullopt,
               shape.shared_dim},
              settings, prior, saved) {}

Index LabelledPolicy::position(const Label& label, const char* name) const {
  if (has_named_arms()) return arms_.position(label);
  if (!std::holds_alternative<std::int64_t>(label)) fail(name, " must hold integers");
  return std::get<std::int64_t>(label);
}

Span<const Index> LabelledPolicy::positions(const LabelList& labels, const char* name,
                                            std::vector<Index>& space) const {
  if (!has_named_arms() && labels.mixed.empty()) return labels.integers;
  space.clear();
  space.reserve(labels.integers.size() + labels.mixed.size());
  const auto add = [&](const Label& label) {
    poll_at_row(length(space));
    space.push_back(position(label, name));
  };
  for (const std::int64_t label : labels.integers) add(label);
  for (const Label& label : labels.mixed) add(label);
  return space;
}

std::optional<LabelTable> LabelledPolicy::label(Span<Index> positions,
                                                const std::optional<Label>& fill) const {
  const auto label_at = [&](Index i) -> const Label& {
    return i < arms_.size() ? arms_[i] : *fill;
  };
  if (are_all(Labels::negative_integer, Labels::small_integer, fill)) {
    for (Index& i : positions) i = std::get<std::int64_t>(label_at(i));
    return std::nullopt;
  }
  // A short result gets an entry for each of its positions. A long one shares a table of all arms.
  LabelTable table{
      {}, common_width(fill), are_all(Labels::small_integer, Labels::large_integer, fill)};
  const Index count = arms_.size() + (fill ? 1 : 0);
  for (Index i = 0; i < std::min(positions.size, count); ++i) {
    table.labels.push_back(label_at(positions.size < count ? std::exchange(positions[i], i) : i));
  }
  return table;
}

bool LabelledPolicy::are_all(Index kind, Index other_kind, const std::optional<Label>& fill) const {
  const auto fits = [&](Index width) { return width == kind || width == other_kind; };
  for (const auto& [width, count] : arms_.widths_) {
    if (count > 0 && !fits(width)) return false;
  }
  return !fill || fits(Labels::width_of(*fill));
}

std::optional<Index> LabelledPolicy::common_width(const std::optional<Label>& fill) const {
  Index widest = fill ? Labels::width_of(*fill) : 0;
  Index characters = 0;
  if (widest < 0 || arms_.size() == 0) return std::nullopt;
  for (const auto& [width, count] : arms_.widths_) {
    if (count == 0) continue;
    if (width < 0) return std::nullopt;
    widest = std::max(widest, width);
    characters += width * count;
  }
  const bool is_wasteful = widest > max_padded_label && widest * arms_.size() > 4 * characters;
  return is_wasteful ? std::nullopt : std::optional(widest);
}

void LabelledPolicy::add_arm(const Label& label) {
  arms_.add(label);
  try {
    policy_.grow(1);
  } catch (...) {
    arms_.remove(arms_.size() - 1);
    throw;
  }
}

void LabelledPolicy::remove_arm(Index position) {
  arms_.vacancies_.make_room();
  policy_.remove(position);
  arms_.remove(position);
}

void LabelledPolicy::merge(const LabelledPolicy& other, bool add_arms) {
  if (!has_named_arms()) require_size("other", other.policy_.size(), policy_.size(), "policies");
  std::vector<Index> sources;
  std::vector<Index> targets;
  std::vector<Label> added;
  for (Index i = 0; i < other.policy_.size(); ++i) {
    const bool is_new = has_named_arms() && !arms_.contains(other.arms_[i]);
    if (is_new && !add_arms) continue;
    sources.push_back(i);
    if (is_new) {
      targets.push_back(arms_.size() + length(added));
      added.push_back(other.arms_[i]);
    } else {
      targets.push_back(has_named_arms() ? arms_.position(other.arms_[i]) : i);
    }
  }
  const auto add_labels = [&, before = arms_.size()] {
    try {
      for (const Label& label : added) arms_.add(label);
    } catch (...) {
      while (arms_.size() > before) arms_.remove(arms_.size() - 1);
      throw;
    }
  };
  policy_.merge(other.policy_, std::move(sources), std::move(targets), add_labels);
}

void LabelledPolicy::reset() {
  Labels initial(initial_arms_);
  policy_.reset();
  arms_ = std::move(initial);
}

LabelledPolicy LabelledPolicy::widened(Index dim) const {
  LabelledPolicy wider(policy_.widened(dim));
  wider.arms_ = arms_;
  wider.initial_arms_ = initial_arms_;
  return wider;
}

State LabelledPolicy::state() const {
  State state = policy_.state();
  state.arms = arms_.list();
  state.initial_arms = initial_arms_;
  return state;
}

void LabelledPolicy::restore(const State& state) {
  const Prior& prior = *policy_.models().first_prior();
  if (state.prior != prior.given()) fail("state must be of a policy with the same prior");
  if (!prior.given().precision && !prior.fit() && state.ridge != prior.ridge()) {
    fail("state must be of a policy with the same ridge, ", prior.ridge(), ", got ", state.ridge);
  }
  if (state.arms != arms_.list()) {
    fail("state must be of a policy with the same arms, in the same order");
  }
  SavedSizes sizes{{}, state.history_lengths};
  for (Index i = 0; i < length(saved_arrays); ++i) sizes.arrays[i] = length(state.*saved_arrays[i]);
  LabelledPolicy restored(
      Policy(policy_.method(), policy_.shape(), policy_.settings(), prior.given(), &sizes));
  restored.arms_ = arms_;
  for (const SavedArray array : saved_arrays) restored.policy_.load_piece(array, 0, state.*array);
  restored.finish_loading(state);
  *this = std::move(restored);
}

void LabelledPolicy::finish_loading(const State& state) {
  policy_.finish_loading(state);
  if (has_named_arms())
    initial_arms_ = Labels(state.initial_arms).list();  // which must be distinct
}

}  // namespace linucb::detail
