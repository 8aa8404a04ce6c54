#pragma once

#include <optional>
#include <vector>

#include "api/arm_names.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

// A Policy with the labels of its models, if those are named arms or the members of an open vector.
// It keeps labels and positions in step. A call that throws changes nothing.
class LabelledPolicy {
 public:
  // With `labels`, the shape's count of arms, or of an open vector's members, is taken from them.
  // The other arguments are Policy's.
  LabelledPolicy(Method method, Shape shape, std::optional<Labels> labels, const Settings& settings,
                 const PriorSettings& prior = {}, const SavedSizes* saved = nullptr);
  // A policy without labels.
  explicit LabelledPolicy(Policy policy) : policy_(std::move(policy)) {}

  // A call that adds or removes models must go through this class, and not through policy().
  Policy& policy() { return policy_; }
  const Policy& policy() const { return policy_; }
  const Labels& labels() const { return labels_; }
  // The model of a named arm, or without a label the only model. A vector has no such call.
  const Estimator& estimator(const std::optional<Label>& arm) const;

  // The three entries, by label. `decide` labels the chosen arms as ArmNames::label does. In
  // `learn`, an open vector gains the members that it lacks.
  std::optional<LabelTable> decide(LabelledRequest& labelled, Answer& answer);
  void score(Quantity quantity, LabelledRequest& labelled, Output<double>& scores) const;
  void learn(Observations& rows, ModelNames& names);

  void add_arm(const Label& label);
  // Removes a named arm, or a member of an open vector.
  void remove(Index position);
  void remove_members(const LabelList& ids);
  // See Policy::member.
  Policy member(const Label& name, std::uint64_t serial) const;
  // Merges the models that have the same label, or without labels the same position.
  void merge(const LabelledPolicy& other, bool add_arms = true);
  void reset();
  LabelledPolicy widened(Index dim) const;

  State state() const;
  void restore(const State& state);
  // As Policy::finish_loading.
  void finish_loading(const State& state);

 private:
  bool has_named_arms() const { return policy_.shape().arms.has_value(); }
  bool is_open() const { return policy_.shape().is_open; }
  bool has_labels() const { return has_named_arms() || is_open(); }
  // An open vector gives `blank_member` for an ID that it lacks.
  Models positions(ModelNames& names) const;
  // Adds all of the labels, or none.
  void add_labels(const std::vector<Label>& added);

  Labels labels_;
  std::vector<Label> initial_arms_;
  Policy policy_;
};

}  // namespace linucb::detail
