#include "model/tuning/strength.hpp"

#include <algorithm>
#include <cmath>

namespace linucb::detail {
namespace {

constexpr double log_multiple_deviation = 2;  // of the normal prior on the log of the multiple
// The multiples are the powers of √2 with exponents between these. One model for all arms must go
// lower than named arms: with little noise, only a weak prior gets it to try the directions in
// which it has never played.
constexpr int weakest_shared = -38, weakest_named = -10, strongest = 22;

constexpr double rows_for_each_direction = 8;  // with more, a model has stopped trying new ones
constexpr double max_gain = 1.2;  // the most by which a weaker prior may multiply those directions

const double step = std::sqrt(2.0);

}  // namespace

// An intercept whose column is u is integrated out by multiplying the rest by (I + uuᵀ)^(−1/2).
void StrengthSearch::take(Index model, Eigen::MatrixXd x, Eigen::VectorXd errors) {
  typical_.whiten(x.data(), x.cols());
  Eigen::MatrixXd z = x.transpose();
  const double squares = errors.squaredNorm();
  if (spares_intercept_ && typical_.is_centred()) {
    const Eigen::VectorXd u = z.col(typical_.fit()->intercept);
    const double root = std::sqrt(1 + u.squaredNorm());
    const Eigen::VectorXd taken = u / (root * (1 + root));
    z.col(typical_.fit()->intercept).setZero();
    z -= taken * (u.transpose() * z);
    errors -= taken * u.dot(errors);
  }
  models_[model] = {squares, {z, errors}};
}

double StrengthSearch::explained(double multiple) const {
  double sum = 0;
  for (const Model& model : models_) sum += model.squares - model.path.at(multiple).squares;
  return sum;
}

// The cost is −2 log of the marginal likelihood, with the noise profiled out, and of the prior.
Strength StrengthSearch::best(double total, double freedom, bool is_named) const {
  Strength best;
  double least = HUGE_VAL;
  for (int k = is_named ? weakest_named : weakest_shared;
       total > 0 && freedom > 0 && k <= strongest; ++k) {
    const double multiple = std::exp2(k / 2.0);
    double squares = total;
    double cost = std::pow(std::log(multiple) / log_multiple_deviation, 2);
    for (const Model& model : models_) {
      if (model.path.is_empty()) continue;
      const RidgePath::Point point = model.path.at(multiple);
      squares -= model.squares - point.squares;
      cost += point.log_det;
    }
    squares = std::max(squares, limit::least_unexplained * total);
    cost += freedom * std::log(squares);
    if (cost < least) best = {multiple, squares, std::sqrt(squares / freedom)};
    least = std::min(least, cost);
  }
  return best;
}

// A model that has played a few arms for long has learned their directions well. So a weaker prior
// changes no estimate, and only widens the directions that it has never tried.
Strength StrengthSearch::for_one_model(Strength best, double count) const {
  const RidgePath& path = models_[0].path;
  // Σg/(g + λ), over the eigenvalues g of the rows: how many directions they have taught.
  const auto directions = [&](double multiple) {
    return (path.at(multiple / step).log_det - path.at(multiple).log_det) / std::log(step);
  };
  const double learned = directions(best.multiple);
  if (best.noise == 0 || learned < 0.01) return best;
  if (best.multiple == std::exp2(weakest_shared / 2.0)) {
    // With no noise σ falls as the rows grow, and the prior's variance σ²/λ would fall with it.
    const double penalty = path.at(step * best.multiple).squares - path.at(best.multiple).squares;
    best.noise = std::max(best.noise, std::sqrt(std::max(0.0, penalty) / std::log(step) / learned));
  }
  const double least = best.multiple / std::sqrt(count / (rows_for_each_direction * learned));
  while (best.multiple / step >= least && directions(best.multiple / step) <= max_gain * learned) {
    best.multiple /= step;
  }
  return best;
}

// The pooled noise is that of the arms that are played most. If those pay steadily, it would be too
// small for the others. So it is at least the mean over the arms, each with one vote.
Strength StrengthSearch::for_named_arms(Strength best, Span<const Estimator> arms) const {
  double variances = 0;
  double votes = 0;
  for (Index i = 0; best.noise > 0 && i < arms.size; ++i) {
    const Summary& own = arms[i].summary();
    if (own.count() < 1.9) continue;
    const double taken = models_[i].squares - models_[i].path.at(best.multiple).squares;
    const double left = std::max(0.0, own.squares_about(typical_.fit()->level) - taken);
    variances +=
        std::min(left / own.count(), own.squares_about(own.reward().mean) / (own.count() - 1));
    votes += 1;
  }
  if (votes > 0) best.noise = std::max(best.noise, std::sqrt(variances / votes));
  return best;
}

}  // namespace linucb::detail
