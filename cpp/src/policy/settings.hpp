#pragma once

#include <cstdint>
#include <optional>

#include "linucb/settings.hpp"
#include "model/tuning.hpp"

namespace linucb::detail {

// How a policy explores.
enum class Method : std::uint8_t { ucb, thompson };

constexpr Index blank_member = -1;

// What a policy's models are for. With none of the options, it has one model, and its arms are
// feature vectors.
struct Shape {
  Index dim;
  std::optional<Index> members{};     // a vector of this many independent such policies
  std::optional<Index> arms{};        // a model for each of this many named arms
  std::optional<Index> shared_dim{};  // the hybrid model: the named arms also share a part
  // An open vector gains members as they learn, and may lose them. The position `blank_member`
  // stands for anyone who has not joined. Its model is the first in the bank, and never learns.
  bool is_open = false;

  Index models() const { return arms.value_or(members.value_or(1)); }  // not counting a blank one
  Index blanks() const { return is_open ? 1 : 0; }
};

// Checks the settings, and fills in the defaults of those that apply. Elsewhere, "resolved"
// settings are the result. A discount of 1 and an ε of 0 are left empty, and so is whatever the
// policy tunes. Prior checks the prior's arrays.
Settings resolve(Method method, const Shape& shape, Settings settings, const PriorSettings& prior);
// As `resolve`, for saved settings. Among those, an `alpha` with no ridge or prior was assigned to
// a self-tuned policy, which stays self-tuned.
Settings resolve_again(Method method, const Shape& shape, Settings settings,
                       const PriorSettings& prior);
// Returns ε, or throws unless it lies in [0, 1].
double checked_epsilon(double epsilon);
// What a policy with these resolved settings tunes.
Tuning tuning_of(Method method, const Shape& shape, const Settings& settings,
                 const PriorSettings& prior);
// The ridge before any data, for a policy that is not self-tuned and has no prior precision.
double first_ridge(Index dim, const Settings& settings);

}  // namespace linucb::detail
