#include "model/self_tuning.hpp"

#include <algorithm>
#include <cmath>

namespace linucb::detail {
namespace {

// The typical precisions, for rows of weight 1 and features whose spread is 1/√d.
constexpr double slope_precision = 0.5, intercept_precision = 0.25;

// So that outliers do not set it, a feature's spread is at most this many of its magnitudes, and of
// its deviations.
constexpr double max_magnitudes = 4, max_deviations = 8;
// A noise of more magnitudes of the reward than this comes from outliers, unless they are so many.
constexpr double max_noise = 6, max_outliers = 100;
constexpr double max_lift = 4;   // of a small spread, towards those of the other features
constexpr Index spare_arms = 8;  // beyond the shared features, that show how much arms differ

// The radius for a noise of 1, after this many rows.
double boldness(const Tuning& tuning, double count) {
  if (tuning.samples) return tuning.is_pooled ? 0.5 : 0.8;
  return (tuning.is_pooled ? 0.57 : 0.9) * std::sqrt(std::log(count + 1000));
}

// The last feature that has always been 1, or else the largest that has been constant.
Index intercept_of(const Summary& rows) {
  Index found = Fit::none;
  double best = limit::min_scale;
  for (Index j = 0; j < rows.dim(); ++j) {
    const Summary::Column column = rows.feature(j);
    const double merit =
        std::abs(column.mean - 1) <= limit::least_spread ? HUGE_VAL : std::abs(column.mean);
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
    const Summary::Column column = rows.feature(j);
    const auto [low, high, mean, magnitude, deviation] = column;
    double spread = std::max(high, -low) / 2;
    if (is_centred) {
      spread = column.is_constant() ? 0 : std::min((high - low) / 4, max_deviations * deviation);
    }
    fit.spreads[j] = std::min(spread, max_magnitudes * magnitude);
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

// The size of an ordinary reward. A click less a cost is measured from what no click pays.
double reward_magnitude(Span<const Estimator> models, const Summary& rows) {
  double weights = 0;
  double distances = 0;
  for (const Estimator& model : models) {
    const auto [weight, distance] = model.summary().beside_usual_reward();
    weights += weight;
    distances += distance;
  }
  const bool has_rest = weights > limit::least_spread * rows.weight();
  return std::max(rows.reward().magnitude, has_rest ? distances / weights : 0);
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

// The noise says nothing of the contexts in which an arm has never been played, nor of a rare
// reward that it has never paid. All the trials together take a few times √n rows.
void plan_trials(const Tuning& tuning, Span<const Estimator> arms, const Summary& rows, Fit& fit) {
  const bool has_contexts = *std::max_element(fit.spreads.begin(), fit.spreads.end()) > 0;
  const double share = std::sqrt(rows.count()) / static_cast<double>(arms.size);
  double least = 1;
  fit.trial_rows = has_contexts ? std::min(std::log2(rows.count()), 2 * share) : 0;
  fit.long_trial_rows = 3 * share;
  if (tuning.shared_dim > 0) {  // once enough arms are known, the shared part speaks for the rest
    const auto is_tried = [](const Estimator& arm) { return arm.summary().rows() > 0; };
    least =
        std::count_if(arms.begin(), arms.end(), is_tried) < tuning.shared_dim + spare_arms ? 1 : 0;
    fit.trial_rows = std::floor(fit.trial_rows);
    fit.long_trial_rows = std::floor(fit.long_trial_rows);
  }
  fit.trial_rows = std::max(fit.trial_rows, least);
  fit.long_trial_rows = std::max(fit.long_trial_rows, least);

  // An arm with k rows is about 1/√k wide, so this puts any arm on trial first.
  const double range = (rows.reward().high - rows.reward().low) * std::sqrt(rows.mean_weight());
  const double ranges = std::max(3.0, 2 * std::sqrt(fit.long_trial_rows));
  fit.trial_radius = std::clamp(ranges * range, fit.radius, limit::max_value);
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
  return own.intercept != Fit::none ? in_units_of(rows, true, Fit::none) : typical_fit(rows);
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
              const Strength& strength) {
  schedule(tuning, rows, fit);
  if (rows.weight() == 0) {  // with a radius of 0 all arms tie, so a cold batch is spread over them
    fit.radius = tuning.samples ? 1 : 0;
    return fit;
  }
  double multiple = strength.multiple;
  double noise = strength.noise;
  const bool is_coupled = tuning.shared_dim > 0;
  const double root_weight = std::sqrt(rows.mean_weight());
  if (noise == 0) {
    // The rewards have not varied. All means are then equal, and any radius plays the widest arm.
    noise = (fit.level != 0 ? std::abs(fit.level) : 1) * root_weight;
  }
  // A few huge rewards may make up the noise. Exploring by it would spend most rounds on poor arms.
  // Their number is about n·share².
  const double share = reward_magnitude(models, rows) * root_weight / noise;
  if (share > 0 && share * max_noise < 1 && rows.count() * share * share < max_outliers) {
    noise *= 4 * share * share;
    multiple = std::min(multiple, 1.0);
  }

  for (Index j = 0; j < fit.dim(); ++j) {
    double& precision = fit.precisions[j];
    if (j != fit.intercept || is_coupled) precision *= multiple;
    if (j == fit.intercept && tuning.is_pooled && !is_coupled) {
      loosen(precision, noise, deviation_between(models, fit.level));
    } else if (j != fit.intercept && !tuning.is_pooled && fit.spreads[j] == 0) {
      // The intercept may be just a flag of the arms played so far, and this one that of the rest.
      loosen(precision, noise, std::abs(fit.level) / fit.unit);
    }
  }
  keep_within_limits(fit, rows);

  fit.radius = std::min(boldness(tuning, rows.count()) * noise, limit::max_value);
  if (tuning.is_pooled) plan_trials(tuning, models, rows, fit);
  return fit;
}

}  // namespace linucb::detail
