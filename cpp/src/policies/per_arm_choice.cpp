// Scores and choices for a policy with a model for each arm.
#include <algorithm>
#include <cmath>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/per_arm_model.hpp"
#include "memory.hpp"
#include "search/models.hpp"
#include "search/ranking.hpp"
#include "search/scan.hpp"
#include "threads.hpp"

namespace linucb::detail {
namespace {

[[noreturn]] void fail_scores(const Contexts& contexts) {
  const auto stacked = [&](const MatrixView& rows) {
    return contexts.batch ? rows.rows / contexts.count : 0;
  };
  require_finite("context", contexts.rows, contexts.per_arm ? stacked(contexts.rows) : 0);
  if (contexts.shared.rows == 0) fail_not_finite("context", contexts.rows);
  require_finite("shared", contexts.shared, stacked(contexts.shared));
  fail("context or shared is too large and would overflow; rescale the features");
}

double quantity_of(Quantity quantity, double mean, double width, double radius) {
  if (quantity == Quantity::ucb) return mean + radius * width;
  return quantity == Quantity::mean ? mean : width;
}

}  // namespace

void PerArmModel::require_contexts(const Contexts& contexts) const {
  const Index k = labels_.size();
  require_size("context", contexts.rows.cols, dim_, "features");
  require_size("context", contexts.rows.rows, contexts.count * (contexts.per_arm ? k : 1), "rows");
  require_size("shared", contexts.shared.cols, shared_dim_, "features");
  if (shared_dim_ > 0) require_size("shared", contexts.shared.rows, contexts.count * k, "rows");
}

void PerArmModel::score(const Contexts& contexts, Index first, Index count,
                        const Scores& out) const {
  const Index k = labels_.size();
  thread_local Scratch<const double*> space;
  const double** models = space.get(k);
  for (Index arm = 0; arm < k; ++arm) models[arm] = models_[arm].model();
  const auto from = [&](Index arm) {
    return Scores{out.mean + arm * out.stride,
                  out.width != nullptr ? out.width + arm * out.stride : nullptr, out.stride};
  };
  const int threads = threads_for(static_cast<double>(k * (count + 3)) * score_cost(dim_));
  parallel_ranges(k, 8, threads, [&](Index begin, Index size) {
    if (!contexts.per_arm) {
      return kernels().score({models + begin, size}, {contexts.rows, first, count}, from(begin));
    }
    for (Index arm = begin; arm < begin + size; ++arm) {
      const MatrixView own = contexts.rows.slice(first * k + arm, count, k);
      kernels().score({models + arm, 1}, {own, 0, count}, from(arm));
    }
  });
}

// Calls use(first, count, scores) on blocks of decisions, perhaps from several threads.
template <class Use>
void PerArmModel::for_scores(const Contexts& contexts, bool widths, const Use& use) const {
  const Index k = labels_.size();
  const Index block = (k <= 16 ? 4 : 1) * widest_tile;  // a table that stays in the cache
  const Index stride = contexts.count == 1 ? 1 : std::min(block, padded(contexts.count));
  const double cycles = static_cast<double>(k * contexts.count) * score_cost(dim_ + shared_dim_);
  parallel_ranges(contexts.count, block, threads_for(cycles), [&](Index begin, Index size) {
    thread_local Scratch<> space;
    double* table = space.get(2 * k * stride);
    const Scores scores{table, widths ? table + k * stride : nullptr, stride};
    for (Index first = begin; first < begin + size; first += block) {
      const Index count = std::min(block, begin + size - first);
      score(contexts, first, count, scores);
      use(first, count, scores);
    }
  });
}

void PerArmModel::evaluate(const Contexts& contexts, Quantity quantity, Span<double> out) const {
  const Index k = labels_.size();
  require_contexts(contexts);
  require_size("out", out.size, contexts.count * k, "values, one for each decision and arm");
  for_scores(
      contexts, quantity != Quantity::mean, [&](Index first, Index count, const Scores& scores) {
        const double* width = quantity != Quantity::mean ? scores.width : scores.mean;
        for (Index i = 0; i < count; ++i) {
          for (Index arm = 0, at = i; arm < k; ++arm, at += scores.stride) {
            const double value = quantity_of(quantity, scores.mean[at], width[at], radii_[arm]);
            if (!std::isfinite(value)) fail_scores(contexts);
            out[(first + i) * k + arm] = value;
          }
        }
      });
}

void PerArmModel::ucb(const Contexts& contexts, Span<double> out) const {
  evaluate(contexts, Quantity::ucb, out);
}

void PerArmModel::mean(const Contexts& contexts, Span<double> out) const {
  evaluate(contexts, Quantity::mean, out);
}

void PerArmModel::width(const Contexts& contexts, Span<double> out) const {
  evaluate(contexts, Quantity::width, out);
}

Index PerArmModel::rank_screened(const VectorView& context, Index k, const Filter& filter,
                                 Index* out) {
  const bool random = settings_.ties == Ties::random;
  Ranking ranking(k, labels_.size(), filter, random ? &random_ : nullptr);
  rank_models(models_, radii_, bounds_, context, ranking);
  const Index found = ranking.finish(out);
  if (random && found > 0) ++random_.position;
  return found;
}

// Writes k arms for each decision, and returns how many a single decision found.
Index PerArmModel::rank(const Contexts& contexts, Index k, const Filter& filter, Index* out) {
  const Index arms = labels_.size();
  if (contexts.count == 1 && !contexts.batch && !contexts.per_arm && shared_dim_ == 0 &&
      worth_screening(arms, contexts.rows.row(0))) {
    return rank_screened(contexts.rows.row(0), k, filter, out);
  }
  const bool random = settings_.ties == Ties::random;
  const bool by_row = contexts.count > 1 && filter.available.size == contexts.count * arms;
  const bool plain = contexts.count > 1 && k == 1 && arms > 0 && !random &&
                     filter.available.data == nullptr && filter.exclude.size == 0;
  Index found = k;
  for_scores(contexts, true, [&](Index first, Index count, const Scores& scores) {
    if (plain) {
      if (!kernels().best_models(scores, radii_, count, out + first)) fail_scores(contexts);
      return;
    }
    for (Index i = 0, row = first; i < count; ++i, ++row) {
      const Random ties{random_.key, random_.position + row};  // as if decided one by one
      Filter own = filter;
      if (by_row) own.available = {filter.available.data + row * arms, arms};
      Ranking ranking(k, arms, own, random ? &ties : nullptr);
      for (Index arm = 0, at = i; arm < arms; ++arm, at += scores.stride) {
        const double score = scores.mean[at] + radii_[arm] * scores.width[at];
        if (!std::isfinite(score)) fail_scores(contexts);
        if (score >= ranking.threshold() && ranking.allowed()(arm)) ranking.offer(score, arm);
      }
      const Index left = ranking.finish(out + row * k);
      if (!contexts.batch && contexts.count == 1) {
        found = left;
      } else if (left < k) {
        fail("row ", row, " of the batch has ", left, " arms left to choose from, but needs ", k);
      }
    }
  });
  if (random && found > 0) random_.position += contexts.count;
  return found;
}

void PerArmModel::select(const Contexts& contexts, Span<Index> out, const Filter& filter) {
  require_contexts(contexts);
  require_size("out", out.size, contexts.count, "values, one for each decision");
  if (rank(contexts, 1, filter, out.data) == 0) fail_no_arm();
}

std::vector<Index> PerArmModel::top_k(const Contexts& contexts, Index k, const Filter& filter) {
  require_contexts(contexts);
  std::vector<Index> best = room_for_top(k, labels_.size());
  if (!contexts.batch && contexts.count == 1) {
    best.resize(rank(contexts, k, filter, best.data()));
    return best;
  }
  require_between<Index>("k, for a batch,", k, 1, labels_.size());
  best.resize(contexts.count * k);
  rank(contexts, k, filter, best.data());
  return best;
}

}  // namespace linucb::detail
