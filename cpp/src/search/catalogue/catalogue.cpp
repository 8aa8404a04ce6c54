#include "search/catalogue/catalogue.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "linucb/arm_set.hpp"
#include "linucb/detail/random.hpp"

namespace linucb {
namespace detail {
namespace {

template <class T>
void copy_features(const MatrixView& source, Catalogue& catalogue) {
  const Index n = source.rows;
  const Index d = source.cols;
  require_memory("features", static_cast<double>(n) * static_cast<double>(d * sizeof(T)));
  catalogue.storage.resize(n * d * sizeof(T));
  T* to = reinterpret_cast<T*>(catalogue.storage.data());
  catalogue.features = {to, n, d};

  const std::vector<double> zero(d);
  double squares[block_rows];
  for (Index first = 0; first < n; first += block_rows) {
    const Index count = std::min(block_rows, n - first);
    for (Index i = first; i < first + count; ++i) {
      const T* from = static_cast<const T*>(source.row(i).values.data);
      for (Index j = 0; j < d; ++j) to[i * d + j] = from[j * source.col_stride];
    }
    kernels().dots({catalogue.features, first, count}, zero.data(), 1, squares);
    for (Index i = 0; i < count; ++i) {
      if (!std::isfinite(squares[i])) fail_not_finite("features", source);
      catalogue.max_norm = std::max(catalogue.max_norm, squares[i]);
    }
  }
  catalogue.max_norm = std::sqrt(catalogue.max_norm);
}

// An open-addressed table of rows. A slot holds a row number plus one, under as many bits of the
// row's hash as fit. Probing gives up early: a missed duplicate costs time, never an answer.
class RowTable {
 public:
  explicit RowTable(const MatrixView& rows) : rows_(rows), slots_(rows.rows * 3 / 2 + probes, 0) {
    while (row_bits_ < rows.rows) row_bits_ = 2 * row_bits_ + 1;
  }

  void prefetch(std::uint64_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }

  // Stores row i, and returns the equal row that it replaces, or 0.
  std::uint32_t replace(Index i, std::uint64_t hash) {
    const std::uint32_t tag = static_cast<std::uint32_t>(hash) & ~row_bits_;
    for (std::uint32_t& slot : Span<std::uint32_t>(&slots_[home(hash)], probes)) {
      const std::uint32_t old = slot & row_bits_;
      if (old != 0 && !((slot & ~row_bits_) == tag && equal(i, old - 1))) continue;
      slot = tag | static_cast<std::uint32_t>(i + 1);
      return old != 0 ? old - 1 : 0;
    }
    return 0;
  }

 private:
  static constexpr Index probes = 16;

  std::size_t home(std::uint64_t hash) const {
    return ((hash >> 32U) * static_cast<std::uint64_t>(rows_.rows * 3 / 2)) >> 32U;
  }
  bool equal(Index a, Index b) const {
    const std::size_t bytes = rows_.cols * (rows_.values.single ? sizeof(float) : sizeof(double));
    return std::memcmp(rows_.row(a).values.data, rows_.row(b).values.data, bytes) == 0;
  }

  const MatrixView& rows_;
  Buffer<std::uint32_t> slots_;
  std::uint32_t row_bits_ = 1;
};

// Fills `order` and `next_duplicate`. The hash is a random projection.
void fold_duplicates(Catalogue& catalogue) {
  const MatrixView& features = catalogue.features;
  std::vector<bool> repeats(features.rows);
  std::vector<double> direction(features.cols);
  Random{}.fill_normal(direction);
  RowTable table(features);
  double projections[block_rows];
  std::uint64_t hashes[block_rows];
  for (Index end = features.rows; end > 0; end -= block_rows) {
    const Index first = std::max<Index>(0, end - block_rows);
    kernels().dots({features, first, end - first}, direction.data(), 0, projections);
    std::memcpy(hashes, projections, (end - first) * sizeof(double));
    for (Index i = 0; i < end - first; ++i) {
      hashes[i] = Random::mix(hashes[i]);
      table.prefetch(hashes[i]);
    }
    for (Index i = end - 1; i >= first; --i) {
      const std::uint32_t next = table.replace(i, hashes[i - first]);
      if (next == 0) continue;
      catalogue.next_duplicate.resize(features.rows, 0);
      catalogue.next_duplicate[i] = next;
      repeats[next] = true;
    }
  }
  catalogue.order.reserve(std::count(repeats.begin(), repeats.end(), false));
  for (std::uint32_t i = 0; i < features.rows; ++i) {
    if (!repeats[i]) catalogue.order.push_back(i);
  }
}

}  // namespace

Catalogue::Catalogue(const MatrixView& source) {
  require_dim("the number of columns of features", source.cols);
  require_between<Index>("the number of rows of features", source.rows, 0,
                         std::numeric_limits<std::int32_t>::max());
  if (source.values.single) {
    copy_features<float>(source, *this);
  } else {
    copy_features<double>(source, *this);
  }
  fold_duplicates(*this);
  find_clusters(*this);
  if (!PackedArms::suits(features)) return;
  packing.resize(PackedArms::room(features));
  packed = PackedArms::pack(features, packing.data());
}

}  // namespace detail

ArmSet::ArmSet(const MatrixView& features)
    : catalogue_(std::make_shared<detail::Catalogue>(features)), features_(catalogue_->features) {}

}  // namespace linucb
