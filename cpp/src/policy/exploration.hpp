// How a policy turns what its models know into a choice.
#pragma once

#include "model/bank.hpp"
#include "policy/settings.hpp"
#include "search/search.hpp"

namespace linucb::detail {

struct Exploration {
  Method method;
  const Settings& settings;  // resolved

  // Whether the choice is always the first arm with the highest upper bound. It then needs no
  // random stream, and a kernel may make it without `choose`.
  bool is_argmax() const { return method == Method::ucb && settings.ties == Ties::first; }

  // θ̂ + R·Wᵀξ with ξ ~ N(0, I).
  void sample(const Estimator& estimator, Random& random, double* theta) const {
    const Scratch<> normals(estimator.dim());
    random.fill_normal({normals.data(), estimator.dim()});
    estimator.offset_theta(normals.data(), settings.noise.value(), theta);
  }

  // Calls use(objective) with what one model maximises over rows in this decision.
  template <class Use>
  void with_objective(const ModelBank& models, Index i, Random& random, const Use& use) const {
    if (method == Method::ucb)
      return use(Objective{models[i].model(), models.radii()[i], &models[i]});
    const Scratch<> theta(models.dim());
    sample(models[i], random, theta.data());
    use(Objective{theta.data(), 0, nullptr});
  }

  // One decision among n arms, for any policy. search(random, ranking) offers it the arms. It
  // writes the best k and returns how many there are. The stream moves on only if there is one.
  template <class SearchArms>
  Index choose(Index n, Index k, const Filter& filter, Random& stream, Index* out,
               const SearchArms& search) const {
    Random random = stream;
    const bool random_ties = settings.ties == Ties::random;
    Ranking ranking(k, n, filter, random_ties ? &random : nullptr);
    search(random, ranking);
    const Span<const Ranking::Entry> best = ranking.finish();
    for (Index i = 0; i < best.size; ++i) out[i] = best[i].arm;
    if (random_ties) ++random.position;
    if (best.size > 0) stream = random;
    return best.size;
  }
};

}  // namespace linucb::detail
