#include "search/models.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "memory.hpp"
#include "threads.hpp"

namespace linucb::detail {

namespace {

double length_of(const VectorView& x) {
  double square = 1e-300;  // for squares that underflow
  for (Index j = 0; j < x.size; ++j) square += x[j] * x[j];
  return std::sqrt(square);
}

}  // namespace

bool worth_screening(Index models, const VectorView& x) {
  return x.size >= 48 && models >= 8 &&
         threads_for(static_cast<double>(models) * score_cost(x.size)) <= 2 && length_of(x) < 1e40;
}

void rank_models(Span<const Estimator> models, Span<const double> radii, Span<NormBound> bounds,
                 const VectorView& x, Ranking& ranking) {
  const Index k = models.size;
  const MatrixView row = MatrixView::of_row(x);
  thread_local Scratch<const double*> pointers;
  thread_local Scratch<> space;
  const double** all = pointers.get(k);
  double* ceilings = space.get(k);
  for (Index a = 0; a < k; ++a) all[a] = models[a].model();
  kernels().score({all, k}, {row, 0, 1}, {ceilings, nullptr, 1});

  // Rounding is monotonic, so a larger width gives a ceiling on the score as computed.
  const double length = length_of(x);
  for (Index a = 0; a < k; ++a) {
    if (radii[a] > 0) ceilings[a] += radii[a] * (bounds[a].value(models[a]) * length + 1e-150);
  }

  constexpr Index group = 8;
  Index waiting[group];
  Index count = 0;
  const auto flush = [&] {
    const double* chosen[group];
    double mean[group];
    double width[group];
    for (Index i = 0; i < count; ++i) chosen[i] = all[waiting[i]];
    kernels().score({chosen, count}, {row, 0, 1}, {mean, width, 1});
    for (Index i = 0; i < count; ++i) {
      const Index a = waiting[i];
      ranking.offer(mean[i] + radii[a] * width[i], a);
      bounds[a].spend(models[a], 2 * score_cost(x.size));
    }
    count = 0;
  };
  // The most promising goes first, to set a high threshold.
  const Index leader = std::max_element(ceilings, ceilings + k) - ceilings;
  if (ranking.allowed()(leader)) waiting[count++] = leader;
  flush();
  // Every other pass runs backwards, and so starts on the models that are still in the cache.
  thread_local bool backwards = false;
  backwards = !backwards;
  for (Index i = 0; i < k; ++i) {
    const Index a = backwards ? k - 1 - i : i;
    if (a == leader || ceilings[a] < ranking.threshold() || !ranking.allowed()(a)) continue;
    waiting[count++] = a;
    if (count == group) flush();
  }
  flush();
}

}  // namespace linucb::detail
