#include "model/self_tuning.hpp"

#include <algorithm>
#include <cmath>

#include "model/ridge_path.hpp"

namespace linucb::detail {
namespace {

// In rows of the mean weight. A slope's is for a feature whose spread is 1/√d.
constexpr double slope_precision = 0.5, intercept_precision = 0.25;
constexpr double log_multiple_deviation = 2;  // of the normal prior on the log of the multiple
// The multiples are powers of √2 within these. One model for all arms must go lower: with little
// noise, only a weak prior gets it to try the directions in which it has never played.
constexpr int weakest_shared = -38, weakest_named = -10, strongest = 22;

constexpr double max_spread = 4;    // in magnitudes of the feature, so that outliers do not set it
constexpr double max_noise = 2;     // in magnitudes of the reward, likewise
constexpr double max_lift = 4;      // of a small spread, towards those of the other features
constexpr double trial_ranges = 3;  // the radius of an arm on trial, in ranges of the reward

// The radius for a noise of 1, after this many rows.
double boldness(const Tuning& tuning, double count) {
  if (tuning.samples) return tuning.is_pooled ? 0.5 : 0.8;
  return (tuning.is_pooled ? 0.57 : 0.95) * std::sqrt(std::log(count + 1000));
}

// The last feature that has always been 1, or else the largest that has been constant.
Index intercept_of(const Summary& rows) {
  Index found = Fit::none;
  double best = limit::min_scale;
  for (Index j = 0; j < rows.dim(); ++j) {
    const Summary::Column column = rows.feature(j);
    const double merit = column.low == 1 ? HUGE_VAL : std::abs(column.low);
    if (!column.is_constant() || merit < best) continue;
    found = j;
    best = merit;
  }
  return found;
}

// Few distinct rows make some spreads small by chance, which would leave those slopes too free. So
// each is raised towards their geometric mean.
void lift_small(std::vector<double>& spreads) {
  double logs = 0;
  double count = 0;
  for (const double spread : spreads) {
    logs += spread > 0 ? std::log(spread) : 0;
    count += spread > 0 ? 1 : 0;
  }
  const double usual = std::exp(logs / std::max(count, 1.0));
  for (double& spread : spreads) spread = std::clamp(usual, spread, max_lift * spread);
}

// No slope is so free that the rounding of x − centre would matter.
void keep_within_limits(Fit& fit, const Summary& rows) {
  for (Index j = 0; j < fit.dim(); ++j) {
    const double rounding = j == fit.intercept ? 0 : limit::least_spread * fit.centre[j];
    const double least = std::max(limit::min_ridge, rows.mean_weight() * rounding * rounding);
    fit.precisions[j] = std::min(std::max(fit.precisions[j], least), limit::max_value);
  }
}

Fit in_units_of(const Summary& rows, bool is_centred, Index intercept) {
  const Index d = rows.dim();
  Fit fit{std::vector<double>(d), std::vector<double>(d), std::vector<double>(d), intercept};
  double unit = HUGE_VAL;
  for (Index j = 0; j < d; ++j) {
    const auto [low, high, mean, magnitude] = rows.feature(j);
    const double spread = is_centred ? (high - low) / 4 : std::max(high, -low) / 2;
    fit.spreads[j] = std::min(spread, max_spread * magnitude);
    fit.centre[j] = is_centred ? mean : 0;
    const double size = fit.spreads[j] > 0 ? fit.spreads[j] : std::abs(fit.centre[j]);
    if (size > 0) unit = std::min(unit, size);
  }
  if (!is_centred) lift_small(fit.spreads);
  if (unit < HUGE_VAL) fit.unit = unit;

  for (Index j = 0; j < d; ++j) {
    const double spread = fit.spreads[j] > 0 ? fit.spreads[j] : fit.unit;
    const double slope = slope_precision * static_cast<double>(d) * spread * spread;
    fit.precisions[j] = rows.mean_weight() * (j == intercept ? intercept_precision : slope);
  }
  if (intercept != Fit::none) fit.level = rows.reward().mean;
  keep_within_limits(fit, rows);
  return fit;
}

// Lowers a precision so that the coefficient has a deviation of at least `deviation`.
void loosen(double& precision, double noise, double deviation) {
  const double ratio = noise / deviation;
  precision = std::clamp(ratio * ratio, limit::least_loosened * precision, precision);
}

// How far the arms' mean rewards lie from the level.
double deviation_between(Span<const Estimator> arms, double level) {
  double squares = 0;
  double count = 0;
  for (const Estimator& arm : arms) {
    if (arm.summary().weight() == 0) continue;
    squares += std::pow(arm.summary().reward().mean - level, 2);
    count += 1;
  }
  return std::sqrt(squares / count);
}

// The noise says nothing of the contexts in which an arm has never been played. So each arm is
// played log₂n times, as long as all those trials take no more than 2√n rows.
double trial_rows(const Tuning& tuning, const Fit& fit, double count, Index arms) {
  const bool has_contexts = *std::max_element(fit.spreads.begin(), fit.spreads.end()) > 0;
  const double rows = std::min(std::log2(count), 2 * std::sqrt(count) / static_cast<double>(arms));
  if (tuning.is_coupled) return std::floor(std::max(0.0, rows));  // the shared part speaks for it
  return has_contexts ? std::max(1.0, rows) : 1;
}

// Without a discount, refits fall on powers of two, and so at the same counts for any history.
void schedule(const Tuning& tuning, const Summary& rows, Fit& fit) {
  const double count = std::round(rows.count());
  double wait = 1;
  if (count > 0) wait = tuning.has_discount ? count : std::ldexp(2, std::ilogb(count)) - count;
  fit.due = rows.rows() + wait;
  const Summary::Column reward = rows.reward();
  fit.least_reward = reward.low - (reward.high - reward.low);
  fit.most_reward = reward.high + (reward.high - reward.low);
}

}  // namespace

Fit typical_fit(const Summary& rows) {
  const Index intercept = intercept_of(rows);
  return in_units_of(rows, intercept != Fit::none, intercept);
}

Fit typical_shared_fit(const Summary& rows, const Fit& own) {
  return in_units_of(rows, own.intercept != Fit::none, Fit::none);
}

struct StrengthSearch::Model {
  double squares = 0;  // of its errors
  RidgePath path;
};

StrengthSearch::StrengthSearch(const Prior& typical, Index models, bool spares_intercept)
    : typical_(typical), spares_intercept_(spares_intercept), models_(models) {}
StrengthSearch::~StrengthSearch() = default;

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
  for (int k = is_named ? weakest_named : weakest_shared; total > 0 && k <= strongest; ++k) {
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
    if (cost < least) best = {multiple, squares};
    least = std::min(least, cost);
  }
  return best;
}

bool has_varied(const Summary& rows, const Fit& fit) {
  return rows.squares_about(fit.level) >
         rows.weight() * std::pow(limit::least_spread * fit.level, 2);
}

double freedom_of(const Summary& rows, const Fit& fit) {
  return fit.intercept == Fit::none ? rows.count() : std::max(rows.count() - 1, rows.count() / 2);
}

Fit strengthened(Fit fit, double multiple, const Summary& rows) {
  for (double& precision : fit.precisions) precision *= multiple;
  keep_within_limits(fit, rows);
  return fit;
}

Fit completed(const Tuning& tuning, Fit fit, Span<const Estimator> models, const Summary& rows,
              double multiple, double noise) {
  schedule(tuning, rows, fit);
  if (rows.weight() == 0) {  // with a radius of 0 all arms tie, so a cold batch is spread over them
    fit.radius = tuning.samples ? 1 : 0;
    return fit;
  }
  const Summary::Column reward = rows.reward();
  const double root_weight = std::sqrt(rows.mean_weight());
  if (noise == 0) {
    // The rewards have not varied. All means are then equal, and any radius plays the widest arm.
    noise = (fit.level != 0 ? std::abs(fit.level) : 1) * root_weight;
  }
  const double usual = max_noise * reward.magnitude * root_weight;
  if (usual > 0 && noise > usual) {
    // A few huge rewards make up the noise. Exploring by it would spend most rounds on poor arms.
    noise = usual * (usual / noise);
    multiple = std::min(multiple, 1.0);
  }

  for (Index j = 0; j < fit.dim(); ++j) {
    double& precision = fit.precisions[j];
    if (j != fit.intercept || tuning.is_coupled) precision *= multiple;
    if (j == fit.intercept && tuning.is_pooled && !tuning.is_coupled) {
      loosen(precision, noise, deviation_between(models, fit.level));
    } else if (j != fit.intercept && !tuning.is_pooled && fit.spreads[j] == 0) {
      // The intercept may be just a flag of the arms played so far, and this one that of the rest.
      loosen(precision, noise, std::abs(fit.level) / fit.unit);
    }
  }
  keep_within_limits(fit, rows);

  fit.radius = std::min(boldness(tuning, rows.count()) * noise, limit::max_value);
  if (tuning.is_pooled) {
    const double range = (reward.high - reward.low) * root_weight;
    fit.trial_radius = std::clamp(trial_ranges * range, fit.radius, limit::max_value);
    fit.trial_rows = trial_rows(tuning, fit, rows.count(), models.size);
  }
  return fit;
}

}  // namespace linucb::detail
