#pragma once

#include <cstdint>
#include <optional>

#include "search/catalogue/levels.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

constexpr double candidate_overhead = 12;  // cycles for each arm that a sweep leaves

// What one decision asks of a segment's shortlists.
struct Query {
  const Estimator& estimator;
  double radius;
  double slack;  // ηX of PROOF.md
  Ranking& ranking;

  // The margin for rounding in a bound mean + ρ·width, where θ̂ has this length.
  double margin(double rho, double theta_norm) const {
    return slack * (rho * estimator.prior().max_width() + theta_norm + limit::tiny_norm);
  }
};

// The arms that a sweep could not rule out. A batch of them meets ever tighter and dearer bounds,
// and only those that pass all are scored.
class Candidates {
 public:
  Candidates(Levels& levels, Widths& widths, const Query& query);

  // Whether this row, or one equal to it, could still be offered.
  bool wanted(std::uint32_t row);
  // Adds the arm at this position of the levels if it `passes`, without a branch.
  void add(Index position, bool passes) {
    batch_[count_].at = static_cast<std::uint32_t>(position);
    batch_[count_].row = levels_.rows[position];
    count_ += static_cast<Index>(passes);
  }
  // Batches start small, so that the threshold rises early.
  bool is_full() const { return count_ == room_; }
  void clear() { count_ = 0; }
  // Offers those arms of the batch that could enter the ranking, and empties the batch. All of its
  // arms belong to this level.
  void examine(const Level& level);

  bool revisiting = false;  // whether an arm that is added may be in the ranking already

 private:
  static constexpr Index max_batch = Widths::max_batch;

  struct Arm {
    std::uint32_t at, row;  // its position in the levels, and its row of the segment
    double mean, width;     // upper bounds
  };

  Span<std::uint32_t> rows_of(Span<const Arm> arms);
  template <class Kernel>
  void compute_means(double cost_each, const Kernel& kernel);
  void score_best_first();
  void score(Span<Arm> arms);
  void offer(double score, std::uint32_t row);
  void rule_out();
  void remember(const Arm& arm);
  template <class Test>
  bool any_copy(std::uint32_t row, const Test& test);
  // Whether a row is allowed, and not in the ranking. A sweep asks this in its innermost loop.
  [[gnu::always_inline]] bool is_new(Index row) const {
    return ranking_.allowed()(row) && !(revisiting && ranking_.holds(row));
  }

  Levels& levels_;
  Widths& widths_;
  const Segment& segment_;
  const Query& query_;
  Ranking& ranking_;
  const Index d_;
  std::optional<double> margin_;  // for rounding; computed on first use, since it needs ‖θ̂‖
  std::optional<double> rise_;    // that of the batch's level, if the level may take new bounds
  Index count_ = 0, room_ = widest_tile;  // the arms in the batch, and how many fill it
  Arm batch_[max_batch];
  std::uint32_t picks_[max_batch];
  alignas(64) double new_means_[max_batch], new_widths_[max_batch];  // as a kernel writes them
};

}  // namespace linucb::detail
