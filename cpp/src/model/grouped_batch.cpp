#include "model/grouped_batch.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/interrupt.hpp"

namespace linucb::detail {

GroupedBatch::GroupedBatch(const Batch& rows, const char* name, Index model)
    : batch(rows), only_{model, {batch.x, 0, size()}, batch_totals(rows, name)} {}

// A counting sort, with a bin for each model that a short batch names, and else for every model.
GroupedBatch::GroupedBatch(const Batch& rows, const char* name, Span<const Index> models,
                           Index count)
    : batch(rows), only_{0, {batch.x, 0, 0}, {}} {
  require_between<Index>("the number of rows", size(), 1,
                         std::numeric_limits<std::uint32_t>::max());
  const bool is_short = 8 * size() < count;
  std::vector<Index> bins(is_short ? size() : count);
  if (is_short) {
    std::partial_sort_copy(models.begin(), models.end(), bins.begin(), bins.end());
  } else {
    std::iota(bins.begin(), bins.end(), 0);
  }
  const auto bin_of = [&](Index model) {
    return is_short ? std::lower_bound(bins.begin(), bins.end(), model) - bins.begin() : model;
  };
  std::vector<Totals> sums(bins.size());
  for (Index i = 0; i < size(); ++i) {
    poll_at_row(i);
    sums[bin_of(models[i])].add(row_totals(batch, i, name));
  }

  sorted_.resize(size());
  group_of_.resize(size());
  std::vector<std::uint32_t> group_in(bins.size());
  for (Index bin = 0, first = 0; bin < length(bins); ++bin) {
    if (sums[bin].rows == 0) continue;
    group_in[bin] = static_cast<std::uint32_t>(groups_.size());
    groups_.push_back({bins[bin], {batch.x, first, 0, sorted_.data()}, sums[bin]});
    first += static_cast<Index>(sums[bin].rows);
  }
  for (std::uint32_t i = 0; i < size(); ++i) {
    poll_at_row(i);
    group_of_[i] = group_in[bin_of(models[i])];
    Rows& own = groups_[group_of_[i]].rows;
    sorted_[own.first + own.count++] = i;
  }
}

}  // namespace linucb::detail
