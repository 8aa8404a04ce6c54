#pragma once

#include <algorithm>

#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "linucb/detail/vacancies.hpp"
#include "policy/filters.hpp"
#include "policy/settings.hpp"

namespace linucb::detail {

// Throws unless each position is that of one of a policy's members, or of its named arms.
void require_positions(Span<const Index> positions, const Shape& shape);

// A request whose shapes, members and filter have been checked against a policy.
class CheckedRequest : public Extent {
 public:
  // `vacancies` are those of the policy's bank.
  CheckedRequest(const Request& given, const Shape& shape, const Vacancies& vacancies);

  // The most arms that one decision must look at.
  Index offered() const { return request.filter.among ? filters.longest_among() : arms; }
  // How many arms each decision returns, unless too few are allowed.
  Index places() const {
    return request.is_slate && !request.is_padded() ? std::min(request.k, arms) : request.k;
  }
  // The axes of a result with one value for each decision.
  Axes result_axes() const { return is_batch ? Axes{1, decisions} : Axes{}; }
  // The slot of the member who makes a decision. It is 0 if the policy is not a vector.
  Index member(Index row) const {
    return only_member_ ? *only_member_
                        : slot_at(request.members.each ? (*request.members.each)[row] : row);
  }

  // The input of a policy with named arms.
  Contexts contexts() const {
    return {request.features.matrix, decisions, is_batch, request.per_arm, request.shared};
  }

  // The rest is for policies whose arms are feature vectors.

  Arms arms_of(Index row) const;
  // The cycles to score every arm on offer in one decision.
  double scan_cost() const { return choice_cost(request.features.matrix.cols, offered()); }
  // Calls work(i) for each i < count, perhaps from several threads. A call costs about this many
  // cycles, and may itself use the threads.
  template <class Work>
  void for_each(Index count, double cycles, const Work& work) const;

  const Request& request;
  const Filters filters{request, *this};

 private:
  Index slot_at(Index member) const {
    return open_ != nullptr ? open_->slot_at(member + 1) : member;
  }

  const Vacancies* open_;             // null unless the policy is an open vector
  std::optional<Index> only_member_;  // the slot of the one member who makes every decision
};

template <class Work>
void CheckedRequest::for_each(Index count, double cycles, const Work& work) const {
  if (!is_batch) return work(0);
  try {
    if (count >= threads_for(cycles)) return parallel_for(count, cycles, work);
    for (Index i = 0; i < count; ++i) work(i);
  } catch (const std::invalid_argument&) {
    // An error about a NaN should name its place in the whole stack, not in one decision's matrix.
    const Arms& all = request.features;
    if (request.is_stacked() && !all.is_crossed()) require_finite("arms", all.matrix, arms);
    throw;
  }
}

}  // namespace linucb::detail
