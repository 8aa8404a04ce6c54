#pragma once

#include <cstdint>
#include <memory>

#include "linucb/feedback.hpp"
#include "linucb/view.hpp"

namespace linucb {

// A table of n contexts, with the mean reward of each of K arms in each. A round shows one of the
// rows, drawn with replacement. It is immutable, and copies share the table.
class ContextualBandit {
 public:
  // `contexts` is n × d, and `means` is n × K in the order of the policy's arms. Both are copied.
  ContextualBandit(const MatrixView& contexts, const MatrixView& means, double noise = 0,
                   const Feedback& feedback = {});
  // In row i, the arm at position labels[i] has the mean 1, and the others have 0.
  static ContextualBandit from_labels(const MatrixView& contexts, Span<const Index> labels,
                                      Index n_arms, double noise = 0,
                                      const Feedback& feedback = {});

  Index dim() const { return contexts().cols; }
  Index n_arms() const;
  MatrixView contexts() const;
  MatrixView means() const;          // it has no rows if the bandit was made from labels
  Span<const Index> labels() const;  // empty unless the bandit was made from labels
  double noise() const;
  const Feedback& feedback() const;

 private:
  friend class ContextualEpisode;
  struct Table;

  explicit ContextualBandit(Table table);

  std::shared_ptr<const Table> table_;
};

// One run against a ContextualBandit, as Episode is against a LinearBandit.
class ContextualEpisode : public detail::EpisodeBase {
 public:
  ContextualEpisode(const ContextualBandit& bandit, std::uint64_t seed, Index run);

  const ContextualBandit& bandit() const { return bandit_; }
  Index row() const { return row_; }  // this round's row of the table
  VectorView context() const { return bandit_.contexts().row(row_); }
  // Plays the arm at this position, and returns the reward.
  double pull(Index arm);
  void next_round();

 private:
  ContextualBandit bandit_;
  Index row_ = 0;
  Index next_row_;  // drawn a round early, so that it is in the cache when it is needed
};

}  // namespace linucb
