#pragma once

#include <optional>
#include <vector>

#include "api/arm_names.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

// The members or named arms that a call is for, as a caller gave them: one for all its rows, or one
// for each.
struct ModelNames {
  std::optional<Label> one;
  std::optional<LabelList> each;
  std::vector<Index> space;  // for the positions of `each`
};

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

  // For every call that leaves the labels as they are.
  Policy& policy() { return policy_; }
  const Policy& policy() const { return policy_; }
  const Labels& labels() const { return labels_; }
  bool has_named_arms() const { return policy_.shape().arms.has_value(); }

  // What a request knows its arms by.
  ArmNames arm_names(const Request& request) const {
    return has_named_arms() ? ArmNames(labels_) : ArmNames(request.features.set);
  }
  // An open vector gives `blank_member` for an ID that it lacks.
  Models positions(ModelNames& names) const;

  // The entries that take labels. See ArmNames::label for the first one's result.
  std::optional<LabelTable> decide(Request& request, NamedParts& parts, Answer& answer);
  // An open vector gains the members that it lacks.
  void learn(Observations& rows, ModelNames& names);

  void add_arm(const Label& label);
  // Of named arms, or of an open vector's members.
  void remove(Index position);
  void remove_members(const LabelList& ids);
  // See Policy::member.
  Policy member(const Label& name, std::uint64_t serial) const;
  // Models are joined by label, or without those by position.
  void merge(const LabelledPolicy& other, bool add_arms = true);
  void reset();
  LabelledPolicy widened(Index dim) const;

  State state() const;
  void restore(const State& state);
  // As Policy::finish_loading.
  void finish_loading(const State& state);

 private:
  bool is_open() const { return policy_.shape().is_open; }
  bool has_labels() const { return has_named_arms() || is_open(); }
  void add_labels(const std::vector<Label>& added);

  Labels labels_;
  std::vector<Label> initial_arms_;
  Policy policy_;
};

}  // namespace linucb::detail
