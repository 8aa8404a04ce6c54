#include "search/catalogue/segment_search.hpp"

#include <algorithm>
#include <cmath>

namespace linucb::detail {

constexpr Index max_k = 1024;  // a longer slate is found faster without shortlists
constexpr Index max_segments = 64, idle_calls = 10'000;  // a policy keeps lists for those in use
constexpr Index purge_interval = 256;      // calls between two looks for sets that are gone
constexpr Index scans_after_failure = 32;  // scans that follow a failed allocation
// In scans: the allowance after one has run out, and what each plain scan restores of it.
constexpr double later_allowance = 6, recovery = 1.0 / 32, max_scans_due = 1e6;
constexpr double probe_interval = 32;  // scans' worth of dear calls between two that do without
constexpr double repayment = 1.0 / 8;  // the share of a listed scan's cost that goes to new tries
// New leaders wait until draws have cost this many times as much as making them does.
constexpr double leaders_interval = 4;

bool SegmentSearch::suits(const Segment& segment, Index arms, Index k) {
  return static_cast<double>(segment.size()) * score_cost(segment.features.cols) > min_scan &&
         segment.size() >= Segment::min_searched && k <= std::min(max_k, arms / Levels::ratio) &&
         segment.max_norm < limit::safe_norm;
}

void SegmentSearch::Entry::charge(double cycles, double pass_cost) {
  excess += std::max(0.0, cycles - pass_cost);
  if (excess > probe_interval * scan_cost) {
    excess = 0;
    scans_due = 1;
  }
  allowance = std::min(first_allowance, allowance + 1 - cycles / scan_cost);
  if (allowance >= 0) return;
  scans_due = static_cast<Index>(std::min((later_allowance - allowance) / recovery, max_scans_due));
  allowance = later_allowance;
  overspent = std::max(overspent, 1.0);
  lists.reset();
}

void SegmentSearch::purge() {
  const auto is_stale = [&](const Entry& entry) {
    return entry.owner.expired() || calls_ - entry.last_call > idle_calls * length(entries_);
  };
  entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_stale), entries_.end());
}

// Null if all the places are in use, so that many sets in turn are scanned and not each rebuilt.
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

// Whether the entry has shortlists, or could be given them.
bool SegmentSearch::prepare(Entry& entry, const Segment& segment, const Objective& objective) {
  const Estimator& estimator = *objective.estimator;
  if (is_over_budget()) {
    for (Entry& each : entries_) each.lists.reset();
  }
  if (entry.lists && entry.lists->can_follow(estimator)) return true;
  entry.lists.reset();
  const bool with_gains = Widths::can_use_gains(segment, estimator.prior());
  const double more = with_gains && gains_.expired() ? Gains::bytes(estimator.dim()) : 0;
  if (!budget_has_room(Shortlists::bytes(segment) + more)) return false;
  try {
    const double scan = static_cast<double>(segment.size()) * score_cost(estimator.dim());
    double widest = objective.norm->value_for(estimator, scan);
    if (std::isinf(widest)) widest = frobenius_norm(estimator);
    entry.lists = std::make_unique<Shortlists>(segment, estimator, widest,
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
  const bool due = entry != nullptr && entry->scans_due == 0 && (few < 0 || entry->overspent <= 0);
  const double share = static_cast<double>(few) / static_cast<double>(segment->size());
  if (due && prepare(*entry, *segment, objective)) {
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
  if (is_over_budget()) {
    for (Entry& each : entries_) each.leaders.reset();
  }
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
