#include <algorithm>
#include <cmath>

#include "base/sparse.hpp"
#include "search/scan.hpp"

namespace linucb::detail {
namespace {

// Whether screening could pay: the models are many and wide, but a scan would take few threads.
bool suits_screening(const PerArmScorer& scorer) {
  constexpr Index min_models = 8, min_model_dim = 48, max_model_threads = 2;
  const Index d = scorer.models.dim();
  return d >= min_model_dim && scorer.size() >= min_models && !scorer.contexts.per_arm &&
         !scorer.models.coupling() &&
         threads_for(static_cast<double>(scorer.size()) * score_cost(d)) <= max_model_threads;
}

// The cycles to score one row by itself, less what its zeros save.
double row_cost(const VectorView& x) {
  Index entries = 0;
  for (Index j = 0; j < x.size; ++j) entries += static_cast<Index>(x[j] != 0);
  const double share = static_cast<double>(zeros::ratio * entries) / static_cast<double>(x.size);
  return 2 * score_cost(x.size) * std::min(1.0, share);
}

}  // namespace

void screen_models(const PerArmScorer& scorer, Span<NormBound> bounds, bool backwards,
                   Ranking& ranking) {
  if (!suits_screening(scorer)) return scan(scorer, ranking);
  const Rows context{scorer.contexts.rows, 0, 1};
  const RowReader reader(context.matrix);
  const VectorView x = reader(0);
  const double norm = std::sqrt(squared_norm(x) + limit::underflow);
  if (!(norm < limit::safe_norm)) return scan(scorer, ranking);

  const ModelBank& models = scorer.models;
  const std::vector<double>& radii = models.radii();
  const Index k = models.size();
  const Scratch<const double*> all(k);
  const Scratch<> ceilings(k);
  for (Index a = 0; a < k; ++a) all[a] = models[a].model();
  kernels().score({all.data(), k}, context, {ceilings.data(), nullptr, 1});
  // Rounding is monotonic, so a larger width gives a ceiling on the score as computed.
  const double least_width = std::sqrt(limit::underflow);
  for (Index a = 0; a < k; ++a) {
    if (radii[a] > 0) ceilings[a] += radii[a] * (bounds[a].value(models[a]) * norm + least_width);
  }

  const double cost = row_cost(x);
  constexpr Index group = 8;
  Index waiting[group];
  Index count = 0;
  const auto score_waiting = [&] {
    const double* chosen[group];
    double mean[group];
    double width[group];
    for (Index i = 0; i < count; ++i) chosen[i] = all[waiting[i]];
    kernels().score({chosen, count}, context, {mean, width, 1});
    for (Index i = 0; i < count; ++i) {
      const Index a = waiting[i];
      ranking.offer(mean[i] + radii[a] * width[i], a);
      bounds[a].charge(models[a], cost);
    }
    count = 0;
  };
  // The most promising arm goes first, to set a high threshold.
  const Index leader = std::max_element(ceilings.data(), ceilings.data() + k) - ceilings.data();
  if (ranking.allowed()(leader)) waiting[count++] = leader;
  score_waiting();
  for (Index i = 0; i < k; ++i) {
    const Index a = backwards ? k - 1 - i : i;
    if (a == leader || ceilings[a] < ranking.threshold() || !ranking.allowed()(a)) continue;
    waiting[count++] = a;
    if (count == group) score_waiting();
  }
  score_waiting();
}

}  // namespace linucb::detail
