#include "arms/segment.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "arms/centre.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/sparse.hpp"

namespace linucb::detail {
namespace {

constexpr Index min_coded_dim = 24;  // row by row, the codes of narrower rows would save little

// Copies a matrix to row-major, and returns the end of the copy. It refuses to round a value.
template <class From, class To>
To* copy_rows(const MatrixView& source, To* to) {
  const Index d = source.cols;
  if (std::is_same_v<From, To> && source.col_stride == 1 && source.row_stride == d &&
      source.rows <= block_rows) {
    return std::copy_n(static_cast<const To*>(source.values.data), source.rows * d, to);
  }
  const RowReader rows(source);
  for (Index i = 0; i < source.rows; ++i, to += d) {
    poll(static_cast<double>(2 * d));
    const VectorView row = rows(i);
    const auto* from = static_cast<const From*>(row.values.data);
    for (Index j = 0; j < d; ++j) to[j] = static_cast<To>(from[j * row.stride]);
    for (Index j = 0; sizeof(To) < sizeof(From) && j < d; ++j) {
      if (to[j] == row[j] || !std::isfinite(row[j])) continue;
      fail("this set is float32, which would round row ", i,
           " of features; give the rows as float32, or build the set from float64");
    }
  }
  return to;
}

template <class T>
MatrixView stack_as(Span<const MatrixView> parts, Buffer<char>& storage) {
  const Index d = parts[0].cols;
  Index n = 0;
  for (const MatrixView& part : parts) n += part.rows;
  storage.resize(n * d * sizeof(T));
  T* const first = reinterpret_cast<T*>(storage.data());
  T* to = first;
  for (const MatrixView& part : parts) {
    const bool floats = part.values.is_float32 && !part.is_sparse();  // as a RowReader gives them
    to = floats ? copy_rows<float>(part, to) : copy_rows<double>(part, to);
  }
  return {first, n, d};
}

// Copies matrices of one width, one below another, and returns the row-major result.
MatrixView stack(Span<const MatrixView> parts, bool is_float32, Buffer<char>& storage) {
  return is_float32 ? stack_as<float>(parts, storage) : stack_as<double>(parts, storage);
}

// Copies some rows of a row-major matrix, and returns the result.
MatrixView gather(const MatrixView& rows, Span<const std::uint32_t> picks, Buffer<char>& storage) {
  const Index bytes = row_bytes(rows);
  storage.resize(picks.size * bytes);
  for (Index i = 0; i < picks.size; ++i) {
    poll(static_cast<double>(rows.cols));
    std::memcpy(&storage[i * bytes], rows.row(picks[i]).values.data, bytes);
  }
  MatrixView copies = rows.slice(0, picks.size);
  copies.values.data = storage.data();
  return copies;
}

}  // namespace

Segment::Segment(Index first_row, Span<const MatrixView> parts, bool is_float32, Ids row_ids)
    : first(first_row),
      rows(stack(parts, is_float32, *storage)),
      ids(std::move(row_ids)),
      features(rows) {
  prepare(parts[parts.size - 1]);
}

Segment::Segment(const Segment& whole, Buffer<std::uint32_t> kept)
    : first(whole.first),
      storage(whole.storage),
      rows(whole.rows),
      picks(std::move(kept)),
      features(gather(rows, picks, copies)) {
  prepare(features);
}

void Segment::prepare(const MatrixView& given) {
  const bool searched = size() >= min_searched;
  Buffer<double> lengths(searched && features.cols >= min_coded_dim ? size() : 0);
  double block[block_rows];
  for (Index i = 0; i < size(); i += block_rows) {
    const Index count = std::min(block_rows, size() - i);
    double* out = lengths.empty() ? block : &lengths[i];
    measure({features, i, count}, out);
    const double longest = kernels().highest(out, out, count, 0);
    if (!std::isfinite(longest)) fail_not_finite("features", given);
    max_norm = std::max(max_norm, longest);
  }
  if (!searched) return;
  duplicates = Duplicates(features);
  centre.resize(features.cols);
  find_centre(features, centre.data());
  if (lengths.empty() || max_norm >= limit::max_coded) return;
  codes.emplace(features);
  norms = std::move(lengths);
}

// Making the panels costs about `price` scans, so call number `price` makes them. If memory is
// short, they are tried again each time that the number of calls has doubled.
const Codes* Segment::code_panels() const {
  constexpr Index price = 16;
  const Codes* known = panels_;
  if (known != nullptr || max_norm >= limit::max_coded) return known;
  const Index asks = ++panel_asks_;
  if (asks < price || (asks & (asks - 1)) != 0) return nullptr;
  try {
    auto made = std::make_unique<const Codes>(Codes::in_panels(features));
    if (panels_.compare_exchange_strong(known, made.get())) owned_panels_ = std::move(made);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a scan needs none
  }
  return panels_;
}

void Segment::measure(const Rows& some, double* out) const {
  if (codes) {
    for (Index i = 0; i < some.count; ++i) out[i] = norms[some[i]];
    return;
  }
  squared_norms(some, out);
  // The floor covers the rounding of a width whose squares underflow.
  constexpr double least = limit::tiny_norm * limit::tiny_norm;
  for (Index i = 0; i < some.count; ++i) out[i] = std::sqrt(out[i] + least);
}

}  // namespace linucb::detail
