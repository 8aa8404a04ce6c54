#pragma once

#include <algorithm>
#include <numeric>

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
  Index member(Index row) const {
    return only_member_ ? *only_member_ : request.members.each ? (*request.members.each)[row] : row;
  }
  // Calls work(row, its arms, before) for each decision, perhaps from several threads. The rows of
  // one member come in order on one thread, and `before` is that member's previous row, or −1. The
  // work goes through a row's arms once for each of `draws`.
  template <class Work>
  void for_each(const Work& work, Index draws = 1) const;

  const Request& request;

 private:
  Arms arms_of(Index row) const;
  void check_feature_vectors(const Shape& shape);
  void check_contexts(const Shape& shape);
  void check_mask(bool named) const;
  template <class Visit>
  void for_each_by_member(const Visit& visit, double cycles) const;

  Index size_ = 1, arms_ = 0;
  bool is_batch_ = false;
  std::optional<Index> only_member_;  // if one model makes every decision
};

template <class Work>
void Decisions::for_each(const Work& work, Index draws) const {
  const Arms& all = request.features;
  if (!is_batch_) return work(0, all, -1);
  const auto visit = [&](Index row, Index before) { work(row, arms_of(row), before); };
  try {
    if (only_member_) {
      for (Index row = 0; row < size_; ++row) visit(row, row - 1);
    } else {
      for_each_by_member(visit, static_cast<double>(draws) * choice_cost(all.matrix.cols, arms_));
    }
  } catch (const std::invalid_argument&) {
    // This names the place in the stack.
    if (is_stacked() && !all.is_crossed()) require_finite("arms", all.matrix, arms_);
    throw;
  }
}

template <class Visit>
void Decisions::for_each_by_member(const Visit& visit, double cycles) const {
  const Scratch<Index> rows(size_);
  std::iota(rows.data(), rows.data() + size_, 0);
  if (request.members.each) {
    std::sort(rows.data(), rows.data() + size_,
              [&](Index a, Index b) { return std::pair(member(a), a) < std::pair(member(b), b); });
  }
  parallel_for(size_, cycles, [&](Index first) {
    const Index own = member(rows[first]);
    if (first > 0 && member(rows[first - 1]) == own) return;
    for (Index i = first; i < size_ && member(rows[i]) == own; ++i) {
      visit(rows[i], i > first ? rows[i - 1] : -1);
    }
  });
}

}  // namespace linucb::detail
