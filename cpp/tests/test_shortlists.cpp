// The shortlists against a scan, with no fallback to hide behind on the inputs that are hard for
// them.
#include <cmath>

#include "check.hpp"
#include "score/rows.hpp"
#include "search/catalogue/shortlists.hpp"
#include "search/scan.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;

template <class Rank>
std::vector<Index> ranked(Index k, Index n, const Filter& filter, const Rank& rank) {
  Ranking ranking(k, n, filter, nullptr);
  rank(ranking);
  std::vector<Index> best;
  for (const Ranking::Entry& entry : ranking.finish()) best.push_back(entry.arm);
  return best;
}

void play(const Matrix& arms, double ridge, double noise) {
  const ArmSet set(arms);
  Settings settings;
  settings.ridge = ridge;
  Estimator estimator(std::make_shared<Prior>(arms.cols(), settings));
  Shortlists lists(*set.catalogue(), estimator, 1);
  std::vector<Index> shown;
  for (Index t = 0; t < 400; ++t) {
    const double radius = t % 100 < 30 ? 0 : 1 + std::sin(static_cast<double>(t) / 50);
    const Index k = t % 3 == 0 ? 7 : 1;
    const Filter filter{{}, t % 2 == 0 ? Span<const Index>(shown) : Span<const Index>()};
    const std::vector<Index> best = ranked(
        k, set.size(), filter, [&](Ranking& ranking) { lists.rank(estimator, radius, ranking); });
    CHECK(best == ranked(k, set.size(), filter, [&](Ranking& ranking) {
            scan(RowScorer{estimator.model(), radius, Quantity::ucb, set.features()}, ranking);
          }));
    shown.push_back(best[0]);
    const double reward = std::tanh(arms(best[0], 0)) + noise * normals(1, 1)(0);
    if (t % 10 < 8) estimator.rotate(arms.row(best[0]), reward, 1);
  }
}

Matrix clustered(Index count, Index d, double spread) {
  return sphere(count, d).replicate(4000 / count, 1) + spread * normals(4000, d);
}

void they_match_a_scan() {
  for (const Index d : {2, 9, 40}) {
    for (const double noise : {0.0, 1.0}) {
      play(sphere(3000, d), 1, noise);
      play(sphere(3000, d), 1e-12, noise);
      play(clustered(5, d, 0.02), 1, noise);
      play(clustered(500, d, 0), 1, noise);
      play(clustered(4, d, 1e-16), 1, noise);
      play(clustered(1, d, 1e-16), 1e-6, noise);
      play(sphere(3000, d).rowwise() + Eigen::RowVectorXd::Constant(d, 1e9), 1, noise);
    }
  }
}

}  // namespace

int main() { return run({they_match_a_scan}); }
