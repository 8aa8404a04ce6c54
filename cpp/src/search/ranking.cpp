#include "search/ranking.hpp"

#include "score/scorer.hpp"

namespace linucb::detail {

// A short ranking is kept sorted, worst first, which is a heap too and costs fewer branches.
void Ranking::insert(const Entry& entry) {
  const auto is_worse = [](const Entry& a, const Entry& b) { return b < a; };
  if (capacity_ > max_sorted) {
    if (size_ == capacity_) std::pop_heap(heap_, heap_ + size_--);
    heap_[size_++] = entry;
    std::push_heap(heap_, heap_ + size_);
  } else if (size_ == capacity_) {
    Index i = 0;
    for (; i + 1 < size_ && is_worse(heap_[i + 1], entry); ++i) heap_[i] = heap_[i + 1];
    heap_[i] = entry;
  } else {
    Index i = size_++;
    for (; i > 0 && is_worse(entry, heap_[i - 1]); --i) heap_[i] = heap_[i - 1];
    heap_[i] = entry;
  }
}

// `enter`, for a full ranking that records its ties.
bool Ranking::enter_noting_ties(const Entry& entry) {
  const Entry worst = heap_[0];
  const bool entered = enter(entry);
  if (heap_[0].score != worst.score) ties_with_last_->clear();
  const Entry& left_out = entered ? worst : entry;
  if (left_out.score == heap_[0].score) ties_with_last_->push_back(left_out.arm);
  return entered;
}

const std::vector<Index>* Ranking::tied() {
  if (!ties_with_last_) return nullptr;
  std::vector<Index>& arms = *ties_with_last_;
  if (!std::is_sorted(arms.begin(), arms.end())) std::sort(arms.begin(), arms.end());
  arms.erase(std::unique(arms.begin(), arms.end()), arms.end());
  return &arms;
}

void Ranking::offer_block(const double* scores, Index first, Index count,
                          const std::uint32_t* picks, bool shared) {
  const auto arm_at = [=](Index i) -> Index {
    return picks != nullptr ? picks[first + i] : first + i;
  };
  if (capacity_ == 1 && is_unfiltered() && ties_by_position() && picks == nullptr && !shared) {
    const Index best = kernels().argmax(scores, count);
    offer(scores[best], first + best);
    return;
  }
  if (count <= few_arms && !shared) {
    for (Index i = 0; i < count; ++i) {
      if (scores[i] >= threshold() && allowed_(arm_at(i))) offer(scores[i], arm_at(i));
    }
    return;
  }
  const double top = kernels().highest(scores, scores, count, 0);
  if (top < threshold()) return;
  const double floor = capacity_ == 1 && is_unfiltered() ? top : threshold();
  std::uint32_t found[block_rows];
  const Index hits = kernels().reaching(scores, scores, count, 0, floor, found);
  const auto lock = shared ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  for (const std::uint32_t i : Span<std::uint32_t>(found, hits)) {
    if (scores[i] >= threshold() && allowed_(arm_at(i))) offer(scores[i], arm_at(i));
  }
}

}  // namespace linucb::detail
