#pragma once

#include <memory>
#include <vector>

#include "arms/catalogue.hpp"
#include "search/catalogue/leaders.hpp"
#include "search/catalogue/shortlists.hpp"
#include "search/scan.hpp"

namespace linucb::detail {

// One model's shortlists or leaders for the segments that it has met lately, and the choice between
// them and a search without state.
class SegmentSearch {
 public:
  static constexpr double min_scan = 2000;  // cycles; a cheaper scan beats the shortlists

  // Whether shortlists could beat a scan of the segment, for the best k of a set's `arms` live
  // rows. They never serve a segment in which a score could overflow.
  static bool suits(const Segment& segment, Index arms, Index k);

  // Searches a segment under UCB, for an objective that has a `norm`. If it pays to score only the
  // arms on offer, `few` is their number. Otherwise it is −1.
  void rank(const Objective& objective, const Catalogue& catalogue, const SharedSegment& segment,
            Index few, Ranking& ranking);
  // Searches a segment for an objective that `is_draw`.
  void rank_draw(const Objective& objective, const SharedSegment& segment, Ranking& ranking);
  // Frees the shortlists and leaders if the budget has been lowered below what is in use.
  void free_if_over_budget();

 private:
  static constexpr double max_credit = 24;  // in scans

  // The state for one segment, and the accounts that decide whether a call uses it. In these, a
  // "scan" is the cost of one search without state.
  struct Entry {
    std::weak_ptr<const Segment> owner;
    Index last_call = 0;

    std::unique_ptr<Shortlists> lists;
    double scan_cost = 0;  // the cycles of a scan, for each thread
    Index scans_due = 0;   // how many of the next calls must do without the shortlists
    // The scans that the shortlists have saved. Once it is negative they are dropped, until enough
    // scans have been made. So over any run they cost at most `max_credit`, plus about 3%, more
    // than scans would.
    double credit = max_credit;
    // The cycles that calls have taken beyond one pass over the rows, which is about the least that
    // a scan can take. Once they are many, one call makes a scan, to measure `scan_cost` again.
    double excess = 0;
    // For calls with few arms on offer: the scans that the shortlists have cost beyond scoring just
    // those arms. While it is positive, such calls do without the shortlists, and each lowers it.
    double overspent = 1;

    std::unique_ptr<Leaders> leaders;
    double drawing_cost = 0;  // the cycles of the draws since the leaders were made

    // Accounts for a call that used the shortlists. `pass_cost` is that of one pass over the rows.
    void charge(double cycles, double pass_cost);
  };

  // An estimator's gains, with their part of the budget. The shortlists that use them own them.
  struct KeptGains {
    explicit KeptGains(Index dim) : reservation(Gains::bytes(dim)), gains(dim) {}

    Reservation reservation;
    Gains gains;
  };

  void purge();
  Entry* find(const SharedSegment& segment);
  void follow(const Estimator& estimator);
  std::shared_ptr<const Gains> gains_for(const Estimator& estimator);
  bool prepare(Entry& entry, const Segment& segment, const Objective& objective);

  std::vector<Entry> entries_;
  std::weak_ptr<KeptGains> gains_;
  Index calls_ = 0;
};

}  // namespace linucb::detail
