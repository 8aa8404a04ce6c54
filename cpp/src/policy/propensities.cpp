#include "policy/propensities.hpp"

#include <algorithm>
#include <numeric>

#include "base/interrupt.hpp"

namespace linucb::detail {

Propensities::Propensities(const Chances& chances, const Allowed& allowed, Span<const Index> slate,
                           double epsilon)
    : chances_(chances),
      allowed_(allowed),
      slate_(slate),
      explores_(epsilon > 0),
      tails_(k_),
      excess_(explores_ ? array_size(k_, k_) : 0) {
  std::fill_n(tails_.data(), k_, 0.0);
  if (explores_) fill_table(epsilon);
}

// Fills `tails_` and `excess_` place by place. best[r] is the chance that the best arm left has
// rank r. Given r, the arms that ε has placed are a uniform sample of those that rank below r.
void Propensities::fill_table(double epsilon) {
  const auto arms = static_cast<double>(std::max(k_, allowed_.count()));
  const Scratch<> best(k_);
  std::fill_n(best.data(), k_, 0.0);
  best[0] = 1;
  for (Index place = 0; place < k_; ++place) {
    poll(static_cast<double>(20 * place));
    const double left = arms - static_cast<double>(place);
    const double uniform = epsilon / left;
    double* const row = &excess_[place * k_];
    double behind = 0;  // the chance that an arm is left, and that a better one is too
    for (Index r = 0; r <= place; ++r) {
      row[r] = (1 - epsilon + uniform) * best[r] + uniform * behind;
      behind += best[r] * (left - 1) / std::max(1.0, arms - static_cast<double>(r + 1));
    }
    tails_[place] = uniform * behind;
    for (Index r = 0; r <= place; ++r) row[r] -= tails_[place];

    double passed = 0;  // the chance that this place takes the best arm, and all before r are gone
    for (Index r = 0; place + 1 < k_ && r <= place + 1; ++r) {
      const double from_r_on = arms - static_cast<double>(r);
      const double stops = passed * (left - 1) / from_r_on;
      passed *= static_cast<double>(place + 1 - r) / from_r_on;
      passed += (1 - epsilon + uniform) * best[r];
      best[r] = uniform * (left - 1) * best[r] + stops;
    }
  }
}

double* Propensities::cell(Index place, Index arm) const {
  double* const row = chances_.out + place * chances_.width;
  if (chances_.wanted == Wanted::arm_and_chance) return arm == slate_[place] ? row : nullptr;
  if (chances_.wanted == Wanted::chances) return row + arm;
  const Span<const Index> among = *allowed_.among();
  return row + (std::lower_bound(among.begin(), among.end(), arm) - among.begin());
}

void Propensities::count(Span<const Ranking::Entry> best, const std::vector<Index>* tied) {
  ++orders_;
  for (Index first = 0, end = 1; first < std::min(k_, best.size); first = end++) {
    while (tied != nullptr && end < best.size && best[end].score == best[first].score) ++end;
    const auto more = tied != nullptr && end == best.size ? Span(tied->data(), length(*tied))
                                                          : Span<const Index>();
    const auto size = static_cast<double>(end - first + more.size);
    // The arms of ranks first to end − 1 tie. Without ε they can stand only in those places.
    for (Index place = first; place < (explores_ ? k_ : std::min(k_, end)); ++place) {
      poll(size);
      const double* const row = excess_.data() + (explores_ ? place * k_ : 0);
      const double sum =
          explores_ ? std::accumulate(row + first, row + std::min(end, place + 1), 0.0) : 1;
      const auto add = [&](Index arm) {
        if (double* chance = cell(place, arm)) *chance += sum / size;
      };
      for (Index r = first; r < end; ++r) add(best[r].arm);
      for (const Index arm : more) add(arm);
    }
  }
}

void Propensities::finish() {
  if (!explores_ && orders_ == 1) return;
  const Index width = chances_.width;
  for (Index place = 0; place < k_; ++place) {
    poll(static_cast<double>(width));
    const double tail = tails_[place];
    for (double& chance : Span(chances_.out + place * width, width)) {
      chance = std::clamp(tail + chance / orders_, 0.0, 1.0);
    }
  }
  if (!explores_ || chances_.wanted == Wanted::arm_and_chance || allowed_.all()) return;
  // An arm that is not allowed has no share of ε, and nor has a column past the end of `among`.
  const Span<const Index> among = allowed_.among().value_or(Span<const Index>());
  for (Index i = 0; i < width; ++i) {
    if (chances_.wanted == Wanted::chances ? allowed_(i) : i < among.size && allowed_(among[i]))
      continue;
    for (Index place = 0; place < k_; ++place) chances_.out[place * width + i] = 0;
  }
}

}  // namespace linucb::detail
