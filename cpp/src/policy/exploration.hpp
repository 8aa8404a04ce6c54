// How a policy turns what its models know into a choice.
#pragma once

#include "kernels/costs.hpp"
#include "model/bank.hpp"
#include "policy/propensities.hpp"
#include "policy/settings.hpp"
#include "search/search.hpp"

namespace linucb::detail {

struct Exploration {
  Method method;
  const Settings& settings;  // resolved

  // Whether the choice is always the first arm with the highest upper bound. It then needs no
  // random stream, and a kernel may make it without `choose`.
  bool is_argmax() const {
    return method == Method::ucb && settings.ties == Ties::first && !settings.epsilon;
  }

  // θ̂ + R·Wᵀξ with ξ ~ N(0, I).
  void sample(const Estimator& estimator, Random& random, double* theta) const {
    poll(call_rows * score_cost(estimator.dim()));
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
  // writes k of them and returns how many there are. The stream moves on only if there is one, and
  // by the same steps with `chances`, which need k = 1.
  template <class SearchArms>
  Index choose(Index n, Index k, const Filter& filter, Random& stream, Index* out,
               const Chances& chances, const SearchArms& search) const {
    Random random = stream;
    const bool random_ties = settings.ties == Ties::random;
    Ranking ranking(k, n, filter, random_ties ? &random : nullptr);
    if (random_ties && chances.out != nullptr) ranking.note_ties();
    search(random, ranking);
    const Span<const Ranking::Entry> best = ranking.finish();
    if (best.size == 0) return 0;
    for (Index i = 0; i < best.size; ++i) out[i] = best[i].arm;
    // One draw is the key of a branch, which breaks the ties and, far beyond those, has ε's coins.
    if (settings.epsilon) {
      explore({random.at(random.position), Random::remote}, ranking.allowed(), best, out);
    }
    if (random_ties || settings.epsilon) ++random.position;
    if (chances.out != nullptr) report(chances, ranking, filter, out[0], stream, search);
    stream = random;
    return best.size;
  }

 private:
  // Fills each place in turn: with chance ε uniformly from the arms left, else with the best left.
  void explore(Random coins, const Allowed& allowed, Span<const Ranking::Entry> best,
               Index* out) const;

  // Thompson sampling's first draw is the decision's own. The draws are exchangeable, so given
  // their shares, its winner is a sample from exactly those.
  template <class SearchArms>
  [[gnu::noinline]] void report(const Chances& chances, Ranking& ranking, const Filter& filter,
                                Index chosen, const Random& stream,
                                const SearchArms& search) const {
    Propensities propensities(chances, ranking.allowed(), chosen);
    for (const Index arm : ranking.leaders()) propensities.vote(arm);
    Random more = stream.branch(stream.position);
    for (Index draw = 1; method == Method::thompson && draw < chances.draws; ++draw) {
      poll(choice_overhead + static_cast<double>(ranking.allowed().arms()));
      Ranking again(1, ranking.allowed().arms(), filter, nullptr);
      search(more, again);
      for (const Ranking::Entry& winner : again.finish()) propensities.vote(winner.arm);
    }
    propensities.finish(settings.epsilon.value_or(0));
  }
};

}  // namespace linucb::detail
