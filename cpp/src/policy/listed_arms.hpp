#pragma once

#include "policy/policy.hpp"

namespace linucb::detail {

// Some of a policy's named arms, as a scorer takes them. It borrows their positions.
class ListedArms {
 public:
  ListedArms(const Policy& policy, Span<const std::uint32_t> positions)
      : slots_(positions.size), subset_{policy.size(), positions, slots_.data()} {
    for (Index i = 0; i < positions.size; ++i) slots_[i] = policy.slot_at(positions[i]);
  }

  const Subset* subset() const { return &subset_; }

 private:
  Scratch<Index> slots_;
  Subset subset_;
};

}  // namespace linucb::detail
