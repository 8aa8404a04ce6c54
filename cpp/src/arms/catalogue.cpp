// How a catalogue is read, and how others are derived from it.
#include "arms/catalogue.hpp"

#include <array>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "base/interrupt.hpp"

namespace linucb::detail {
namespace {

using SharedCatalogue = std::shared_ptr<const Catalogue>;

// A segment joins those after it if it has fewer than `min_rows`, or than `ratio` times their rows.
constexpr Index min_rows = 32, ratio = 4;
// Segments of `large_rows` or more are merged at least `large_run` at a time.
constexpr Index large_rows = 4096, large_run = 4;

void require_rows(const char* name, Index rows) {
  require_between<Index>(name, rows, 0, std::numeric_limits<std::int32_t>::max());
}

const Segment& segment_with(const Catalogue& catalogue, Index row) {
  auto segment = catalogue.segments.begin();
  while (row >= (*segment)->end()) ++segment;
  return **segment;
}

const Label& id_of_row(const Catalogue& catalogue, Index row) {
  const Segment& segment = segment_with(catalogue, row);
  return segment.ids.list()[row - segment.first];
}

// The live row that has this ID. Only the last row that was given an ID can be live.
std::optional<Index> row_with(const Catalogue& catalogue, const Label& id, std::uint64_t hash) {
  for (auto segment = catalogue.segments.rbegin(); segment != catalogue.segments.rend();
       ++segment) {
    const Index found = (*segment)->ids.find(id, hash);
    if (found < 0) continue;
    const Index row = (*segment)->first + found;
    return catalogue.numbering().is_retired(row) ? std::nullopt : std::optional(row);
  }
  return std::nullopt;
}

// Checks the IDs of new rows, and counts them in `kinds`.
Ids new_ids(std::vector<Label> given, Index rows, LabelKinds& kinds) {
  require_size("ids", length(given), rows, "IDs, one for each row of features");
  Ids ids(std::move(given));
  if (ids.repeated() != nullptr) fail_repeated(*ids.repeated());
  for (const Label& id : ids.list()) ++kinds[id];
  return ids;
}

// The value of a cache that is filled on first use. If threads race, all get the first one's value.
template <class T, class Make>
const T& cached(std::shared_ptr<const T>& cache, const Make& make) {
  std::shared_ptr<const T> known = std::atomic_load(&cache);
  if (known) return *known;
  const std::shared_ptr<const T> own = make();
  return std::atomic_compare_exchange_strong(&cache, &known, own) ? *own : *known;
}

// A copy of the rows of all positions.
std::shared_ptr<const Catalogue::Stacked> stack_rows(const Catalogue& catalogue) {
  const auto all = std::make_shared<Catalogue::Stacked>();
  all->features = catalogue.segments[0]->rows.slice(0, catalogue.size());
  all->storage.resize(catalogue.size() * row_bytes(all->features));
  all->features.values.data = all->storage.data();
  catalogue.gather(all_but({}, catalogue.size()), all->storage.data());
  return all;
}

// Merging.

// Segments begin, ..., end − 1.
struct Run {
  Index begin, end;
};

// The run to merge at the end of `among`: its last segment, and those before it that are not much
// larger than all that follow them. The run is empty if it has fewer than `least` segments.
Run mergeable(const Catalogue& catalogue, Run among, Index least) {
  Index begin = among.end - 1;
  for (; begin > among.begin; --begin) {
    const Index later = catalogue.segments[among.end - 1]->end() - catalogue.segments[begin]->first;
    const Index size = catalogue.segments[begin - 1]->rows.rows;
    if (size >= min_rows && size >= ratio * later) break;
  }
  return {among.end - begin >= least ? begin : among.end, among.end};
}

// The runs that must be merged before a segment is added, the later run first. Small segments at
// the end are merged at once. Large ones wait until there are several and another has followed
// them, so that many sets that each add a few rows to the same one can share the merge.
std::array<Run, 2> runs_to_merge(const Catalogue& catalogue) {
  const Index count = length(catalogue.segments);
  Index large = count - 1;  // the last large segment
  while (large >= 0 && catalogue.segments[large]->rows.rows < large_rows) --large;
  return {mergeable(catalogue, {large + 1, count}, 2), mergeable(catalogue, {0, large}, large_run)};
}

// One segment with the rows of a run, and then any new ones, with their IDs.
SharedSegment joined(const Catalogue& catalogue, Run run, const MatrixView* rows = nullptr,
                     const Ids& new_ids = {}) {
  std::vector<MatrixView> parts;
  std::vector<Label> ids;
  parts.reserve(run.end - run.begin + 1);
  for (const SharedSegment& part : Span(&catalogue.segments[run.begin], run.end - run.begin)) {
    parts.push_back(part->rows);
    ids.insert(ids.end(), part->ids.list().begin(), part->ids.list().end());
  }
  if (rows != nullptr) parts.push_back(*rows);
  ids.insert(ids.end(), new_ids.list().begin(), new_ids.list().end());
  ids.shrink_to_fit();
  return std::make_shared<Segment>(catalogue.segments[run.begin]->first, parts,
                                   catalogue.is_float32(),
                                   catalogue.has_ids() ? Ids(std::move(ids)) : Ids());
}

// `joined`, by way of the cache in the run's last segment.
SharedSegment merged(const Catalogue& catalogue, Run run) {
  SharedSegment& known = catalogue.segments[run.end - 1]->merged;
  SharedSegment result = std::atomic_load(&known);
  if (result && result->first == catalogue.segments[run.begin]->first) return result;
  result = joined(catalogue, run);
  std::atomic_store(&known, result);
  return result;
}

// Compacting: taking the retired rows out of the search.

Index count_searched_retired(const Catalogue& catalogue) {
  return catalogue.searched() - catalogue.live();
}

SharedCatalogue compact(const Catalogue& catalogue) {
  if (catalogue.has_ids()) {
    std::vector<Label> ids(catalogue.size());
    for (Index i = 0; i < length(ids); ++i) ids[i] = catalogue.id_at(i);
    return Catalogue::of(stack_rows(catalogue)->features, std::move(ids));
  }
  Catalogue thinned{catalogue.segments, catalogue.retired};
  for (SharedSegment& segment : thinned.segments) {
    Buffer<std::uint32_t> live = catalogue.retired->live_rows(segment->first, segment->end());
    if (length(live) == segment->size()) continue;
    segment = std::make_shared<Segment>(*segment, std::move(live));
  }
  return std::make_shared<const Catalogue>(std::move(thinned));
}

// What a change starts from: the catalogue itself, or its compacted form once a third of the rows
// that it searches are retired. That form is cached, so all the sets derived from this one share
// its segments, and a policy's search state for them.
const Catalogue& start_of_change(const Catalogue& catalogue) {
  if (2 * count_searched_retired(catalogue) <= catalogue.live()) return catalogue;
  return cached(catalogue.compacted, [&] { return compact(catalogue); });
}
const Catalogue& start_of_change(const Catalogue&&) = delete;  // the result would dangle

// Ends a change by retiring these rows, which with IDs are live and distinct. Only a large change
// can leave over half of the searched rows retired, so it can afford to compact its result.
SharedCatalogue end_of_change(Catalogue next, Span<const Index> rows) {
  if (rows.size > 0) {
    next.retired =
        std::make_shared<Retired>(next.retired ? next.retired->with(rows) : Retired().with(rows));
  }
  for (Index i = 0; next.has_ids() && i < rows.size; ++i) {
    --(*next.id_kinds)[id_of_row(next, rows[i])];
  }
  if (count_searched_retired(next) > next.live()) return compact(next);
  return std::make_shared<const Catalogue>(std::move(next));
}

}  // namespace

SharedCatalogue Catalogue::of(const MatrixView& features, std::optional<std::vector<Label>> ids) {
  require_dim("the number of columns of features", features.cols);
  require_rows("the number of rows of features", features.rows);
  auto catalogue = std::make_shared<Catalogue>();
  Ids own = ids ? new_ids(*std::move(ids), features.rows, catalogue->id_kinds.emplace()) : Ids();
  const Segment& segment = *catalogue->segments.emplace_back(
      std::make_shared<Segment>(0, Span(&features, 1), features.values.is_float32, std::move(own)));
  if (PackedArms::suits(segment.rows)) {
    catalogue->packing.resize(PackedArms::room(segment.rows));
    catalogue->packed = PackedArms::pack(segment.rows, catalogue->packing.data());
  }
  return catalogue;
}

SharedCatalogue Catalogue::extended(const MatrixView& features,
                                    std::optional<std::vector<Label>> ids) const {
  require_size("features", features.cols, dim(), "columns");
  if (has_ids() && !ids) fail("this set has IDs, so its new rows need ids too");
  if (ids && !has_ids()) fail("this set has no IDs, so its new rows cannot; build it with ids");
  const Catalogue& start = start_of_change(*this);
  require_rows("the number of rows of the extended set", start.rows() + features.rows);
  Catalogue next{{}, start.retired, start.id_kinds};
  Ids own = ids ? new_ids(*std::move(ids), features.rows, *next.id_kinds) : Ids();
  std::vector<Index> replaced;
  for (const Label& id : own.list()) {
    if (const std::optional<Index> row = row_with(start, id, Ids::hash(id))) {
      replaced.push_back(*row);
    }
  }

  std::vector<SharedSegment>& list = next.segments;
  list.reserve(start.segments.size() + 1);
  list = start.segments;
  if (list.back()->rows.rows + features.rows <= min_rows) {  // then the last segment takes them in
    list.back() = joined(start, {length(list) - 1, length(list)}, &features, own);
    return end_of_change(std::move(next), replaced);
  }
  list.push_back(
      std::make_shared<Segment>(start.rows(), Span(&features, 1), is_float32(), std::move(own)));
  for (const Run run : runs_to_merge(start)) {
    if (run.begin == run.end) continue;
    list[run.begin] = merged(start, run);
    list.erase(list.begin() + run.begin + 1, list.begin() + run.end);
  }
  return end_of_change(std::move(next), replaced);
}

SharedCatalogue Catalogue::without(Span<const Index> positions) const {
  for (const Index i : positions) {
    if (i < 0 || i >= size()) {
      fail("rows must hold row numbers of this set, which has ", size(), " rows, got ", i);
    }
  }
  const Catalogue& start = start_of_change(*this);
  Catalogue next{start.segments, start.retired, start.id_kinds};
  if (!has_ids()) return end_of_change(std::move(next), positions);

  std::vector<Index> rows(positions.begin(), positions.end());
  std::sort(rows.begin(), rows.end());
  if (const auto twice = std::adjacent_find(rows.begin(), rows.end()); twice != rows.end()) {
    fail_repeated(id_at(*twice));
  }
  for (Index& row : rows) row = start.numbering().row_at(row);
  return end_of_change(std::move(next), rows);
}

Index Catalogue::searched() const {
  Index sum = 0;
  for (const SharedSegment& segment : segments) sum += segment->size();
  return sum;
}

Index Catalogue::rows_to_copy(Index count) const {
  Index sum = 2 * (count_searched_retired(*this) + count) > live() ? live() : 0;
  for (const auto [begin, end] : runs_to_merge(*this)) {
    if (begin < end) sum += segments[end - 1]->end() - segments[begin]->first;
  }
  return count + sum;
}

VectorView Catalogue::row_at(Index position) const {
  const Index row = numbering().row_at(position);
  const Segment& segment = segment_with(*this, row);
  return segment.rows.row(row - segment.first);
}

const Label& Catalogue::id_at(Index position) const {
  return id_of_row(*this, numbering().row_at(position));
}

std::optional<Index> Catalogue::position_of(const Label& id, std::uint64_t hash) const {
  const std::optional<Index> row = row_with(*this, id, hash);
  return row ? std::optional(numbering().position_of(*row)) : row;
}

void Catalogue::gather(Span<const Index> positions, void* out) const {
  const Index bytes = row_bytes(segments[0]->rows);
  for (Index i = 0; i < positions.size; ++i) {
    poll_at_row(i);
    const Index position = require_between<Index>("a row number", positions[i], 0, size() - 1);
    std::memcpy(static_cast<char*>(out) + i * bytes, row_at(position).values.data, bytes);
  }
}

const MatrixView& Catalogue::features() const {
  if (is_contiguous()) return segments[0]->rows;
  return cached(stacked, [&] { return stack_rows(*this); }).features;
}

}  // namespace linucb::detail
