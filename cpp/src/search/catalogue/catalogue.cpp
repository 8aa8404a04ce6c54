#include "search/catalogue/catalogue.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "linucb/arm_set.hpp"

namespace linucb {

using namespace detail;

namespace {

void require_rows(const char* name, Index rows) {
  require_between<Index>(name, rows, 0, std::numeric_limits<std::int32_t>::max());
}

VectorView row_of(const Catalogue& catalogue, Index i) {
  auto segment = catalogue.segments.begin();
  while (i >= (*segment)->first + (*segment)->size()) ++segment;
  return (*segment)->features.row(i - (*segment)->first);
}

std::vector<MatrixView> matrices_from(const Catalogue& catalogue, Index start) {
  std::vector<MatrixView> matrices;
  matrices.reserve(length(catalogue.segments) - start);
  for (Index i = start; i < length(catalogue.segments); ++i) {
    matrices.push_back(catalogue.segments[i]->features);
  }
  return matrices;
}

std::shared_ptr<const Catalogue> new_catalogue(const MatrixView& features) {
  require_dim("the number of columns of features", features.cols);
  require_rows("the number of rows of features", features.rows);
  const auto segment =
      std::make_shared<Segment>(0, Span(&features, 1), features.values.single, nullptr);
  auto catalogue = std::make_shared<Catalogue>(Catalogue{{segment}, nullptr});
  if (PackedArms::suits(segment->features)) {
    catalogue->packing.resize(PackedArms::room(segment->features));
    catalogue->packed = PackedArms::pack(segment->features, catalogue->packing.data());
  }
  return catalogue;
}

// The first of the segments that must become one before another is added.
Index first_to_merge(const Catalogue& catalogue) {
  Index start = length(catalogue.segments) - 1;
  for (; start > 0; --start) {
    const Index later = catalogue.size() - catalogue.segments[start]->first;
    const Index size = catalogue.segments[start - 1]->size();
    if (size >= segments::min_rows && size >= segments::ratio * later) break;
  }
  return start;
}

SharedSegment merged_from(const Catalogue& catalogue, Index start) {
  const SharedSegment& last = catalogue.segments.back();
  if (catalogue.segments[start] == last) return last;
  const Index first = catalogue.segments[start]->first;
  SharedSegment merged = std::atomic_load(&last->merged);
  const auto suits = [&](const Retired* left_out) {
    if (left_out == nullptr) return true;
    return catalogue.retired && catalogue.retired->covers(*left_out, first, catalogue.size());
  };
  if (merged && suits(merged->left_out.get())) return merged;
  merged = std::make_shared<Segment>(first, matrices_from(catalogue, start), catalogue.is_single(),
                                     catalogue.retired);
  std::atomic_store(&last->merged, merged);
  return merged;
}

}  // namespace

Index Catalogue::rows_to_merge() const {
  const SharedSegment& first = segments[first_to_merge(*this)];
  return first == segments.back() ? 0 : size() - first->first;
}

void Catalogue::gather(Span<const Index> rows, void* out) const {
  const std::size_t bytes = dim() * (is_single() ? sizeof(float) : sizeof(double));
  for (Index i = 0; i < rows.size; ++i) {
    const Index row = require_between<Index>("a row number", rows[i], 0, size() - 1);
    poll(static_cast<double>(bytes));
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
  own->features = stack(matrices_from(*catalogue_, 0), catalogue_->is_single(), own->storage);
  const bool first = std::atomic_compare_exchange_strong(&catalogue_->stacked, &known, {own});
  return first ? own->features : known->features;
}

ArmSet ArmSet::extended(const MatrixView& features) const {
  require_size("features", features.cols, dim(), "columns");
  if (features.rows == 0) return *this;
  require_rows("the number of rows of the extended set", size() + features.rows);
  auto added =
      std::make_shared<Segment>(size(), Span(&features, 1), catalogue_->is_single(), nullptr);
  const Index start = first_to_merge(*catalogue_);
  Catalogue next{{}, catalogue_->retired};
  next.segments.reserve(start + 2);
  next.segments.assign(catalogue_->segments.begin(), catalogue_->segments.begin() + start);
  next.segments.push_back(merged_from(*catalogue_, start));
  next.segments.push_back(std::move(added));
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
