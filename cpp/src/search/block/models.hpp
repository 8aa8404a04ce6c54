// Many contexts among the same named arms. One matrix product in float32 gives each arm's
// LinearBound on each context. Then each arm scores, together, the contexts for which it could
// enter the ranking.
#pragma once

#include <atomic>
#include <vector>

#include "linucb/contexts.hpp"
#include "model/bank.hpp"
#include "search/norm_bound.hpp"
#include "search/ranking.hpp"

namespace linucb::detail {

class ModelBlock {
 public:
  // The more contexts a block has, the less often the models are read. This many fit in the cache.
  static constexpr Index max_size = 1024;

  // Whether a block can decide this batch, and is likely to beat a scan for the best k.
  static bool suits(const ModelBank& models, const Contexts& contexts, Index k);

  // `bounds` has the bound on each model's ‖W‖₂.
  ModelBlock(const ModelBank& models, const MatrixView& contexts, Span<NormBound> bounds);

  // Whether the bounds rule out enough arms to beat a scan, judging by a few contexts. If they do
  // not, `charge_bounds` counts what they would have let through.
  bool prunes();
  // Fills the rankings of the contexts from `first` on, as a scan would. It is thread-safe.
  void rank(Index first, Span<Ranking* const> rankings);
  // Call this last. It charges each model's bound with the widths that it let through.
  void charge_bounds();

 private:
  class Passes;

  const ModelBank& models_;
  const MatrixView& contexts_;
  Span<NormBound> bounds_;
  Scratch<float> vectors_;  // each arm's v, row-major
  Scratch<> slopes_;
  std::vector<std::atomic<Index>> scored_;  // for each arm, the contexts that it has scored
};

}  // namespace linucb::detail
