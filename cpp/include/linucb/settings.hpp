#pragma once

#include <cstdint>
#include <optional>

#include "linucb/shared_array.hpp"

namespace linucb {

// How the radius follows from the noise level. Each rule is at most the next.
enum class Rule : std::uint8_t { mixture, log_det, worst_case };

// Which of several arms with the same score is chosen.
enum class Ties : std::uint8_t { first, random };

// The keywords of a policy. Set `alpha` for a fixed radius or `noise` for one with a guarantee.
// Mixing the settings of the two is an error.
struct Settings {
  std::optional<double> alpha;        // 1, unless `noise` is set
  std::optional<double> noise;        // R
  std::optional<double> ridge;        // λ: 1 with `alpha`, dR²/S² with `noise`
  std::optional<Rule> rule;           // mixture
  std::optional<double> theta_bound;  // S ≥ ‖θ*‖: 1
  std::optional<double> arm_bound;    // X ≥ ‖x‖, for the worst-case rule: 1
  std::optional<double> delta;        // the probability of failure: 0.01
  Ties ties = Ties::first;
  std::optional<std::uint64_t> seed;  // from the system

  std::optional<SharedArray> prior_mean{};       // μ, the first θ̂: 0. S then bounds ‖θ* − μ‖.
  std::optional<SharedArray> prior_precision{};  // P, or its diagonal, in place of `ridge`
  std::optional<double> discount{};              // γ, the share of the past that a row leaves: 1
};

namespace detail {

// Calls visit(name, member) for each setting.
template <class Visit>
void for_each_setting(const Visit& visit) {
  visit("alpha", &Settings::alpha);
  visit("noise", &Settings::noise);
  visit("ridge", &Settings::ridge);
  visit("theta_bound", &Settings::theta_bound);
  visit("arm_bound", &Settings::arm_bound);
  visit("delta", &Settings::delta);
  visit("rule", &Settings::rule);
  visit("ties", &Settings::ties);
  visit("seed", &Settings::seed);
  visit("prior_mean", &Settings::prior_mean);
  visit("prior_precision", &Settings::prior_precision);
  visit("discount", &Settings::discount);
}

}  // namespace detail
}  // namespace linucb
