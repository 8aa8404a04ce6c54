#include "policy/lineage.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iterator>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/platform.hpp"
#include "linucb/detail/random.hpp"

namespace linucb::detail {
namespace {

std::uint64_t now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

}  // namespace

Lineage::Lineage(std::uint64_t origin) : earliest_(now()) {
  runs_.push_back({origin, origin, earliest_});
}

std::uint64_t Lineage::new_origin() {
  static std::atomic<std::uint64_t> taken{0};
  return platform::process_key() + taken++;
}

Lineage Lineage::of_member(Index member) const {
  if (empty()) return {};
  Lineage own;
  own.earliest_ = now();
  const std::uint64_t shift = Random::mix(member + 1);
  for (const Run& run : runs_)
    own.runs_.push_back({run.first + shift, run.last + shift, own.earliest_});
  std::sort(own.runs_.begin(), own.runs_.end());
  return own;
}

Lineage Lineage::joined(const Lineage& other) const {
  if (empty() || other.empty()) return empty() ? other : *this;
  std::vector<Run> all;
  std::merge(runs_.begin(), runs_.end(), other.runs_.begin(), other.runs_.end(),
             std::back_inserter(all));

  Lineage both;
  both.earliest_ = std::min(earliest_, other.earliest_);
  both.horizon_ = std::max(horizon_, other.horizon_);
  std::vector<Run>& runs = both.runs_;
  for (const Run& run : all) {
    if (runs.empty() || (run.first > runs.back().last && run.first - runs.back().last > 1)) {
      runs.push_back(run);
    } else if (run.first > runs.back().last) {
      runs.back() = {runs.back().first, run.last, std::max(runs.back().time, run.time)};
    } else {
      fail(
          "other shares rows with this policy, and a merge would count them twice: one is a copy "
          "of the other, or they were merged before. Learn the new rows in a new or reset policy, "
          "and merge that once");
    }
  }
  if (other.earliest_ <= horizon_ || earliest_ <= other.horizon_) {
    fail("other may share rows with this policy: one of them has taken in over ", max_runs,
         " separate shards since the other began to learn, and remembers no earlier ones. Merge "
         "shards into one policy, in about the order in which they began");
  }

  while (length(runs) > max_runs) {
    const auto oldest = std::min_element(
        runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.time < b.time; });
    both.horizon_ = std::max(both.horizon_, oldest->time);
    runs.erase(oldest);
  }
  return both;
}

std::vector<std::uint64_t> Lineage::save() const {
  if (empty()) return {};
  std::vector<std::uint64_t> words{earliest_, horizon_};
  for (const auto& [first, last, time] : runs_) words.insert(words.end(), {first, last, time});
  return words;
}

Lineage Lineage::load(const std::vector<std::uint64_t>& words) {
  Lineage lineage;
  if (words.empty()) return lineage;
  const Index count = length(words) / 3;
  bool is_possible = words.size() % 3 == 2 && count >= 1 && count <= max_runs;
  for (Index i = 2; is_possible && i < length(words); i += 3) {
    is_possible = words[i] <= words[i + 1] && (i == 2 || lineage.runs_.back().last < words[i]);
    lineage.runs_.push_back({words[i], words[i + 1], words[i + 2]});
  }
  if (!is_possible) fail("impossible state: the lineage is not a list of runs in order");
  lineage.earliest_ = words[0];
  lineage.horizon_ = words[1];
  return lineage;
}

}  // namespace linucb::detail
