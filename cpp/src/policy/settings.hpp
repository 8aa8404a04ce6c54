#pragma once

#include <cstdint>

#include "linucb/settings.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// How a policy explores.
enum class Method : std::uint8_t { ucb, thompson };

// Checks the settings but for the prior's arrays, and fills in the defaults of those that apply.
// Elsewhere, "resolved" settings are the result.
AllSettings resolve(Method method, Index dim, bool coupled, AllSettings settings);

// Resolved settings, after those that can be assigned have taken the values given in `changes`.
AllSettings assigned(AllSettings settings, const Settings& changes);

}  // namespace linucb::detail
