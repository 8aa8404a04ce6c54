#include "linucb/lin_ts.hpp"

#include "errors.hpp"
#include "memory.hpp"
#include "search/scan.hpp"

namespace linucb {

using namespace detail;

namespace {

// The estimator needs no radius.
Settings without_radius(const Settings& given) {
  if (given.alpha || given.rule || given.theta_bound || given.arm_bound || given.delta ||
      given.ties != Ties::first) {
    fail("LinTS takes only the settings noise, ridge and seed");
  }
  Settings settings = given;
  settings.noise.reset();
  settings.alpha = 0;
  return settings;
}

}  // namespace

LinTS::LinTS(Index dim, const Settings& settings)
    : LinearModel(dim, without_radius(settings), true),
      noise_(require_between("noise", settings.noise.value_or(1), 0.0, 1e50)) {}

Settings LinTS::settings() const {
  Settings settings = settings_;
  settings.alpha.reset();
  settings.noise = noise_;
  return settings;
}

// θ̂ + R·Wᵀξ with ξ ~ N(0, I).
void LinTS::draw(Random& random, double* theta) const {
  thread_local Scratch<> space;
  double* normals = space.get(dim());
  random.fill_normal({normals, dim()});
  estimator_.unwhiten(normals, theta);
  for (Index j = 0; j < dim(); ++j) theta[j] = estimator_.theta()[j] + noise_ * theta[j];
}

void LinTS::sample(Span<double> out) {
  require_size("out", out.size, dim(), "values");
  draw(random_, out.data);
}

Index LinTS::rank(const Arms& arms, Index k, const Filter& filter, Index* out) {
  require_columns(arms.matrix);
  Ranking ranking(k, arms.matrix.rows, filter, nullptr);
  thread_local Scratch<> space;
  double* theta = space.get(dim());
  Random random = random_;
  draw(random, theta);
  scan({theta, 0}, arms.matrix, 0, ranking);
  const Index count = ranking.finish(out);
  if (count > 0) random_ = random;
  return count;
}

Index LinTS::select(const Arms& arms, const Filter& filter) {
  Index best = 0;
  if (rank(arms, 1, filter, &best) == 0) fail_no_arm();
  return best;
}

std::vector<Index> LinTS::top_k(const Arms& arms, Index k, const Filter& filter) {
  std::vector<Index> best = room_for_top(k, arms.matrix.rows);
  best.resize(rank(arms, k, filter, best.data()));
  return best;
}

}  // namespace linucb
