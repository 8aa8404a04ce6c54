#pragma once

#include <cstdint>
#include <optional>

#include "linucb/shared_array.hpp"

namespace linucb {

// How the radius follows from the noise level. Each rule's radius is at most that of the next.
enum class Rule : std::uint8_t { mixture, log_det, worst_case };

// Which of several arms with the same score is chosen.
enum class Ties : std::uint8_t { first, random };

// The settings of a policy. With none of `alpha`, `noise`, `ridge` and a prior, the policy tunes
// itself. Set `alpha` for a fixed radius, or `noise` for a radius with a guarantee. `rule`,
// `theta_bound`, `arm_bound` and `delta` apply only with `noise`. A policy throws on a setting that
// does not apply to it.
struct Settings {
  std::optional<double> alpha;        // a fixed radius; 1 if only a ridge or a prior is given
  std::optional<double> noise;        // R, the sub-Gaussian scale of the rewards' noise
  std::optional<double> ridge;        // λ; by default 1, or with `noise` dR²/S²
  std::optional<Rule> rule;           // by default, mixture
  std::optional<double> theta_bound;  // S ≥ ‖θ*‖; by default 1, and more if the data refute that
  std::optional<double> arm_bound;    // X ≥ ‖x‖, for the worst-case rule alone; by default 1
  std::optional<double> delta;        // the chance that the guarantee fails; by default 0.01
  std::optional<Ties> ties;           // by default first, or random if the policy tunes itself
  std::optional<std::uint64_t> seed;  // without one, the random stream is seeded by the system
  std::optional<double> discount{};   // γ, the share of the past that each row keeps; by default 1
  std::optional<double> epsilon{};    // ε, the chance that a choice is uniform; by default 0

  // Calls visit(name, member) for each field. The binding and the saved files follow from this. A
  // new field goes last and ends in `{}`, so that a brace list without it draws no warning.
  template <class Visit>
  static void for_each_field(const Visit& visit) {
    visit("alpha", &Settings::alpha);
    visit("noise", &Settings::noise);
    visit("ridge", &Settings::ridge);
    visit("theta_bound", &Settings::theta_bound);
    visit("arm_bound", &Settings::arm_bound);
    visit("delta", &Settings::delta);
    visit("rule", &Settings::rule);
    visit("ties", &Settings::ties);
    visit("seed", &Settings::seed);
    visit("discount", &Settings::discount);
    visit("epsilon", &Settings::epsilon);
  }
};

// What a policy believes before any data. It stands apart so that Settings can be constexpr.
struct PriorSettings {
  // μ, the estimate θ̂ before any data; by default 0. `theta_bound` then bounds ‖θ* − μ‖.
  std::optional<SharedArray> mean;
  // The d × d precision P, or a vector with its diagonal. It takes the place of ridge·I.
  std::optional<SharedArray> precision{};

  bool operator==(const PriorSettings& other) const {
    return mean == other.mean && precision == other.precision;
  }
  bool operator!=(const PriorSettings& other) const { return !(*this == other); }

  template <class Visit>
  static void for_each_field(const Visit& visit) {
    visit("prior_mean", &PriorSettings::mean);
    visit("prior_precision", &PriorSettings::precision);
  }
};

}  // namespace linucb
