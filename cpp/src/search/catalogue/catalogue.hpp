#pragma once

#include <cstdint>
#include <vector>

#include "model/interleaved.hpp"

namespace linucb::detail {

// Distinct arms within `spread` of `centre`: entries begin, ..., end − 1 of the catalogue's order.
struct Cluster {
  Index begin = 0;
  Index end = 0;
  std::vector<double> centre;  // empty for the arms that belong to no tight cluster
  double spread = 0;
};

// What an ArmSet knows of its rows, whatever the policy.
struct Catalogue {
  explicit Catalogue(const MatrixView& source);

  Buffer<char> storage;
  MatrixView features;
  double max_norm = 0;                   // max ‖x‖
  Buffer<std::uint32_t> order;           // the distinct rows, cluster by cluster
  Buffer<std::uint32_t> next_duplicate;  // the next equal row, or 0; empty if all differ
  std::vector<Cluster> clusters;
  std::vector<double> packing;  // the memory of `packed`
  std::optional<PackedArms> packed;
};

// Fills `clusters` and sorts `order` to match. Any partition is correct; a tight one is fast.
void find_clusters(Catalogue& catalogue);

}  // namespace linucb::detail
