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

  Ranking(Index k, Index n, const Filter& filter, const Random* ties, const Offsets& offsets = {})
      : allowed_(filter, n),
        offsets_(offsets),
        ties_(ties),
        capacity_(std::max<Index>(1, std::min(k, n))) {
    if (capacity_ > 1) heap_ = many_.emplace(capacity_).data();
  }

  // See Allowed::focus. Only `finish` gives the arms their positions.
  void focus(const Numbering& rows) { allowed_.focus(rows); }

  // Has search() fill the ranking. If only a few arms have offsets, those are searched first and
  // apart, so that one large offset does not loosen the bounds on all the others.
  template <class Search>
  void fill(const Search& search) {
    const Index few = offsets_.arms.size;
    if (few == 0 || few > allowed_.arms() / few_ratio || allowed_.among()) return search();
    allowed_.keep_to(offsets_.arms);
    search();
    allowed_.turn_to_others();
    offsets_ = {};
    if (size_ == capacity_) threshold_ = heap_[0].score;
    search();
    allowed_.reunite();
  }

  // From now on it notes the arms that tie with its last one. It must have a random stream.
  void note_ties() { ties_with_last_.emplace(); }

  Index capacity() const { return capacity_; }
  bool ties_by_position() const { return ties_ == nullptr; }
  const Allowed& allowed() const { return allowed_; }
  bool has_offsets() const { return static_cast<bool>(offsets_); }
  // Whether the scores alone decide which arms enter.
  bool goes_by_scores() const { return allowed_.all() && !offsets_; }
  // No arm with a lower score can enter. It may be read while another thread offers.
  double threshold() const { return threshold_.load(std::memory_order_relaxed); }
  // A bound on the score of an allowed arm, lowered by all that its offset is short of the largest.
  // The arm cannot enter if the result is below the threshold.
  double ceiling(double bound, Index arm) const {
    return offsets_ ? offsets_.ceiling(bound, allowed_.position(arm)) : bound;
  }

  // Whether the arm entered. It must be allowed, and not be in the ranking already.
  bool offer(double score, Index arm) {
    arm = allowed_.position(arm);
    const Entry entry{offsets_ ? score + offsets_[arm] : score,
                      ties_ != nullptr ? ties_->branch(ties_->position).at(arm) : arm, arm};
    return ties_with_last_ && size_ == capacity_ ? enter_noting_ties(entry) : enter(entry);
  }

  // Offers those that are allowed of arms first, ..., first + count − 1, or of the arms that those
  // entries of `picks` name. If it is `shared`, several threads may call it at once.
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
  // After `finish`: the other arms that tie with the last, or null if it has not noted them.
  const std::vector<Index>* tied();

 private:
  static constexpr Index max_sorted = 32;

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
  Entry only_{};
  std::optional<Scratch<Entry>> many_;
  Entry* heap_ = &only_;  // the worst on top
  // Arms that are left out with the score of the worst. A search may offer one of them again.
  std::optional<std::vector<Index>> ties_with_last_;
};

}  // namespace linucb::detail
