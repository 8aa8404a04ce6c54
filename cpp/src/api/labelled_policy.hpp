#pragma once

#include <optional>
#include <vector>

#include "linucb/labels.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

// Labels are returned as strings of one width, unless the longest exceeds both this and four times
// their mean length.
constexpr Index max_padded_label = 256;

// Labels, or numbers of members or rows, as a caller gave them.
struct LabelList {
  std::vector<Index> integers;  // the labels, if all fit
  std::vector<Label> mixed;     // the labels, if any is a string or a LargeInteger
};

// The labels of some chosen arms, for a caller that makes an array of them.
struct LabelTable {
  std::vector<Label> labels;
  // The characters in an array of strings that can hold any of the policy's labels whole, if there
  // is one that wastes little room.
  std::optional<Index> width;
  bool is_unsigned;  // whether uint64 can hold any of them
};

// A Policy with the labels of its arms, if they are named. It is the one place in which labels meet
// positions, and it keeps the two in step. A call that throws changes nothing.
class LabelledPolicy {
 public:
  // `shape.arms` is taken from `arms`. The other arguments are Policy's.
  LabelledPolicy(Method method, Shape shape, std::optional<Labels> arms, const Settings& settings,
                 const PriorSettings& prior = {}, const SavedSizes* saved = nullptr);
  // A policy whose arms are feature vectors.
  explicit LabelledPolicy(Policy policy) : policy_(std::move(policy)) {}

  // For every call that leaves the named arms as they are.
  Policy& policy() { return policy_; }
  const Policy& policy() const { return policy_; }
  const Labels& arms() const { return arms_; }
  bool has_named_arms() const { return policy_.shape().arms.has_value(); }

  // Without named arms, a position is the integer itself. `name` is what an error calls the
  // argument.
  Index position(const Label& label, const char* name) const;
  // The result lies in `labels` or in `space`.
  Span<const Index> positions(const LabelList& labels, const char* name,
                              std::vector<Index>& space) const;
  // Replaces each position by its label, if all labels fit in an Index; and else by its place in
  // the table that is returned. The position after the last arm stands for `fill`.
  std::optional<LabelTable> label(Span<Index> positions, const std::optional<Label>& fill) const;

  void add_arm(const Label& label);
  void remove_arm(Index position);
  // Members are joined by position, and arms by label.
  void merge(const LabelledPolicy& other, bool add_arms = true);
  void reset();
  LabelledPolicy widened(Index dim) const;

  State state() const;
  void restore(const State& state);
  // As Policy::finish_loading.
  void finish_loading(const State& state);

 private:
  // Whether every label, and `fill`, has one of these markers of Labels::width_of.
  bool are_all(Index kind, Index other_kind, const std::optional<Label>& fill) const;
  std::optional<Index> common_width(const std::optional<Label>& fill) const;

  Labels arms_;
  std::vector<Label> initial_arms_;
  Policy policy_;
};

}  // namespace linucb::detail
