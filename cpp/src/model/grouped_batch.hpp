#pragma once

#include <cstdint>
#include <vector>

#include "base/memory.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// A batch whose values have all been checked, with its rows sorted by the model that learns them.
// It borrows the batch. `name` is what an error calls the batch's features.
class GroupedBatch {
 public:
  // The rows that one model learns, in their order in the batch.
  struct Group {
    Index model;
    Rows rows;
    Totals totals;
  };

  // One model learns all the rows. This allocates nothing.
  GroupedBatch(const Batch& rows, const char* name, Index model);
  // Model models[i] learns row i, and each is one of `count` models.
  GroupedBatch(const Batch& rows, const char* name, Span<const Index> models, Index count);
  GroupedBatch(const GroupedBatch&) = delete;
  GroupedBatch& operator=(const GroupedBatch&) = delete;
  ~GroupedBatch() = default;

  Index size() const { return batch.x.rows; }
  // In the order of their models.
  Span<Group> groups() { return group_of_.empty() ? Span(&only_, 1) : Span<Group>(groups_); }
  Index model_of(Index row) const {
    return group_of_.empty() ? only_.model : groups_[group_of_[row]].model;
  }

  Batch batch;
  VectorView shares{};  // the factors by which a discount has scaled the weights, if it has

 private:
  Group only_;
  std::vector<Group> groups_;
  std::vector<std::uint32_t> sorted_;    // the rows, group by group
  std::vector<std::uint32_t> group_of_;  // each row's group; empty if one model learns all
};

}  // namespace linucb::detail
