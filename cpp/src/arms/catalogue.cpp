#include "arms/catalogue.hpp"

#include <array>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "linucb/arm_set.hpp"

namespace linucb {

using namespace detail;

namespace {

// A segment joins those after it if it has fewer than `min_rows`, or than `ratio` times their rows.
constexpr Index min_rows = 32, ratio = 4;
// Segments of `large_rows` or more are merged at least `large_run` at a time.
constexpr Index large_rows = 4096, large_run = 4;

void require_rows(const char* name, Index rows) {
  require_between<Index>(name, rows, 0, std::numeric_limits<std::int32_t>::max());
}

VectorView row_of(const Catalogue& catalogue, Index i) {
  auto segment = catalogue.segments.begin();
  while (i >= (*segment)->end()) ++segment;
  return (*segment)->features.row(i - (*segment)->first);
}

// Segments begin, ..., end − 1.
struct Run {
  Index begin, end;
};

std::vector<MatrixView> matrices_of(const Catalogue& catalogue, Run run) {
  std::vector<MatrixView> matrices(run.end - run.begin);
  for (Index i = 0; i < length(matrices); ++i)
    matrices[i] = catalogue.segments[run.begin + i]->features;
  return matrices;
}

std::shared_ptr<const Catalogue> new_catalogue(const MatrixView& features) {
  require_dim("the number of columns of features", features.cols);
  require_rows("the number of rows of features", features.rows);
  const auto segment = std::make_shared<Segment>(0, Span(&features, 1), features.values.is_float32);
  auto catalogue = std::make_shared<Catalogue>(Catalogue{{segment}, nullptr});
  if (PackedArms::suits(segment->features)) {
    catalogue->packing.resize(PackedArms::room(segment->features));
    catalogue->packed = PackedArms::pack(segment->features, catalogue->packing.data());
  }
  return catalogue;
}

// The last of these segments, and those before it that are not much larger than all that follow
// them. It is empty unless there are at least `least`.
Run mergeable(const Catalogue& catalogue, Run among, Index least) {
  Index begin = among.end - 1;
  for (; begin > among.begin; --begin) {
    const Index later = catalogue.segments[among.end - 1]->end() - catalogue.segments[begin]->first;
    const Index size = catalogue.segments[begin - 1]->size();
    if (size >= min_rows && size >= ratio * later) break;
  }
  return {among.end - begin >= least ? begin : among.end, among.end};
}

// What must be merged before a segment is added, the later run first. Small segments at the end are
// merged at once. Large ones wait until there are several and another has followed them, so that
// only a branch that has itself added many rows can need a large merge of its own.
std::array<Run, 2> runs_to_merge(const Catalogue& catalogue) {
  const Index count = length(catalogue.segments);
  Index large = count - 1;  // the last large segment
  while (large >= 0 && catalogue.segments[large]->size() < large_rows) --large;
  return {mergeable(catalogue, {large + 1, count}, 2), mergeable(catalogue, {0, large}, large_run)};
}

SharedSegment merged(const Catalogue& catalogue, Run run) {
  const Index first = catalogue.segments[run.begin]->first;
  SharedSegment& known = catalogue.segments[run.end - 1]->merged;
  SharedSegment result = std::atomic_load(&known);
  if (result && result->first == first) return result;
  result = std::make_shared<Segment>(first, matrices_of(catalogue, run), catalogue.is_float32());
  std::atomic_store(&known, result);
  return result;
}

}  // namespace

Index Catalogue::rows_to_merge() const {
  Index rows = 0;
  for (const auto [begin, end] : runs_to_merge(*this)) {
    if (begin < end) rows += segments[end - 1]->end() - segments[begin]->first;
  }
  return rows;
}

void Catalogue::gather(Span<const Index> rows, void* out) const {
  const std::size_t bytes = dim() * (is_float32() ? sizeof(float) : sizeof(double));
  for (Index i = 0; i < rows.size; ++i) {
    const Index row = require_between<Index>("a row number", rows[i], 0, size() - 1);
    std::memcpy(static_cast<char*>(out) + i * bytes, row_of(*this, row).values.data, bytes);
  }
}

ArmSet::ArmSet(const MatrixView& features) : ArmSet(new_catalogue(features)) {}

ArmSet::ArmSet(std::shared_ptr<const Catalogue> catalogue)
    : catalogue_(std::move(catalogue)),
      first_rows_(catalogue_->segments[0]->features),
      size_(catalogue_->size()) {}

VectorView ArmSet::operator[](Index i) const { return row_of(*catalogue_, i); }

const MatrixView& ArmSet::features() const {
  if (is_contiguous()) return first_rows_;
  auto known = std::atomic_load(&catalogue_->stacked);
  if (known) return known->features;
  const auto own = std::make_shared<Catalogue::Stacked>();
  own->features = stack(matrices_of(*catalogue_, {0, length(catalogue_->segments)}),
                        catalogue_->is_float32(), own->storage);
  const bool first = std::atomic_compare_exchange_strong(&catalogue_->stacked, &known, {own});
  return first ? own->features : known->features;
}

ArmSet ArmSet::extended(const MatrixView& features) const {
  require_size("features", features.cols, dim(), "columns");
  if (features.rows == 0) return *this;
  require_rows("the number of rows of the extended set", size() + features.rows);
  Catalogue next{{}, catalogue_->retired};
  std::vector<SharedSegment>& list = next.segments;
  list.reserve(catalogue_->segments.size() + 1);
  list = catalogue_->segments;
  list.push_back(std::make_shared<Segment>(size(), Span(&features, 1), catalogue_->is_float32()));
  for (const Run run : runs_to_merge(*catalogue_)) {
    if (run.begin == run.end) continue;
    list[run.begin] = merged(*catalogue_, run);
    list.erase(list.begin() + run.begin + 1, list.begin() + run.end);
  }
  return ArmSet(std::make_shared<const Catalogue>(std::move(next)));
}

ArmSet ArmSet::without(Span<const Index> rows) const {
  for (const Index row : rows) {
    if (row < 0 || row >= size()) {
      fail("rows must hold row numbers of this set, which has ", size(), " rows, got ", row);
    }
  }
  if (rows.size == 0) return *this;
  const auto& before = catalogue_->retired;
  auto retired = std::make_shared<Retired>(before ? before->with(rows) : Retired().with(rows));
  return ArmSet(
      std::make_shared<const Catalogue>(Catalogue{catalogue_->segments, std::move(retired)}));
}

std::vector<Index> ArmSet::retired() const {
  return catalogue_->retired ? catalogue_->retired->list() : std::vector<Index>();
}

}  // namespace linucb
