#pragma once

#include <algorithm>

#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "linucb/detail/vacancies.hpp"
#include "policy/filters.hpp"
#include "policy/settings.hpp"

namespace linucb::detail {

// Throws unless each is the position of one of a policy's members, or of its named arms.
void require_positions(Span<const Index> positions, const Shape& shape);

// A request whose shapes and members have been checked against a policy: m decisions among K arms.
class Decisions {
 public:
  // `vacancies` are those of the policy's bank.
  Decisions(const Request& given, const Shape& shape, const Vacancies& vacancies);

  Index size() const { return size_; }
  Index arms() const { return arms_; }
  // The most arms that one decision must look at.
  Index offered() const { return request.filter.among ? filters.longest_among() : arms_; }
  // The arms that each decision gives, unless too few are allowed.
  Index places() const {
    return request.is_slate && !request.is_padded() ? std::min(request.k, arms_) : request.k;
  }
  // The axes of a result with one value for each decision.
  Axes result_axes() const { return is_batch_ ? Axes{1, size_} : Axes{}; }
  bool is_batch() const { return is_batch_; }
  // Whether a decision that has fewer than k arms is an error, unless it is padded.
  bool needs_k() const { return is_batch_ && (is_named_ || filters.differ()); }

  // For named arms.
  Contexts contexts() const {
    return {request.features.matrix, size_, is_batch_, request.per_arm, request.shared};
  }

  // For feature vectors.
  // Whether each decision has arms of its own: a matrix, or a user who is crossed with the items.
  bool is_stacked() const { return request.axes.ndim == 3; }
  // The cycles to score every arm on offer in one decision.
  double scan_cost() const { return choice_cost(request.features.matrix.cols, offered()); }
  // The slot of the member who makes a decision.
  Index member(Index row) const {
    return only_member_ ? *only_member_
                        : slot_at(request.members.each ? (*request.members.each)[row] : row);
  }
  Arms arms_of(Index row) const;
  // Calls work(i) for each i < count, perhaps from several threads. A call costs about this many
  // cycles, and may itself use the threads.
  template <class Work>
  void for_each(Index count, double cycles, const Work& work) const;

  const Request& request;
  Filters filters{request};

 private:
  void check_feature_vectors(const Shape& shape);
  void check_contexts(const Shape& shape);
  Index slot_at(Index member) const {
    return open_ != nullptr ? open_->slot_at(member + 1) : member;
  }

  const Vacancies* open_;  // null unless the policy is an open vector
  const bool is_named_;
  Index size_ = 1, arms_ = 0;
  bool is_batch_ = false;
  std::optional<Index> only_member_;  // its slot, if one model makes every decision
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
