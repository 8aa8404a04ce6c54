#include "arms/ids.hpp"

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "linucb/detail/random.hpp"

namespace linucb::detail {

void fail_repeated(const Label& id) {
  fail("ids must be distinct, but ", shown(id), " is repeated");
}

Ids::Ids(std::vector<Label> ids) : ids_(std::move(ids)), slots_(2 * ids_.size() + 1, 0) {
  for (Index row = 0; row < length(ids_); ++row) {
    poll_at_row(row);
    std::uint32_t& slot = slots_[slot_of(ids_[row], hash(ids_[row]))];
    if (slot != 0) repeated_ = row;
    slot = static_cast<std::uint32_t>(row + 1);
  }
}

// The standard hash of an integer may be the integer itself.
std::uint64_t Ids::hash(const Label& id) { return Random::mix(std::hash<Label>()(id)); }

std::size_t Ids::slot_of(const Label& id, std::uint64_t hash) const {
  std::size_t at = home(hash);
  while (slots_[at] != 0 && ids_[slots_[at] - 1] != id) at = at + 1 < slots_.size() ? at + 1 : 0;
  return at;
}

}  // namespace linucb::detail
