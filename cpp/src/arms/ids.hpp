#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/memory.hpp"
#include "linucb/labels.hpp"

namespace linucb::detail {

[[noreturn]] void fail_repeated(const Label& id);

// The IDs of a segment's rows, and an open-addressed table from each to the last row that has it.
class Ids {
 public:
  Ids() = default;
  explicit Ids(std::vector<Label> ids);

  static std::uint64_t hash(const Label& id);

  const std::vector<Label>& list() const { return ids_; }
  // An ID that several rows have, or null.
  const Label* repeated() const { return repeated_ ? &ids_[*repeated_] : nullptr; }
  // The last row that has this ID, or −1. `hash` is hash(id).
  Index find(const Label& id, std::uint64_t hash) const {
    return Index{slots_[slot_of(id, hash)]} - 1;
  }
  // In a large table, `find` misses the cache twice: for the slot, and then for the ID that the
  // slot names. These fetch the two ahead of time, and should be called in that order.
  void prefetch_slot(std::uint64_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }
  void prefetch_id(std::uint64_t hash) const {
    if (const std::uint32_t slot = slots_[home(hash)]; slot != 0) {
      __builtin_prefetch(&ids_[slot - 1]);
    }
  }

 private:
  std::size_t home(std::uint64_t hash) const { return ((hash >> 32U) * slots_.size()) >> 32U; }
  // Where the ID is, or would go.
  std::size_t slot_of(const Label& id, std::uint64_t hash) const;

  std::vector<Label> ids_;
  Buffer<std::uint32_t> slots_;  // a row plus one, or 0
  std::optional<Index> repeated_;
};

}  // namespace linucb::detail
