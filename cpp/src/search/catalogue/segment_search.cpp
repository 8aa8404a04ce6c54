#include "search/catalogue/segment_search.hpp"

#include <algorithm>
#include <cmath>

namespace linucb::detail {

constexpr Index max_k = 1024;  // a longer slate is found faster without shortlists
// A model keeps state for at most `max_segments`. It frees that of a segment that it has not met in
// `idle_calls` calls for each segment that it keeps.
constexpr Index max_segments = 64, idle_calls = 10'000;
constexpr Index purge_interval = 256;      // calls between two looks for such segments
constexpr Index scans_after_failure = 32;  // scans that follow a failed allocation
// Once the credit has run out, each scan earns `recovery`, until it is back at `restored_credit`.
constexpr double restored_credit = 6, recovery = 1.0 / 32, max_scans_due = 1e6;
constexpr double max_excess = 32;  // in scans
// A call that scores only the few arms on offer takes this share of its cost off `overspent`.
constexpr double repayment = 1.0 / 8;
// New leaders wait until draws have cost this many times as much as making them does.
constexpr double leaders_interval = 4;

bool SegmentSearch::suits(const Segment& segment, Index arms, Index k) {
  return static_cast<double>(segment.size()) * score_cost(segment.features.cols) > min_scan &&
         segment.size() >= Segment::min_searched && k <= std::min(max_k, arms / Levels::ratio) &&
         segment.max_norm < limit::safe_norm;
}

void SegmentSearch::Entry::charge(double cycles, double pass_cost) {
  excess += std::max(0.0, cycles - pass_cost);
  if (excess > max_excess * scan_cost) {
    excess = 0;
    scans_due = 1;
  }
  credit = std::min(max_credit, credit + 1 - cycles / scan_cost);
  if (credit >= 0) return;
  scans_due = static_cast<Index>(std::min((restored_credit - credit) / recovery, max_scans_due));
  credit = restored_credit;
  overspent = std::max(overspent, 1.0);
  lists.reset();
}

void SegmentSearch::free_if_over_budget() {
  if (budget_has_room(0)) return;
  for (Entry& entry : entries_) {
    entry.lists.reset();
    entry.leaders.reset();
  }
}

// Frees the state of the segments that are gone or idle.
void SegmentSearch::purge() {
  const auto is_stale = [&](const Entry& entry) {
    return entry.owner.expired() || calls_ - entry.last_call > idle_calls * length(entries_);
  };
  entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_stale), entries_.end());
}

// The segment's entry, which may be new. It is null if there are `max_segments` others: evicting
// one would have a policy that meets many sets in turn rebuild its shortlists in every call.
SegmentSearch::Entry* SegmentSearch::find(const SharedSegment& segment) {
  if (++calls_ % purge_interval == 0) purge();
  const auto is_owned = [&](const Entry& entry) {
    return !entry.owner.owner_before(segment) && !segment.owner_before(entry.owner);
  };
  auto found = std::find_if(entries_.begin(), entries_.end(), is_owned);
  if (found == entries_.end()) {
    purge();
    if (length(entries_) == max_segments) return nullptr;
    found = entries_.emplace(entries_.end());
    found->owner = segment;
    const double scan = static_cast<double>(segment->size()) * score_cost(segment->features.cols);
    found->scan_cost = scan / threads_for(scan);
  }
  found->last_call = calls_;
  return &*found;
}

// If any shortlists use gains, has the estimator go on recording them.
void SegmentSearch::follow(const Estimator& estimator) {
  const std::shared_ptr<KeptGains> kept = gains_.lock();
  if (!kept) return;
  kept->gains.follow(estimator.movement().steps);
  estimator.send_gains_to({kept, &kept->gains});
}

std::shared_ptr<const Gains> SegmentSearch::gains_for(const Estimator& estimator) {
  std::shared_ptr<KeptGains> kept = gains_.lock();
  if (!kept) {
    gains_ = kept = std::make_shared<KeptGains>(estimator.dim());
    follow(estimator);
  }
  return {kept, &kept->gains};
}

// Builds the entry's shortlists if it has none that are valid, and returns whether it now has some.
bool SegmentSearch::prepare(Entry& entry, const Segment& segment, const Objective& objective) {
  const Estimator& estimator = *objective.estimator;
  if (entry.lists && entry.lists->can_follow(estimator)) return true;
  entry.lists.reset();
  const bool with_gains = Widths::can_use_gains(segment, estimator.prior());
  const double more = with_gains && gains_.expired() ? Gains::bytes(estimator.dim()) : 0;
  if (!budget_has_room(Shortlists::bytes(segment) + more)) return false;
  try {
    const double scan = static_cast<double>(segment.size()) * score_cost(estimator.dim());
    double max_width = objective.norm->value_for(estimator, scan);
    if (std::isinf(max_width)) max_width = frobenius_norm(estimator);
    entry.lists = std::make_unique<Shortlists>(segment, estimator, max_width,
                                               with_gains ? gains_for(estimator) : nullptr);
  } catch (const std::bad_alloc&) {
    entry.scans_due = scans_after_failure;
  }
  return entry.lists != nullptr;
}

void SegmentSearch::rank(const Objective& objective, const Catalogue& catalogue,
                         const SharedSegment& segment, Index few, Ranking& ranking) {
  const Estimator& estimator = *objective.estimator;
  follow(estimator);
  Entry* entry = find(segment);
  const bool uses_lists =
      entry != nullptr && entry->scans_due == 0 && (few < 0 || entry->overspent <= 0);
  // The cost, in scans, of scoring only the few arms on offer.
  const double share = static_cast<double>(few) / static_cast<double>(segment->size());
  if (uses_lists && prepare(*entry, *segment, objective)) {
    std::unique_ptr<Shortlists> lists = std::move(entry->lists);  // an exception discards them
    const double cycles = lists->rank(estimator, objective.radius, catalogue.retired, ranking);
    entry->lists = std::move(lists);
    const double pass = static_cast<double>(segment->size()) * dot_cost(estimator.dim());
    if (few < 0) return entry->charge(cycles, pass / threads_for(pass));
    const RowScorer scorer = objective.scorer(segment->features);
    const double scans =
        cycles * threads_to_score(scorer) / (static_cast<double>(scorer.size()) * scorer.cost());
    entry->overspent = std::max(-1.0, entry->overspent + scans - share);
    return;
  }
  if (few >= 0) {
    scan_offered(objective.scorer(segment->features), few, ranking);
    if (entry != nullptr) entry->overspent -= repayment * share;
  } else {
    const double cycles = screen_segment(objective, *segment, ranking);
    if (entry != nullptr && entry->scans_due > 0) entry->scan_cost = cycles;
  }
  if (entry != nullptr && entry->scans_due > 0) --entry->scans_due;
}

void SegmentSearch::rank_draw(const Objective& objective, const SharedSegment& segment,
                              Ranking& ranking) {
  Entry* entry = find(segment);
  if (entry == nullptr) return void(screen_segment(objective, *segment, ranking));
  std::unique_ptr<Leaders>& leaders = entry->leaders;
  const Span<const double> theta = objective.estimator->theta();
  if (entry->drawing_cost > leaders_interval * Leaders::cost(*segment) &&
      Leaders::suit(objective, *segment) &&
      (leaders ? !leaders->are_of(theta) : budget_has_room(Leaders::bytes(*segment)))) {
    entry->drawing_cost = 0;
    leaders.reset();
    try {
      leaders = std::make_unique<Leaders>(*segment, theta);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a screen needs none
    }
  }
  const std::optional<double> cycles = leaders ? leaders->rank(objective, ranking) : std::nullopt;
  entry->drawing_cost += cycles ? *cycles : screen_segment(objective, *segment, ranking);
}

}  // namespace linucb::detail
