#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <vector>

#include "linucb/detail/random.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// Which of n arms a filter allows, in O(1) for each. A thread holds one at a time.
class Allowed {
 public:
  Allowed(const Filter& filter, Index n) : filter_(filter) {
    if (!all()) prepare(n);
  }
  Allowed(const Allowed&) = delete;
  Allowed& operator=(const Allowed&) = delete;
  ~Allowed() {
    for (const Index i : filter_.exclude) excluded_[i / 64] = 0;
  }

  bool all() const { return filter_.available.data == nullptr && filter_.exclude.size == 0; }
  bool operator()(Index i) const {
    // As a byte, since NumPy's booleans need not be 0 or 1.
    const auto* flags = reinterpret_cast<const unsigned char*>(filter_.available.data);
    if (flags != nullptr && flags[i] == 0) return false;
    return excluded_ == nullptr || ((excluded_[i / 64] >> (i % 64)) & 1U) == 0;
  }

 private:
  void prepare(Index n);

  Filter filter_;
  std::uint64_t* excluded_ = nullptr;
};

// The k best arms offered so far. Equal scores are ordered by position or, given a random stream,
// by a hash of it. The order is total, so the result does not depend on how the arms were visited.
class Ranking {
 public:
  Ranking(Index k, Index n, const Filter& filter, const Random* ties);
  Ranking(const Ranking&) = delete;
  Ranking& operator=(const Ranking&) = delete;

  Index capacity() const { return capacity_; }
  bool ties_by_position() const { return ties_ == nullptr; }
  const Allowed& allowed() const { return allowed_; }
  // No arm with a lower score can enter. It may be read while another thread offers.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }

  // Whether the arm entered. It must be allowed, and not be in the ranking already.
  bool offer(double score, Index arm) {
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

  bool holds(Index arm) const {
    return std::any_of(heap_, heap_ + size_, [=](const Entry& entry) { return entry.arm == arm; });
  }

  // Writes the arms, best first, and returns how many there are. This ends the ranking.
  Index finish(Index* out) {
    if (size_ > 1) std::sort(heap_, heap_ + size_);
    for (Index i = 0; i < size_; ++i) out[i] = heap_[i].arm;
    return size_;
  }

 private:
  struct Entry {
    double score;
    std::uint64_t order;
    Index arm;

    bool operator<(const Entry& other) const {  // "is better than"
      return score != other.score ? score > other.score : order < other.order;
    }
  };

  void insert(const Entry& entry);

  Allowed allowed_;
  const Random* ties_;
  Index capacity_;
  Index size_ = 0;
  std::atomic<double> threshold_{-std::numeric_limits<double>::infinity()};
  Entry only_{};
  std::vector<Entry> many_;
  Entry* heap_ = &only_;  // the worst on top
};

// Checks k, and returns room for the best k of n arms.
std::vector<Index> room_for_top(Index k, Index n);

inline Ranking::Ranking(Index k, Index n, const Filter& filter, const Random* ties)
    : allowed_(filter, n), ties_(ties), capacity_(std::max<Index>(1, std::min(k, n))) {
  if (capacity_ == 1) return;
  many_.resize(capacity_);
  heap_ = many_.data();
}

}  // namespace linucb::detail
