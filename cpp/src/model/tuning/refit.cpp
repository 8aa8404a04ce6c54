// How a self-tuned policy sets the strength of its prior, and its radius: steps 4 to 6 in
// docs/tuning.md, and the table that follows them.
#include <algorithm>
#include <cmath>

#include "base/threads.hpp"
#include "model/panels.hpp"
#include "model/pseudo_rows.hpp"
#include "model/tuning/self_tuning.hpp"
#include "model/tuning/strength.hpp"

namespace linucb::detail {
namespace {

// A noise above `max_noise` times an ordinary reward comes from a few huge rewards. They count as
// outliers while there are fewer than `max_outliers`.
constexpr double max_noise = 6, max_outliers = 100;
// A hybrid model knows how much arms differ once it has tried this many more than `shared_dim`.
constexpr Index spare_arms = 8;

// The radius for a noise of 1, after this many rows.
double radius_per_noise(const Tuning& tuning, double count) {
  if (tuning.samples) return tuning.is_pooled ? 0.5 : 0.8;
  return (tuning.is_pooled ? 0.57 : 0.9) * std::sqrt(std::log(count + 1000));
}

// Lowers a precision so that the coefficient has a deviation of at least `deviation`.
void loosen(double& precision, double noise, double deviation) {
  const double ratio = noise / deviation;
  precision = std::clamp(ratio * ratio, limit::least_loosened * precision, precision);
}

// The size of an ordinary reward. Where most rows pay one amount, as with a click less a cost, it
// is at least the mean distance of the other rewards from that amount.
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

// Sets how long a named arm is on trial, and its radius meanwhile. An arm needs a trial since the
// noise says nothing of the contexts in which it has never been played, nor of a rare reward that
// it has never paid. All the trials together take a few times √n rows.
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

// Sets when the next refit is due. Without a discount, refits fall on powers of two, and so at the
// same counts for any history.
void schedule(const Tuning& tuning, const Summary& rows, Fit& fit) {
  const double count = std::round(rows.count());
  double wait = 1;
  if (count > 0) wait = tuning.has_discount ? count : std::ldexp(2, std::ilogb(count)) - count;
  fit.due = rows.rows() + wait;
  const Summary::Column reward = rows.reward();
  fit.least_reward = reward.low - (reward.high - reward.low);
  fit.most_reward = reward.high + (reward.high - reward.low);
}

// Whether the rewards differ from the fit's level by more than rounding.
bool has_varied(const Summary& rows, const Fit& fit) {
  return rows.squares_about(fit.level) >
         rows.weight() * std::pow(limit::least_spread * fit.level, 2);
}

// The degrees of freedom that these rows leave for the noise.
double freedom_of(const Summary& rows, const Fit& fit) {
  return fit.intercept == Fit::none ? rows.count() : std::max(rows.count() - 1, rows.count() / 2);
}

// A typical fit at this multiple of its precision, the intercept's included.
Fit strengthened(Fit fit, double multiple, const Summary& rows) {
  for (double& precision : fit.precisions) precision *= multiple;
  keep_within_limits(fit, rows);
  return fit;
}

// A typical fit at this strength, with its radius and its next refit. The models' summaries add up
// to `rows`.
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
      // The intercept may be just a flag of the arms played so far, and feature j that of the rest.
      loosen(precision, noise, std::abs(fit.level) / fit.unit);
    }
  }
  keep_within_limits(fit, rows);

  fit.radius = std::min(radius_per_noise(tuning, rows.count()) * noise, limit::max_value);
  if (tuning.is_pooled) plan_trials(tuning, models, rows, fit);
  return fit;
}

}  // namespace

SharedPrior Tuning::cold_prior(Index dim) const {
  const Summary none(dim);
  return prior_of(completed(*this, typical_fit(none), {}, none, {}));
}

SharedPrior refit(const Tuning& tuning, Span<Estimator> models, const Summary& rows) {
  const Prior typical(typical_fit(rows));
  const double cost = refit_cost(rows.dim());
  std::vector<PseudoRows> data(models.size);
  StrengthSearch search(typical, models.size, true);
  parallel_for(models.size, cost, [&](Index i) {
    data[i] = data_rows(models[i]);
    search.take(i, data[i].x, data[i].errors(typical));
  });
  const Fit& fit = *typical.fit();
  const double total = has_varied(rows, fit) ? rows.squares_about(fit.level) : 0;
  const Strength best = search.best(total, freedom_of(rows, fit), tuning.is_pooled);
  const Strength safe = tuning.is_pooled ? search.for_named_arms(best, models)
                                         : search.for_one_model(best, rows.count());

  SharedPrior prior = prior_of(completed(tuning, fit, models, rows, safe));
  parallel_for(models.size, cost, [&](Index i) { models[i].rebuild(prior, data[i].batch()); });
  return prior;
}

// The shared part's prior is fitted first, beside arms with a typical one. Then the arms' prior is
// fitted to what the shared part leaves.
SharedPrior refit(const Tuning& tuning, Span<Estimator> arms, const Summary& rows,
                  Coupling& coupling) {
  Estimator& shared = coupling.shared;
  const SharedPrior typical = prior_of(typical_fit(rows));
  const Fit& fit = *typical->fit();
  const SharedPrior shared_typical = prior_of(typical_shared_fit(shared.summary(), fit));
  const Fit& with_level = typical->is_centred() ? fit : *shared_typical->fit();
  const double freedom = freedom_of(shared.summary(), with_level);
  const CoupledRows data = data_rows(coupling, arms);
  coupling.rebuild(arms, data, typical, shared_typical);

  const PseudoRows common = data_rows(shared);
  StrengthSearch first(*shared_typical, 1, false);
  first.take(0, common.x, common.errors(*shared_typical));
  const Strength of_shared =
      first.best(has_varied(rows, with_level) ? coupling.unexplained : 0, freedom, true);
  const SharedPrior shared_prior =
      prior_of(strengthened(*shared_typical->fit(), of_shared.multiple, shared.summary()));
  shared.rebuild(shared_prior, common.batch());

  const auto theta = as_vector(shared.theta());
  const Eigen::VectorXd at_centre =
      Eigen::MatrixXd::Map(coupling.blank_regression.data(), coupling.dim, shared.dim()) * theta;
  StrengthSearch second(*typical, arms.size, false);
  parallel_for(arms.size, refit_cost(coupling.dim), [&](Index i) {
    const PseudoRows& own = data.arms[i];
    const Eigen::VectorXd explained =
        own.shared.transpose() * theta - own.x.transpose() * at_centre;
    second.take(i, own.x, own.errors(*typical) - explained);
  });
  const Strength best = second.best(
      of_shared.squares > 0 ? of_shared.squares + second.explained(1) : 0, freedom, true);

  SharedPrior prior = prior_of(completed(tuning, fit, arms, rows, best));
  coupling.rebuild(arms, data, prior, shared_prior);
  return prior;
}

}  // namespace linucb::detail
