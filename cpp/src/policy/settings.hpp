#pragma once

#include <cstdint>

#include "linucb/settings.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// How a policy explores.
enum class Method : std::uint8_t { ucb, thompson };

// Checks the settings but for the prior's arrays, and fills in the defaults of those that apply.
// Elsewhere, "resolved" settings are the result. A discount of 1 and an ε of 0 are left empty.
AllSettings resolve(Method method, Index dim, bool coupled, AllSettings settings);

// Resolved settings, after those that can be assigned have taken the values given in `changes`.
AllSettings assigned(AllSettings settings, const Settings& changes);
// The changes that bring those back to what they are in these resolved settings.
Settings assignable(const Settings& settings);

}  // namespace linucb::detail
