#pragma once

#include <cstdint>
#include <optional>

#include "linucb/shared_array.hpp"

namespace linucb {

// How the radius follows from the noise level. Each rule is at most the next.
enum class Rule : std::uint8_t { mixture, log_det, worst_case };

// Which of several arms with the same score is chosen.
enum class Ties : std::uint8_t { first, random };

// The keywords of a policy, each with its default after the colon. With none of `alpha`, `noise`,
// `ridge` and a prior, the policy tunes itself. Set `alpha` for a fixed radius or `noise` for one
// with a guarantee. Mixing the settings of the two is an error. A new field ends in `{}`, so that a
// brace list without it draws no warning.
struct Settings {
  std::optional<double> alpha;        // the fixed radius: 1, given only a ridge or a prior
  std::optional<double> noise;        // R
  std::optional<double> ridge;        // λ: 1 with `alpha`, dR²/S² with `noise`
  std::optional<Rule> rule;           // with `noise`: mixture
  std::optional<double> theta_bound;  // S ≥ ‖θ*‖: 1, and more if the data refute that
  std::optional<double> arm_bound;    // X ≥ ‖x‖, for the worst-case rule: 1
  std::optional<double> delta;        // the probability of failure: 0.01
  std::optional<Ties> ties;           // first, or random if the policy tunes itself
  std::optional<std::uint64_t> seed;  // of the random stream: from the system
  std::optional<double> discount{};   // γ, the share of the past that a row leaves: 1
  std::optional<double> epsilon{};    // ε, the chance that a choice is uniform: 0

  // Calls visit(name, member) for each field. The binding and the saved files follow from it.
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
  std::optional<SharedArray> mean;         // μ, the first θ̂: 0. `theta_bound` then bounds ‖θ* − μ‖.
  std::optional<SharedArray> precision{};  // P, or its diagonal, in place of `ridge`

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
