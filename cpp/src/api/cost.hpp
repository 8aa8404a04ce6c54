// Which calls are so brief that a caller should not give up its own lock, such as Python's GIL, for
// them. The arguments need not have been checked.
#pragma once

#include <cstdint>

#include "api/labelled_request.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {

// How the work of a call other than the three entries grows with the policy.
enum class Effort : std::uint8_t {
  brief,      // at most a few values for each model, or O(d²) for one
  quadratic,  // O(d²) for each model
  cubic,      // O(d³) for each model
  unbounded,  // it follows the call's arguments
};

bool is_brief(const Policy& policy, Effort effort);
bool is_brief(const Policy& policy, const LabelledRequest& labelled);
bool is_brief(const Policy& policy, const Observations& rows);

}  // namespace linucb::detail
