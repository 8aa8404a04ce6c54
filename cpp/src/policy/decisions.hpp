#pragma once

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "base/threads.hpp"
#include "linucb/arm_set.hpp"
#include "model/bank.hpp"

namespace linucb::detail {

// Throws unless each is the number of one of this many members.
inline void require_members(Span<const Index> members, Index count) {
  for (const Index i : members) {
    if (i < 0 || i >= count) fail("members must hold numbers from 0 to ", count - 1, ", got ", i);
  }
}

// The rows of a call whose arms are feature vectors: whose decision each is, and among which arms.
// If the arms are `stacked`, each row has its own matrix, one below another.
class Decisions {
 public:
  // It checks the shapes and the members.
  Decisions(const ModelBank& models, const Arms& arms, bool stacked, const Members& members)
      : arms_(arms),
        members_(members),
        stacked_(stacked),
        size_(members ? members->size : models.size()),
        arms_each_(arms.matrix.rows) {
    if (arms.is_crossed()) require_crossed(models.dim());
    require_size("arms", arms.dim(), models.dim(), "features");
    if (members) require_members(*members, models.size());
    if (stacked) split_stack();
  }

  Index size() const { return size_; }
  Index arms_each() const { return arms_each_; }
  bool is_single() const { return size_ == 1 && !stacked_; }
  Index member(Index row) const { return members_ ? (*members_)[row] : row; }
  const Arms& arms() const { return arms_; }

  // Calls work(row, its arms, before) for each row, perhaps from several threads. The rows of one
  // member come in order on one thread, and `before` is its previous row, or −1. The work
  // goes through a row's arms once for each of `draws`.
  template <class Work>
  void for_each(const Work& work, Index draws = 1) const;

 private:
  void require_crossed(Index dim) const;
  void split_stack();

  const Arms& arms_;
  const Members& members_;
  bool stacked_;
  Index size_, arms_each_;
};

template <class Work>
void Decisions::for_each(const Work& work, Index draws) const {
  if (is_single()) return work(0, arms_, -1);
  const Scratch<Index> rows(size_);
  std::iota(rows.data(), rows.data() + size_, 0);
  if (members_) {
    std::sort(rows.data(), rows.data() + size_, [&](Index a, Index b) {
      poll(10);
      return std::pair(member(a), a) < std::pair(member(b), b);
    });
  }
  const Index k = arms_each_;
  try {
    const double cycles = static_cast<double>(draws) * choice_cost(arms_.matrix.cols, k);
    parallel_for(size_, cycles, [&](Index first) {
      const Index own = member(rows[first]);
      if (first > 0 && member(rows[first - 1]) == own) return;
      for (Index i = first; i < size_ && member(rows[i]) == own; ++i) {
        const Index row = rows[i];
        work(row, stacked_ ? Arms(arms_.matrix.slice(row * k, k)) : arms_,
             i > first ? rows[i - 1] : -1);
      }
    });
  } catch (const std::invalid_argument&) {
    if (stacked_) require_finite("arms", arms_.matrix, k);  // to name its place in the whole stack
    throw;
  }
}

}  // namespace linucb::detail
