#pragma once

#include <cstdint>
#include <vector>

#include "linucb/view.hpp"

namespace linucb::detail {

// Where a policy's rows came from, so that `merge` can refuse to count any twice.
//
// A blank policy that learns takes a new origin, a number that no other has. A copy keeps the
// origins, and a merge unites them. So two policies share a row just if they share an origin.
//
// A process takes consecutive numbers from a random start, and they are held as runs. Past
// `max_runs` the oldest runs are dropped, and a policy that is as old as those cannot be merged.
class Lineage {
 public:
  static constexpr Index max_runs = 4096;

  // The lineage of a policy that has learned nothing.
  Lineage() = default;
  // One origin, which begins now.
  explicit Lineage(std::uint64_t origin);
  static std::uint64_t new_origin();

  bool empty() const { return runs_.empty(); }
  // The lineage of one member of a vector. Members share no rows, so each shifts the vector's
  // origins by its own amount.
  Lineage of_member(Index member) const;
  // The union of two lineages. Throws unless they are known to share no origin.
  Lineage joined(const Lineage& other) const;

  // The saved words are `earliest_`, `horizon_`, and each run's fields; for a blank policy, none.
  std::vector<std::uint64_t> save() const;
  static Lineage load(const std::vector<std::uint64_t>& words);

 private:
  using Time = std::uint64_t;  // nanoseconds since 1970

  // The origins from `first` to `last`, of which the latest began at `time`.
  struct Run {
    std::uint64_t first, last;
    Time time;

    bool operator<(const Run& other) const { return first < other.first; }
  };

  std::vector<Run> runs_;  // in order of their origins
  Time earliest_ = 0;      // when the first origin began
  Time horizon_ = 0;       // every origin that was dropped had begun by then
};

}  // namespace linucb::detail
