// The prior that a self-tuned model starts its fit from: steps 1 to 3 in docs/tuning.md.
#include <algorithm>
#include <cmath>

#include "model/tuning/self_tuning.hpp"

namespace linucb::detail {
namespace {

// The typical precisions, for rows of weight 1 and features whose spread is 1/√d.
constexpr double slope_precision = 0.5, intercept_precision = 0.25;

// A feature's spread is at most these multiples of the magnitude and the deviation of its
// Summary::Column, so that outliers do not set it.
constexpr double max_magnitudes = 4, max_deviations = 8;
constexpr double max_lift = 4;  // the factor by which a small spread may be raised towards the rest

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

// The typical prior for these rows. A centred one may lack an intercept: see typical_shared_fit.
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

}  // namespace

Fit typical_fit(const Summary& rows) {
  const Index intercept = intercept_of(rows);
  return in_units_of(rows, intercept != Fit::none, intercept);
}

Fit typical_shared_fit(const Summary& rows, const Fit& own) {
  return own.intercept != Fit::none ? in_units_of(rows, true, Fit::none) : typical_fit(rows);
}

void keep_within_limits(Fit& fit, const Summary& rows) {
  for (Index j = 0; j < fit.dim(); ++j) {
    const double rounding = j == fit.intercept ? 0 : limit::least_spread * fit.centre[j];
    const double least = std::max(limit::min_ridge, rows.mean_weight() * rounding * rounding);
    fit.precisions[j] = std::min(std::max(fit.precisions[j], least), limit::max_value);
  }
}

}  // namespace linucb::detail
