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

  // For rounding, in a bound with ρ on the width and a θ̂ of this length.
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
  // Adds an arm if it `passes`, without a branch on that.
  void add(Index position, bool passes) {
    batch_[count_].at = static_cast<std::uint32_t>(position);
    batch_[count_].row = levels_.rows[position];
    count_ += static_cast<Index>(passes);
  }
  // Batches start small, so that the threshold rises early.
  bool is_full() const { return count_ == room_; }
  void clear() { count_ = 0; }
  // Empties the batch, whose arms are of this level, and offers those that could enter the ranking.
  void examine(const Level& level);

  bool revisiting = false;  // whether the ranking may hold arms that are added

 private:
  static constexpr Index max_batch = Widths::max_batch;

  struct Arm {
    std::uint32_t at, row;
    double mean, width;  // upper bounds
  };

  Span<std::uint32_t> rows_of(Span<const Arm> arms);
  template <class Kernel>
  void run(double cost_each, const Kernel& kernel);
  void bound_widths();
  void score_best_first();
  void score(Span<Arm> arms);
  void offer(double score, std::uint32_t row);
  void rule_out();
  void remember(const Arm& arm);
  std::uint32_t next_duplicate(std::uint32_t row);
  bool is_new(std::uint32_t row) const;

  Levels& levels_;
  Widths& widths_;
  const Segment& segment_;
  const Query& query_;
  Ranking& ranking_;
  const Index d_;
  std::optional<double> margin_;

  std::optional<double> rolled_;  // the level's R, if its means and widths may be renewed
  Index count_ = 0, room_ = widest_tile;
  Arm batch_[max_batch];
  std::uint32_t picks_[max_batch];
  alignas(64) double first_[max_batch], second_[max_batch];  // the results of a kernel
};

}  // namespace linucb::detail
