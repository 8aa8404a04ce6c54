// A theta_bound that was left out starts at S = 1, and rises by a power of two when the data refute
// it.
//
// The bound 2ᵏ has the ridge λₖ = dR²/4ᵏ, and a share δₖ of δ. Its mixture of likelihoods is a
// martingale, which exceeds the likelihood of θ* by a factor of 1/δₖ with a chance of at most δₖ.
// So S is refuted once some mixture exceeds by that factor the likelihood of every θ within S.
#include <algorithm>
#include <cmath>

#include "model/panels.hpp"
#include "model/pseudo_rows.hpp"
#include "model/tuning.hpp"
#include "model/tuning/ridge_path.hpp"

namespace linucb::detail {
namespace {

using Eigen::VectorXd;

constexpr int max_leap = 60;                  // doublings in one test
constexpr double rows_for_each_feature = 64;  // with more, a test costs little beside the updates

// By how much the sum of squares falls as u = θ̂ − μ is stretched from the length S to its best
// length. It takes O(d²), and shows most refutations that the whole test would.
double gain_from_stretching(const Estimator& model, const double* theta, double bound) {
  const Index d = model.dim();
  const Prior& prior = model.prior();
  const Scratch<> space(d);
  auto u = VectorXd::Map(space.data(), d);
  u = as_vector({theta, d}) - as_vector(prior.mean());
  const double in_prior = prior.quadratic_form(u);
  const double in_data = model.is_young() ? (data_rows(model).x.transpose() * u).squaredNorm()
                                          : std::pow(model.distance(prior.mean()), 2) - in_prior;
  if (!(in_data > 0)) return 0;
  return in_data * std::pow(std::max(0.0, 1 + in_prior / in_data - bound / u.norm()), 2);
}

// A lower bound on the sum of squares of every θ within the bound S: the largest Q(λ) − λS², where
// Q is the path's `squares`. That is concave in λ, and its peak is below pull/S, for pull = ‖Σcxy‖.
double squares_within(const RidgePath& path, double pull, double bound) {
  double best = -HUGE_VAL;
  for (int k = 0; k < 80; ++k) {
    const double ridge = pull / bound * std::exp2(-k / 2.0);
    const double squares = path.at(ridge).squares - ridge * bound * bound;
    if (squares < best) break;
    best = squares;
  }
  return best;
}

}  // namespace

int Tuning::doublings_for(const Estimator& model, const double* theta, double before) const {
  const Prior& prior = model.prior();
  const Totals& totals = model.totals();
  const auto d = static_cast<double>(model.dim());
  const double variance = std::max(noise * noise, limit::least_unexplained * totals.rewards);
  const double threshold = -2 * std::log(delta);
  const bool has_doubled = before == 0 || std::ilogb(totals.rows) > std::ilogb(before);
  const bool is_routine = has_doubled && totals.rows >= rows_for_each_feature * d;
  if (!is_routine && gain_from_stretching(model, theta, prior.rise()) <= threshold * variance) {
    return prior.doublings();
  }

  const PseudoRows rows = data_rows(model);
  const VectorXd errors = rows.errors(prior);
  const double pull = (rows.x * errors).norm();
  if (pull == 0 || variance == 0) return prior.doublings();
  const RidgePath path(rows.x.transpose(), errors);
  double least = squares_within(path, pull, prior.rise()) / variance - threshold;
  int found = prior.doublings();
  for (int k = found + 1, end = std::min(k + max_leap, limit::max_doublings); k < end; ++k) {
    const auto [squares, log_det] = path.at(std::ldexp(d * variance, -2 * k));
    const double cost = squares / variance + log_det + Prior::surcharge_for(k);
    if (!(cost < least)) continue;
    least = cost;
    found = k + 1;  // since the likeliest bound is as often below ‖θ*‖ as above it
  }
  return found;
}

SharedPrior Tuning::raised(const Prior& prior, int doublings) const {
  const double ridge =
      std::ldexp(static_cast<double>(prior.dim()) * (noise * noise), -2 * doublings);
  auto next = ridge_follows ? std::make_shared<Prior>(
                                  prior.dim(), std::max(ridge, limit::min_ridge), prior.given())
                            : std::make_shared<Prior>(prior);
  next->set_doublings(doublings);
  return next;
}

}  // namespace linucb::detail
