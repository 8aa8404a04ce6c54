#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/labels.hpp"
#include "linucb/settings.hpp"

namespace linucb {

// All that a policy has learned, verbatim. Its models follow one another in each array.
struct State {
  std::vector<double> factors;         // the lower triangle of W, row by row
  std::vector<double> thetas;          // θ̂
  std::vector<double> totals;          // rows, Σc, Σc‖x‖², Σcy², max ‖x‖²
  std::vector<double> couplings;       // the hybrid model's Bᵀ
  std::vector<std::uint64_t> streams;  // a random stream's key and position

  // What `reset` returns to.
  std::optional<double> first_alpha;
  std::vector<Label> first_arms;

  // Whose state it is. `restore` checks the arms if they are set, and the whole prior if `ridge`
  // is.
  std::optional<double> ridge{};
  std::optional<std::vector<Label>> arms{};
  PriorSettings prior{};

  Index discount_phase = 0;  // the rows of all arms since a per-arm policy last forgot by itself
  std::optional<Index> first_n{};  // the size that `reset` returns to, if a vector has grown
  double first_epsilon = 0;        // the ε that `reset` returns to
};

namespace detail {

// Calls visit(name, member) for each field, with its name in files.
template <class Visit>
void for_each_saved_field(const Visit& visit) {
  visit("factors", &State::factors);
  visit("thetas", &State::thetas);
  visit("totals", &State::totals);
  visit("couplings", &State::couplings);
  visit("streams", &State::streams);
  visit("first_alpha", &State::first_alpha);
  visit("first_arms", &State::first_arms);
  visit("discount_phase", &State::discount_phase);
  visit("first_n", &State::first_n);
  visit("first_epsilon", &State::first_epsilon);
}

}  // namespace detail
}  // namespace linucb
