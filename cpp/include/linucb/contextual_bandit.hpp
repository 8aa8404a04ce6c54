#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "linucb/feedback.hpp"
#include "linucb/view.hpp"

namespace linucb {

// A table of n contexts, with the mean reward of each of K arms in each. A round shows one of the
// rows, by default drawn with replacement. It is immutable, and copies share the table.
class ContextualBandit {
 public:
  // `contexts` is n × d, and `means` is n × K in the order of the policy's arms. Both are copied.
  // `noise` is the standard deviation of a reward.
  ContextualBandit(const MatrixView& contexts, const MatrixView& means, double noise = 0,
                   const Feedback& feedback = {});
  // A bandit from a classification set. In row i, the arm at position labels[i] has the mean 1, and
  // the others have 0.
  static ContextualBandit from_labels(const MatrixView& contexts, Span<const Index> labels,
                                      Index n_arms, double noise = 0,
                                      const Feedback& feedback = {});
  // The same bandit, with a standard deviation for each arm. Its rewards must be normal.
  ContextualBandit with_arm_noise(const VectorView& noise) const;
  // The same bandit, on which a run is one shuffled pass over the rows.
  ContextualBandit without_replacement() const;

  Index dim() const { return contexts().cols; }
  Index n_arms() const;
  MatrixView contexts() const;
  MatrixView means() const;          // with no rows, if the bandit was made from labels
  Span<const Index> labels() const;  // empty unless the bandit was made from labels
  double noise() const;              // the largest, if each arm has its own
  Span<const double> arm_noise() const { return arm_noise_; }  // empty unless each has its own
  bool replace() const { return replace_; }  // whether rows are drawn with replacement
  const Feedback& feedback() const;
  // Throws if a run of this many rounds would outlast the bandit's single pass.
  void require_rounds(Index rounds) const;

 private:
  friend class ContextualEpisode;
  struct Table;

  explicit ContextualBandit(Table table);

  std::shared_ptr<const Table> table_;
  std::vector<double> arm_noise_;
  bool replace_ = true;
};

// One run against a ContextualBandit, as Episode is against a LinearBandit. Once a single pass
// is over, `row`, `context` and `pull` throw.
class ContextualEpisode : public detail::EpisodeBase {
 public:
  ContextualEpisode(const ContextualBandit& bandit, std::uint64_t seed, Index run);

  const ContextualBandit& bandit() const { return bandit_; }
  // The number of this round's row in the bandit's table.
  Index row() const {
    if (row_ == no_row) fail_after_pass();
    return row_;
  }
  VectorView context() const { return bandit_.contexts().row(row()); }
  // Plays the arm at this position, and returns the reward.
  double pull(Index arm);
  // Draws the next round's row.
  void next_round();

 private:
  static constexpr Index no_row = -1;

  // A Fisher-Yates shuffle of the rows, a step at a time. It starts by holding only the places that
  // it has touched, so that its cost follows the number of steps and not of rows.
  class Shuffle {
   public:
    explicit Shuffle(Index rows) : rows_(rows) {}
    Index next(detail::Random& random);  // `no_row` after the last

   private:
    Index& at(Index place);
    void fill_order();

    Index rows_;
    Index drawn_ = 0;
    std::unordered_map<Index, Index> touched_;  // the row in each place, while `order_` is empty
    std::vector<Index> order_;
  };

  Index draw_row();
  [[noreturn]] void fail_after_pass() const;

  ContextualBandit bandit_;
  Shuffle shuffle_;
  Index row_ = 0;
  Index next_row_;  // drawn a round early, so that it is in the cache when it is needed
};

}  // namespace linucb
