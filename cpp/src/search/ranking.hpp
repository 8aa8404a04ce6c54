#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>

#include "base/memory.hpp"
#include "linucb/detail/random.hpp"
#include "search/retired.hpp"

namespace linucb::detail {

// Which of n arms a filter allows, in O(1) for each.
class Allowed {
 public:
  Allowed(const Filter& filter, Index n) : available_(filter.available), count_(n) {
    if (available_.data != nullptr || filter.exclude.size > 0) prepare(filter, n);
  }

  // From now on it is asked of arms first, ..., first + count − 1 alone, numbered from 0. It allows
  // none of `retired`, which may be null.
  void focus(Index first, Index count, const Retired* retired) {
    first_ = first;
    count_ = count;
    retired_ = retired;
  }
  Index first() const { return first_; }

  Span<const bool> mask() const {
    return available_.data != nullptr ? Span(available_.data + first_, count_) : available_;
  }
  bool all() const { return available_.data == nullptr && !excluded_ && retired_ == nullptr; }
  bool operator()(Index arm) const {
    const Index i = first_ + arm;
    // As a byte, since NumPy's booleans need not be 0 or 1.
    const auto* flags = reinterpret_cast<const unsigned char*>(available_.data);
    return (flags == nullptr || flags[i] != 0) && (!excluded_ || slot(i) != i) &&
           (retired_ == nullptr || !(*retired_)(i));
  }

 private:
  static constexpr Index empty = -1;

  void prepare(const Filter& filter, Index n);
  // Where arm i is, or would go, in the open-addressed set of excluded arms.
  Index& slot(Index i) const {
    Index at = static_cast<Index>((i * 0x9e3779b97f4a7c15ULL) >> 32U) & last_slot_;
    while ((*excluded_)[at] != i && (*excluded_)[at] != empty) at = (at + 1) & last_slot_;
    return (*excluded_)[at];
  }

  Span<const bool> available_;
  std::optional<Scratch<Index>> excluded_;
  Index last_slot_ = 0;
  Index first_ = 0, count_;
  const Retired* retired_ = nullptr;
};

// The k best arms offered so far. Equal scores are ordered by position or, given a random stream,
// by a hash of it. The order is total, so the result does not depend on how the arms were visited.
class Ranking {
 public:
  struct Entry {
    double score;
    std::uint64_t order;
    Index arm;

    bool operator<(const Entry& other) const {  // "is better than"
      return score != other.score ? score > other.score : order < other.order;
    }
  };

  Ranking(Index k, Index n, const Filter& filter, const Random* ties)
      : allowed_(filter, n), ties_(ties), capacity_(std::max<Index>(1, std::min(k, n))) {
    if (capacity_ > 1) heap_ = many_.emplace(capacity_).data();
  }

  // See Allowed::focus. Only `finish` gives the arms their numbers among all n.
  void focus(Index first, Index count, const Retired* retired) {
    allowed_.focus(first, count, retired);
  }

  Index capacity() const { return capacity_; }
  bool ties_by_position() const { return ties_ == nullptr; }
  const Allowed& allowed() const { return allowed_; }
  // No arm with a lower score can enter. It may be read while another thread offers.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }

  // Whether the arm entered. It must be allowed, and not be in the ranking already.
  bool offer(double score, Index arm) {
    arm += allowed_.first();
    const Entry entry{score, ties_ != nullptr ? ties_->branch(ties_->position).at(arm) : arm, arm};
    if (size_ == capacity_ && !(entry < heap_[0])) return false;
    if (capacity_ == 1) {
      heap_[0] = entry;
      size_ = 1;
    } else {
      insert(entry);
    }
    if (size_ == capacity_) threshold_.store(heap_[0].score, std::memory_order_relaxed);
    return true;
  }

  // Offers those that are allowed of arms first, ..., first + count − 1, or of the arms that those
  // entries of `picks` name. If it is `shared`, several threads may call it at once.
  void offer_block(const double* scores, Index first, Index count, const std::uint32_t* picks,
                   bool shared);

  bool holds(Index arm) const {
    arm += allowed_.first();
    return std::any_of(heap_, heap_ + size_, [=](const Entry& entry) { return entry.arm == arm; });
  }

  // The arms with their scores, best first. This ends the ranking.
  Span<const Entry> finish() {
    if (size_ > 1) sort();
    return {heap_, size_};
  }

 private:
  void insert(const Entry& entry);
  void sort();

  Allowed allowed_;
  const Random* ties_;
  Index capacity_;
  Index size_ = 0;
  std::atomic<double> threshold_{-std::numeric_limits<double>::infinity()};
  std::mutex mutex_;
  Entry only_{};
  std::optional<Scratch<Entry>> many_;
  Entry* heap_ = &only_;  // the worst on top
};

}  // namespace linucb::detail
