#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "linucb/detail/random.hpp"
#include "score/mask.hpp"
#include "search/allowed.hpp"
#include "search/offsets.hpp"

namespace linucb::detail {

// The k best arms offered so far. Equal scores are ordered by position or, given a random stream,
// by a hash of it. The order is total, so the result does not depend on how the arms were visited.
//
// It adds each arm's offset to the score that a search offers.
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

  // For the best k of n arms. `ties` is the random stream, or null.
  Ranking(Index k, Index n, const Filter& filter, const Random* ties, const Offsets& offsets = {})
      : allowed_(filter, n),
        offsets_(offsets),
        ties_(ties),
        capacity_(std::max<Index>(1, std::min(k, n))) {
    if (capacity_ > 1) heap_ = many_.emplace(capacity_).data();
  }

  // From now on an `arm` that is passed in is a row of this focus: see Allowed. The entries that
  // `finish` returns have positions.
  void focus(const Numbering& rows) { allowed_.focus(rows); }

  // Has search() fill the ranking. If only a few arms have offsets, those are searched first and
  // apart, so that one large offset does not loosen the bounds on all the others.
  template <class Search>
  void fill(const Search& search) {
    const Index few = offsets_.arms.size;
    if (few == 0 || few > allowed_.arms() / few_ratio || allowed_.among()) return search();
    allowed_.restrict_to(offsets_.arms);
    search();
    allowed_.restrict_to_others();
    offsets_ = {};
    if (size_ == capacity_) threshold_ = heap_[0].score;
    search();
    allowed_.lift_restriction();
  }

  // Starts to record the arms that are left out with the score of the k-th, for `tied`. The ranking
  // must have a random stream.
  void note_ties() { ties_with_last_.emplace(); }

  Index capacity() const { return capacity_; }
  bool ties_by_position() const { return ties_ == nullptr; }
  const Allowed& allowed() const { return allowed_; }
  bool has_offsets() const { return static_cast<bool>(offsets_); }
  // Whether every arm is allowed and none has an offset, so that the scores alone decide.
  bool is_unfiltered() const { return allowed_.all() && !offsets_; }
  // No arm with a lower score can enter. It may be read while another thread offers.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }
  // A bound on the score of an allowed arm, lowered by the gap from its offset to the largest.
  // The arm cannot enter if the result is below the threshold.
  double ceiling(double bound, Index arm) const {
    return offsets_ ? offsets_.ceiling(bound, allowed_.position(arm)) : bound;
  }

  // Returns whether the arm entered. The arm must be allowed, and not be in the ranking already.
  bool offer(double score, Index arm) {
    arm = allowed_.position(arm);
    const Entry entry{offsets_ ? score + offsets_[arm] : score,
                      ties_ != nullptr ? ties_->branch(ties_->position).at(arm) : arm, arm};
    return ties_with_last_ && size_ == capacity_ ? enter_noting_ties(entry) : enter(entry);
  }

  // Offers the allowed arms among `count` ≤ block_rows. scores[i] is that of arm first + i, or of
  // arm picks[first + i] unless `picks` is null. If `shared`, several threads may call it at once.
  void offer_block(const double* scores, Index first, Index count, const std::uint32_t* picks,
                   bool shared);

  bool holds(Index arm) const {
    arm = allowed_.position(arm);
    return std::any_of(heap_, heap_ + size_, [=](const Entry& entry) { return entry.arm == arm; });
  }

  // The arms with their scores, best first. This ends the ranking, and its focus.
  Span<const Entry> finish() {
    allowed_.unfocus();
    capacity_ > max_sorted ? std::sort(heap_, heap_ + size_) : std::reverse(heap_, heap_ + size_);
    return {heap_, size_};
  }
  // After `finish`: the arms left out that tie with the k-th, or null without `note_ties`.
  const std::vector<Index>* tied();

 private:
  static constexpr Index max_sorted = 32;  // a longer ranking is a heap that is not sorted

  bool enter(const Entry& entry) {
    if (size_ == capacity_ && !(entry < heap_[0])) return false;
    if (capacity_ == 1) {
      heap_[0] = entry;
      size_ = 1;
    } else {
      insert(entry);
    }
    if (size_ < capacity_) return true;
    const double last = heap_[0].score;
    threshold_.store(offsets_ ? offsets_.lowered(last) : last, std::memory_order_relaxed);
    return true;
  }
  bool enter_noting_ties(const Entry& entry);
  void insert(const Entry& entry);

  Allowed allowed_;
  Offsets offsets_;
  const Random* ties_;
  Index capacity_;
  Index size_ = 0;
  std::atomic<double> threshold_{-std::numeric_limits<double>::infinity()};
  std::mutex mutex_;
  Entry only_{};                        // the heap's memory if k = 1
  std::optional<Scratch<Entry>> many_;  // its memory otherwise
  Entry* heap_ = &only_;                // the worst on top
  // The arms left out that have the worst entry's score. One that was offered twice is there twice.
  std::optional<std::vector<Index>> ties_with_last_;
};

}  // namespace linucb::detail
