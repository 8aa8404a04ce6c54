// The best arms of a segment under a draw θ̃, without a pass over them all. For any θ₀,
//
//   ⟨x, θ̃⟩ ≤ ⟨x, θ₀⟩ + ‖x‖·‖θ̃ − θ₀‖.
//
// So once the draws stay near an earlier estimate θ₀, only the rows that led under it can win.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arms/segment.hpp"
#include "search/budget.hpp"
#include "search/scan.hpp"

namespace linucb::detail {

// The rows of a segment with the highest means under θ₀, best first. The bound holds for any θ₀, so
// nothing that a model learns or forgets can make the leaders wrong.
class Leaders {
 public:
  // `theta` is θ₀. It throws std::bad_alloc if the budget has no room.
  Leaders(const Segment& segment, Span<const double> theta);

  // Roughly the bytes that a segment's leaders take, and the cycles to make them.
  static double bytes(const Segment& segment);
  static double cost(const Segment& segment);
  // Whether the objective's draw is so near its estimator's θ̂ that leaders under θ̂ could serve it.
  static bool suit(const Objective& objective, const Segment& segment);
  // Whether this is their θ₀.
  bool are_of(Span<const double> theta) const;

  // Offers every arm that could enter the ranking, and returns the cycles spent. If a row that is
  // not a leader might enter, it offers no arm, and returns nothing.
  std::optional<double> rank(const Objective& objective, Ranking& ranking) const;

 private:
  const Segment& segment_;
  std::vector<double> theta_;
  // The leaders' row numbers, and their features in blocks that are laid out as PackedArms are.
  std::vector<std::uint32_t> rows_;
  Buffer<double> packed_;
  std::vector<double> tops_;  // the highest mean of each block, and then of all the other rows
  std::optional<Reservation> reservation_;
};

}  // namespace linucb::detail
