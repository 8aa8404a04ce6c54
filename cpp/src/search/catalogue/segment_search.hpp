#pragma once

#include <memory>
#include <vector>

#include "arms/catalogue.hpp"
#include "search/catalogue/leaders.hpp"
#include "search/catalogue/shortlists.hpp"
#include "search/scan.hpp"

namespace linucb::detail {

// Searches a segment with no state but the bound on ‖W‖₂, by its codes if it has them. It returns
// each thread's cycles.
double screen_segment(const Objective& objective, const Segment& segment, Ranking& ranking);

// One model's shortlists or leaders for the segments that it has met lately, and the choice between
// them and a search without state.
class SegmentSearch {
 public:
  static constexpr double min_scan = 2000;  // cycles; a cheaper scan beats the shortlists

  // Whether shortlists could beat a scan, and no score could overflow.
  static bool suits(const Segment& segment, Index arms, Index k);

  // The objective has an estimator. `few` is the number of arms on offer, if it is right to score
  // those alone, and else −1.
  void rank(const Objective& objective, const Catalogue& catalogue, const SharedSegment& segment,
            Index few, Ranking& ranking);
  // The same among all the arms, for an objective that is a draw from its estimator.
  void rank_draw(const Objective& objective, const SharedSegment& segment, Ranking& ranking);

 private:
  static constexpr double first_allowance = 24;  // in scans

  // The shortlists for one segment, with an allowance in units of one scan. Each call adds a scan
  // to it and takes off its own cost. Once it is negative, calls do without until it has recovered.
  // So over any run the shortlists cost at most the first allowance, plus about 3% more than scans.
  // What a screened scan costs is known only by making one. That is done now and then, in
  // proportion to `excess`: what calls have cost beyond one pass over the rows, which no such scan
  // beats by much.
  //
  // Where few arms are on offer, the rival is a scan of those alone. `overspent` is what the
  // shortlists have cost beyond that, again in full scans. Such scans repay it, and then they are
  // tried again.
  struct Entry {
    std::weak_ptr<const Segment> owner;
    std::unique_ptr<Shortlists> lists;
    Index last_call = 0;
    Index scans_due = 0;
    double scan_cost = 0;  // for each thread
    double allowance = first_allowance;
    double excess = 0;
    double overspent = 1;

    std::unique_ptr<Leaders> leaders;
    double drawing_cost = 0;  // the cycles of the draws since they were made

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
