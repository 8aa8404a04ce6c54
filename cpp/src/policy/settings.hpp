#pragma once

#include <cstdint>
#include <optional>

#include "linucb/settings.hpp"
#include "model/tuning.hpp"

namespace linucb::detail {

// How a policy explores.
enum class Method : std::uint8_t { ucb, thompson };

constexpr Index blank_member = -1;

// What a policy's models are for. With none of the options it has one model, and its arms are
// feature vectors.
struct Shape {
  Index dim;
  std::optional<Index> members{};     // this many independent such policies
  std::optional<Index> arms{};        // a model for each of this many named arms
  std::optional<Index> shared_dim{};  // and a part that those arms share
  // Whether members come as they learn, and may go. The position `blank_member` then stands for all
  // who have not come. Its model is the first in the bank, and never learns.
  bool is_open = false;

  Index models() const { return arms.value_or(members.value_or(1)); }  // that have positions
  Index blanks() const { return is_open ? 1 : 0; }
};

// Checks the settings, and fills in the defaults of those that apply. Elsewhere, "resolved"
// settings are the result. A discount of 1 and an ε of 0 are left empty, and so is whatever the
// policy tunes. Prior checks the prior's arrays.
Settings resolve(Method method, const Shape& shape, Settings settings, const PriorSettings& prior);
// The same, for settings that were resolved before they were changed or saved. An `alpha` without a
// ridge or a precision was then assigned to a self-tuned policy, which stays one.
Settings resolve_again(Method method, const Shape& shape, Settings settings,
                       const PriorSettings& prior);
// Returns ε, or throws if it is no chance.
double checked_epsilon(double epsilon);
// What a policy with these resolved settings tunes.
Tuning tuning_of(Method method, const Shape& shape, const Settings& settings,
                 const PriorSettings& prior);
// Its ridge before any data, if it is not self-tuned and has no precision.
double first_ridge(Index dim, const Settings& settings);

// These two return settings that must be resolved again.

// `settings`, with those that are set in `changes`.
Settings with_changes(Settings settings, const Settings& changes);
// `settings`, with the values that `source` has for all those that can be assigned.
Settings with_assignable(Settings settings, const Settings& source);

}  // namespace linucb::detail
