#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "linucb/detail/random.hpp"
#include "search/allowed.hpp"

namespace linucb::detail {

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

  // From now on it notes the arms that tie with the best. It must have k = 1 and a random stream.
  void note_ties() { tied_.emplace(); }

  Index capacity() const { return capacity_; }
  bool ties_by_position() const { return ties_ == nullptr; }
  const Allowed& allowed() const { return allowed_; }
  // No arm with a lower score can enter. It may be read while another thread offers.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }

  // Whether the arm entered. It must be allowed, and not be in the ranking already.
  bool offer(double score, Index arm) {
    arm += allowed_.first();
    const Entry entry{score, ties_ != nullptr ? ties_->branch(ties_->position).at(arm) : arm, arm};
    if (tied_ && size_ > 0) note_tie(entry);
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

  // The arms with their scores, best first. This ends the ranking, and its focus.
  Span<const Entry> finish() {
    allowed_.unfocus();
    capacity_ > max_sorted ? std::sort(heap_, heap_ + size_) : std::reverse(heap_, heap_ + size_);
    return {heap_, size_};
  }
  // After `finish`: the best arm, and any that were noted to tie with it.
  Span<const Index> leaders();

 private:
  static constexpr Index max_sorted = 32;

  void insert(const Entry& entry);
  void note_tie(const Entry& entry);

  Allowed allowed_;
  const Random* ties_;
  Index capacity_;
  Index size_ = 0;
  std::atomic<double> threshold_{-std::numeric_limits<double>::infinity()};
  std::mutex mutex_;
  Entry only_{};
  std::optional<Scratch<Entry>> many_;
  Entry* heap_ = &only_;  // the worst on top
  // Empty unless several arms have the best score. A search may offer one of them again.
  std::optional<std::vector<Index>> tied_;
};

}  // namespace linucb::detail
