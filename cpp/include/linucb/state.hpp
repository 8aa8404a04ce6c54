#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/labels.hpp"
#include "linucb/settings.hpp"

namespace linucb {

// All that a policy has learned, bit for bit. In each array its models follow one another.
struct State {
  std::vector<double> factors;         // the lower triangle of W = L⁻¹, row by row
  std::vector<double> thetas;          // θ̂
  std::vector<double> totals;          // rows, Σc, Σc‖x‖², Σcy², max ‖x‖²
  std::vector<double> couplings;       // the hybrid model's Bᵀ
  std::vector<std::uint64_t> streams;  // with a seed, each random stream's key and position
  Index discount_phase = 0;  // the rows of all arms since a per-arm policy last forgot by itself
  // A young member of a vector has its rows, each as (x, y, c), in place of a factor and a θ̂.
  std::vector<double> histories{};
  std::vector<Index> history_lengths{};  // each model's rows there, or −1; empty if none is young
  std::vector<std::uint64_t> lineage{};  // where the rows came from, which `merge` checks
  std::vector<double> tuning{};  // what the policy has fitted, or how far theta_bound has risen

  // What `reset` returns to.
  Settings initial_settings{};  // only `alpha` and `epsilon` are read
  std::vector<Label> initial_arms{};
  std::optional<Index> initial_members{};  // a vector's first size; by default its present one

  // `restore` throws unless these are the policy's own.
  double ridge = 0;
  PriorSettings prior{};
  std::vector<Label> arms{};

  // Calls visit(name, member) for each field that a file holds beside the sizes and the settings.
  template <class Visit>
  static void for_each_field(const Visit& visit) {
    visit("factors", &State::factors);
    visit("thetas", &State::thetas);
    visit("totals", &State::totals);
    visit("couplings", &State::couplings);
    visit("histories", &State::histories);
    visit("history_lengths", &State::history_lengths);
    visit("streams", &State::streams);
    visit("discount_phase", &State::discount_phase);
    visit("lineage", &State::lineage);
    visit("tuning", &State::tuning);
    visit("initial_settings", &State::initial_settings);
    visit("initial_arms", &State::initial_arms);
    visit("initial_members", &State::initial_members);
  }
};

}  // namespace linucb
