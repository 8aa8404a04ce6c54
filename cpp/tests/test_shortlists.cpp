// The shortlists and the search without state against a scan, with no fallback to hide behind on
// the inputs that are hard for them.
#include <cmath>

#include "search/catalogue/segment_search.hpp"
#include "support.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;

template <class Rank>
std::vector<Index> ranked(Index k, const ArmSet& set, const Filter& filter, const Rank& rank) {
  Ranking ranking(k, set.size(), filter, nullptr);
  ranking.focus(set.catalogue()->numbering());
  rank(ranking);
  std::vector<Index> best;
  for (const Ranking::Entry& entry : ranking.finish()) best.push_back(entry.arm);
  return best;
}

// One estimator with its shortlists, whose every choice is checked.
class Player {
 public:
  Player(const ArmSet& set, double ridge)
      : estimator(std::make_shared<Prior>(set.dim(), ridge)),
        gains_(Widths::can_use_gains(segment(set), estimator.prior())
                   ? std::make_shared<Gains>(set.dim())
                   : nullptr),
        lists_(segment(set), estimator, estimator.prior().max_width(), gains_) {}

  Index choose(const ArmSet& set, double radius, Index k = 1, const Filter& filter = {}) {
    if (gains_) gains_->follow(estimator.movement().steps);
    estimator.send_gains_to(gains_);
    const std::vector<Index> best = ranked(k, set, filter, [&](Ranking& ranking) {
      lists_.rank(estimator, radius, set.catalogue()->retired, ranking);
    });
    const Factors model{estimator.model(), estimator.model()};
    CHECK(best == ranked(k, set, filter, [&](Ranking& ranking) {
            scan(RowScorer{model, radius, Quantity::ucb, set.features()}, ranking);
          }));
    CHECK(best == ranked(k, set, filter, [&](Ranking& ranking) {
            NormBound norm(estimator);
            ranking.focus(set.catalogue()->numbering(segment(set)));  // which may be thinned
            screen_segment({model, radius, 0, &estimator, &norm}, segment(set), ranking);
          }));
    return best[0];
  }

  void learn(const VectorView& x, double reward) {
    const double weight = 1;
    estimator.rotate(x, reward, weight);
    estimator.count(row_totals(Batch::of_row(x, reward, weight), 0, "x"));
  }

  Estimator estimator;

 private:
  static const Segment& segment(const ArmSet& set) { return *set.catalogue()->segments[0]; }

  std::shared_ptr<Gains> gains_;
  Shortlists lists_;
};

void play(const Matrix& arms, double ridge, double noise) {
  const ArmSet whole(arms);
  ArmSet set = whole;
  Player player(set, ridge);
  player.choose(set, 1);
  std::vector<Index> shown;
  for (Index t = 0; t < 400; ++t) {
    const double radius = t % 100 < 30 ? 0 : 1 + std::sin(static_cast<double>(t) / 50);
    const Filter filter{{}, t % 2 == 0 ? Span<const Index>(shown) : Span<const Index>()};
    const Index best = player.choose(set, radius, t % 3 == 0 ? 7 : 1, filter);
    shown.push_back(best);
    if (t % 10 < 8)
      player.learn(arms.row(best), std::tanh(arms(best, 0)) + noise * normals(1, 1)(0));
    if (t % 90 == 80) player.estimator.forget(0.5);
    if (t > 200) set = t == 350 ? whole : set.without({&best, 1});
  }
}

Matrix clustered(Index count, Index d, double spread) {
  return sphere(count, d).replicate(4000 / count, 1) + spread * normals(4000, d);
}

void play_hard_sets(double noise) {
  for (const Index d : {2, 9, 30, 50}) {
    play(sphere(3000, d), 1, noise);
    play(sphere(3000, d), 1e-12, noise);
    play(clustered(5, d, 0.02), 1, noise);
    play(clustered(500, d, 0), 1, noise);
    play(clustered(4, d, 1e-16), 1, noise);
    play(clustered(1, d, 1e-16), 1e-6, noise);
    play(sphere(3000, d).rowwise() + Eigen::RowVectorXd::Constant(d, 1e9), 1, noise);
  }
}

TEST_CASE("shortlists match a scan with noise") { play_hard_sets(1); }
TEST_CASE("shortlists match a scan without noise") { play_hard_sets(0); }

// In few dimensions some arm gains all that the bound allows, however the draw has moved.
TEST_CASE("leaders match a scan, or offer nothing") {
  for (const Index d : {1, 2, 3, 9, 50}) {
    const Matrix scattered =
        sphere(3000, d).array().colwise() * normals(3000, 1).array().tanh().col(0);
    const Matrix far = sphere(3000, d).rowwise() + Eigen::RowVectorXd::Constant(d, 1e9);
    Index served = 0, declined = 0;
    for (const Matrix& arms : {sphere(3000, d), scattered, far, clustered(500, d, 1e-16)}) {
      const ArmSet set(arms);
      const Vector estimate = sphere(1, d).transpose();
      const Leaders leaders(*set.catalogue()->segments[0], estimate);
      std::vector<Index> shown;
      for (Index t = 0; t < 200; ++t) {
        const double distance = t < 20 ? 1e-16 : std::pow(2.0, -static_cast<double>(t % 40) / 5);
        const Vector drawn = estimate + distance * sphere(1, d).transpose();
        const Objective objective{{drawn.data()}, 0};
        const Filter filter{{}, t % 2 == 0 ? Span<const Index>(shown) : Span<const Index>()};
        const Index k = t % 3 == 0 ? 7 : 1;
        const std::vector<Index> expected = ranked(
            k, set, filter, [&](Ranking& all) { scan(objective.scorer(set.features()), all); });
        bool serves = false;
        const std::vector<Index> best = ranked(k, set, filter, [&](Ranking& ranking) {
          serves = leaders.rank(objective, ranking).has_value();
        });
        CHECK(best == (serves ? expected : std::vector<Index>()));
        ++(serves ? served : declined);
        if (t % 8 == 0) shown.push_back(expected[0]);
      }
    }
    CHECK((served > 50 && declined > 50));
  }
}

// In few dimensions some arm always moves as far as the bounds allow. The rows that are learned
// are not those chosen, and are of any length.
TEST_CASE("the drift bounds are met") {
  for (Index trial = 0; trial < 300; ++trial) {
    const Index d = 2 + trial % 2;
    const ArmSet set(Matrix(sphere(trial % 3 == 0 ? 200 : 2500, d)));
    const Eigen::ArrayXd scales = normals(3, 1).array().exp();
    Player player(set, 1);
    for (Index t = 0; t < 25; ++t) {
      player.choose(set, scales[0], 1 + t % 2 * 20);
      player.learn(Vector(scales[1] * normals(d, 1)), scales[2] * normals(1, 1)(0) / 4);
    }
  }
}

// The smaller the radius, the less a narrower width makes up for a higher mean.
TEST_CASE("a radius may fall") {
  for (Index trial = 0; trial < 10; ++trial) {
    const ArmSet set(sphere(200, 2));
    Player player(set, 1);
    player.choose(set, 100);
    player.choose(set, 0.01);
    player.learn(set[100 + trial], 1);
    player.choose(set, 0.01);
  }
}

// Retiring winners makes the levels drop most arms, which an earlier set still has.
TEST_CASE("dropped arms come back") {
  for (const Index d : {4, 30}) {
    const ArmSet whole(sphere(3000, d));
    ArmSet set = whole;
    Player player(set, 1);
    for (Index t = 0; t < 2500; ++t) {
      const Index best = player.choose(set, 0.5);
      if (t % 3 == 0) player.learn(set[best], set[best][0]);
      if (t == 2000) player.estimator.forget(0.5);
      set = set.without({&best, 1});
    }
    player.choose(whole, 0.5, 100);
  }
}

// Equal rows in every direction leave the norm as high after forgetting as its bound allows.
TEST_CASE("the norm bound follows forgetting") {
  const ArmSet set(Matrix(Matrix::Identity(3, 3)));
  for (const double keep : {0.9, 1e-3, 1e-8, 0.0}) {
    Estimator estimator = Player(set, 2).estimator;
    NormBound norm(estimator);
    for (Index i = 0; i < 300; ++i) estimator.rotate(set[i % 3], 0, 1);
    estimator.count({300, 300, 300});
    norm.charge(estimator, 1e9);
    for (int time = 0; time < 3; ++time) {
      estimator.forget(keep);
      const double exact = max_width(estimator.model(), 3);
      CHECK(norm.value(estimator) >= exact);
      CHECK((keep < 1e-6 || norm.value(estimator) < exact * (1 + 1e-6)));
    }
  }
}

}  // namespace
