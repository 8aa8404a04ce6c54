// Products of 8-bit rows with a 16-bit vector, which are exact. The including file also defines:
//
//   Sums, Shorts                 vectors of 32-bit and 16-bit integers, of one size
//   pair_products(codes, v)      lane r is codes[2r]·v[2r] + codes[2r + 1]·v[2r + 1]
#pragma once

#include "kernels/generic/pack.hpp"

constexpr int code_group = lanes_of<Sums>;  // rows that are read side by side
constexpr Index code_step = lanes_of<Shorts>;
static_assert(code_padding % code_step == 0 && code_block % (code_group * code_group) == 0);

// The lanes of sums[r] add up to the product of v and the row at address(r).
template <class Address>
LINUCB_INLINE void code_products(Index d, const std::int16_t* v, const Address& address,
                                 Sums (&sums)[code_group]) {
  LINUCB_UNROLL
  for (int r = 0; r < code_group; ++r) sums[r] = pair_products(address(r), load<Shorts>(v));
  for (Index j = code_step; j < d; j += code_step) {
    const auto vj = load<Shorts>(v + j);
    LINUCB_UNROLL
    for (int r = 0; r < code_group; ++r) sums[r] += pair_products(address(r) + j, vj);
  }
}

// The products of v with `count` consecutive rows, a multiple of code_group². They are read as
// `code_group` runs side by side, which memory serves twice as fast as it does one run.
[[gnu::noinline]] inline void stream_codes(const std::int8_t* codes, Index d, Index count,
                                           const std::int16_t* v, std::int32_t* out) {
  const Index run = count / code_group;
  for (Index first = 0; first < run; first += code_group) {
    Sums by_run[code_group][code_group];
    LINUCB_ROLLED
    for (int i = 0; i < code_group; ++i, codes += d) {
      Sums sums[code_group];
      code_products(d, v, [=](int r) { return codes + r * run * d; }, sums);
      LINUCB_UNROLL
      for (int r = 0; r < code_group; ++r) by_run[r][i] = sums[r];
    }
    for (int r = 0; r < code_group; ++r) store(out + r * run + first, row_sums(by_run[r]));
  }
}

// The products of v with the rows that `picks` names. `out` has room for whole groups.
[[gnu::noinline]] inline void gather_codes(const std::int8_t* codes, Index d,
                                           Span<const std::uint32_t> picks, const std::int16_t* v,
                                           std::int32_t* out) {
  const Index lead = std::clamp<Index>(4096 / d, code_group, 32);  // rows
  for (Index i = 0, asked = 0; i < picks.size; i += code_group) {
    for (const Index end = std::min(i + code_group + lead, picks.size); asked < end; ++asked) {
      for (Index byte = 0; byte < d; byte += 64) prefetch(codes, picks[asked] * d + byte);
    }
    const std::int8_t* rows[code_group];
    LINUCB_UNROLL
    for (int r = 0; r < code_group; ++r)
      rows[r] = codes + picks[std::min(i + r, picks.size - 1)] * d;
    Sums sums[code_group];
    code_products(d, v, [&](int r) { return rows[r]; }, sums);
    store(out + i, row_sums(sums));
  }
}

inline void bound_means(const CodeMatrix& matrix, const Rows& rows, const CodeVector& v,
                        double* out) {
  constexpr Index square = code_group * code_group;
  const Index d = matrix.cols;
  const auto [integers, unit, slack, offset] = v;
  counts.coded += rows.count;
  for (Index i = 0, n = 0; i < rows.count; i += n) {
    n = std::min(code_block, rows.count - i);
    const Index first = rows.first + i;
    std::int32_t products[code_block];
    if (rows.picks == nullptr && n >= square) {
      n -= n % square;
      stream_codes(matrix.codes + first * d, d, n, integers, products);
      const float* scales = matrix.scales + first;
      for (Index r = 0; r < n; ++r) out[i + r] = scales[r] * (products[r] * unit + slack) + offset;
    } else {
      std::uint32_t last_few[square];
      for (Index r = 0; rows.picks == nullptr && r < n; ++r) last_few[r] = first + r;
      const std::uint32_t* picks = rows.picks != nullptr ? rows.picks + first : last_few;
      gather_codes(matrix.codes, d, {picks, n}, integers, products);
      for (Index r = 0; r < n; ++r)
        out[i + r] = matrix.scales[picks[r]] * (products[r] * unit + slack) + offset;
    }
  }
}

// In a panel each row has a lane of its own, so no lanes need to be added up.
inline void bound_panels(const CodeMatrix& matrix, Range panels, const CodeVector& v, float* out,
                         double* tops) {
  using Bounds = float __attribute__((vector_size(sizeof(Sums))));
  constexpr int vectors = code_panel / code_group;
  const Index pairs = (matrix.cols + 1) / 2;
  const auto slack = static_cast<float>(v.slack / v.unit);
  const std::int8_t* codes = matrix.codes + panels.begin * code_panel * 2 * pairs;
  const float* scales = matrix.scales + panels.begin * code_panel;
  counts.coded += (panels.end - panels.begin) * code_panel;
  for (Index i = panels.begin; i < panels.end; ++i) {
    Sums sums[vectors] = {};
    for (Index j = 0; j < pairs; ++j) {
      std::int32_t both = 0;
      std::memcpy(&both, v.codes + 2 * j, sizeof both);
      const auto pair = Shorts(splat<Sums>(both));
      LINUCB_UNROLL
      for (int r = 0; r < vectors; ++r, codes += code_step) sums[r] += pair_products(codes, pair);
    }
    auto top = splat<Bounds>(-std::numeric_limits<float>::infinity());
    LINUCB_UNROLL
    for (int r = 0; r < vectors; ++r, scales += code_group, out += code_group) {
      const Bounds bounds =
          load<Bounds>(scales) * (__builtin_convertvector(sums[r], Bounds) + slack);
      store(out, bounds);
      top = top > bounds ? top : bounds;
    }
    *tops++ = maximum(top)[0];
  }
}
