#pragma once

#include <algorithm>

#include "base/memory.hpp"

namespace linucb::detail {

// What has been played but not yet learned: `width` values for each of the last delay + 1 rounds.
template <class T>
class Backlog {
 public:
  // For a run of this many rounds. A longer delay needs no more room.
  Backlog(Index delay, Index rounds, Index width = 1)
      : width_(width), values_(array_size(std::min(delay, rounds), width) + width) {}

  // This round's values. After `end_round` they are the oldest, until the next round is written.
  T* current() { return &values_[at_]; }
  // Returns whether the oldest values are due to be learned.
  bool end_round() {
    at_ += width_;
    if (at_ == length(values_)) {
      at_ = 0;
      is_full_ = true;
    }
    return is_full_;
  }

 private:
  Index width_;
  Buffer<T> values_;
  Index at_ = 0;
  bool is_full_ = false;
};

}  // namespace linucb::detail
