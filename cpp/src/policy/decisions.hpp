#pragma once

#include <algorithm>

#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "policy/request.hpp"
#include "policy/settings.hpp"

namespace linucb::detail {

// Throws unless each is the position of one of a policy's members, or of its named arms.
void require_positions(Span<const Index> positions, const Shape& shape);

// A request whose shapes and members have been checked against a policy: m decisions among K arms.
class Decisions {
 public:
  Decisions(const Request& given, const Shape& shape);

  Index size() const { return size_; }
  Index arms() const { return arms_; }
  // The arms that each decision gives, unless too few are allowed.
  Index places() const {
    return request.wanted == Wanted::slate && !request.fill ? std::min(request.k, arms_)
                                                            : request.k;
  }
  // The axes of a result with one value for each decision, or with `each` values.
  Axes result_axes() const { return is_batch_ ? Axes{1, size_} : Axes{}; }
  Axes result_axes(Index each) const { return is_batch_ ? Axes{2, size_, each} : Axes{1, each}; }
  bool is_batch() const { return is_batch_; }

  bool has_mask_each() const { return request.mask_axes.ndim == 2; }
  bool allows_all() const {
    return request.mask_axes.ndim == 0 && request.filter.exclude.size == 0;
  }
  Filter filter(Index row) const {
    const Filter& all = request.filter;
    return has_mask_each() ? Filter{{all.available.data + row * arms_, arms_}, all.exclude} : all;
  }

  // For named arms.
  Contexts contexts() const {
    return {request.features.matrix, size_, is_batch_, request.per_arm, request.shared};
  }

  // For feature vectors.
  // Whether each decision has arms of its own: a matrix, or a user who is crossed with the items.
  bool is_stacked() const { return request.axes.ndim == 3; }
  // The cycles to score every arm of one decision.
  double scan_cost() const { return choice_cost(request.features.matrix.cols, arms_); }
  Index member(Index row) const {
    return only_member_ ? *only_member_ : request.members.each ? (*request.members.each)[row] : row;
  }
  Arms arms_of(Index row) const;
  // Calls work(i) for each i < count, perhaps from several threads. A call costs about this many
  // cycles, and may itself use the threads.
  template <class Work>
  void for_each(Index count, double cycles, const Work& work) const;

  const Request& request;

 private:
  void check_feature_vectors(const Shape& shape);
  void check_contexts(const Shape& shape);
  void check_mask(bool named) const;

  Index size_ = 1, arms_ = 0;
  bool is_batch_ = false;
  std::optional<Index> only_member_;  // if one model makes every decision
};

template <class Work>
void Decisions::for_each(Index count, double cycles, const Work& work) const {
  if (!is_batch_) return work(0);
  try {
    if (count >= threads_for(cycles)) return parallel_for(count, cycles, work);
    for (Index i = 0; i < count; ++i) work(i);
  } catch (const std::invalid_argument&) {
    // This names the place in the stack.
    const Arms& all = request.features;
    if (is_stacked() && !all.is_crossed()) require_finite("arms", all.matrix, arms_);
    throw;
  }
}

}  // namespace linucb::detail
