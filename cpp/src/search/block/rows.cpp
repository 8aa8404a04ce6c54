#include "search/block/rows.hpp"

#include <algorithm>

#include "arms/catalogue.hpp"
#include "arms/centre.hpp"
#include "score/linear_bound.hpp"
#include "search/block/bounds.hpp"
#include "search/contenders.hpp"

namespace linucb::detail {
namespace {

constexpr Index chunk_rows = 48;  // the rows that are measured, and perhaps rounded, at a time
// A block needs at least this many rows, whose scan would take at least this many cycles.
constexpr Index min_rows = 128;
constexpr double min_rows_scan = 4000;

// Writes the rows in float32, row-major.
template <class T>
void round_rows(const Rows& rows, float* out) {
  const Index d = rows.matrix.cols;
  const Index step = rows.matrix.col_stride;
  for (Index i = 0; i < rows.count; ++i, out += d) {
    const auto* x = static_cast<const T*>(rows.matrix.row(rows[i]).values.data);
    for (Index j = 0; j < d; ++j) out[j] = static_cast<float>(x[j * step]);
  }
}

// One pass over some rows for all the queries.
class Pass {
 public:
  Pass(Span<const RowBlock::Query> queries, BlockBounds& bounds, const MatrixView& rows)
      : queries_(queries),
        bounds_(bounds),
        rows_(rows),
        rounded_(chunk_rows * rows.cols),
        contenders_(queries.size) {
    for (const auto& [objective, ranking] : queries) {
      contenders_.add(objective->scorer(rows), objective->max_width, *ranking, false);
    }
  }

  // `norms` has an upper bound on the length of each row, or is null.
  void run(const double* norms) {
    for (Index l = 0; l < queries_.size; ++l) renew_floor(l);
    for (Index first = 0; first < rows_.rows; first += chunk_rows) {
      const Rows chunk{rows_, first, std::min(chunk_rows, rows_.rows - first)};
      if (rows_.values.is_float32 && rows_.col_stride == 1) {
        collect(first, chunk, norms);
      } else {
        rows_.values.is_float32 ? round_rows<float>(chunk, rounded_.data())
                                : round_rows<double>(chunk, rounded_.data());
        const MatrixView floats(rounded_.data(), chunk.count, rows_.cols);
        collect(first, {floats, 0, chunk.count}, norms);
      }
    }
    for (Index l = 0; l < queries_.size; ++l) contenders_[l].finish();
  }

 private:
  void renew_floor(Index l) { bounds_.set_floor(l, queries_[l].ranking->threshold()); }

  // Adds each row of a chunk to the contenders of the queries whose floors it reaches. `floats` has
  // the chunk in float32, and `first` is the number of its first row.
  void collect(Index first, const Rows& floats, const double* known_norms) {
    double norms[chunk_rows];
    if (known_norms == nullptr) {
      squared_norms(floats, norms);
      for (double& norm : Span(norms, floats.count)) norm = for_float32(std::sqrt(norm));
    } else {
      std::transform(known_norms + first, known_norms + first + floats.count, norms, for_float32);
    }
    bounds_.apply(floats, norms, [&](Index i, const float* ceilings, Span<std::uint32_t> reaching) {
      for (const Index l : reaching) {
        contenders_[l].add(first + i, ceilings[l]);
        renew_floor(l);
      }
    });
  }

  Span<const RowBlock::Query> queries_;
  BlockBounds& bounds_;
  const MatrixView& rows_;
  Scratch<float> rounded_;
  ScratchObjects<Contenders> contenders_;  // last, since they take working memory of their own
};

}  // namespace

// A small block and a search by itself are both limited by memory traffic, so their costs are
// counted in bytes for each row. A search by itself reads the codes of a set that has them.
Index RowBlock::min_size(const Arms& arms, Index k) {
  const Catalogue* set = arms.set != nullptr ? arms.set->catalogue().get() : nullptr;
  const MatrixView& rows = set != nullptr ? set->segments[0]->rows : arms.matrix;
  const Index n = set != nullptr ? set->live() : rows.rows;
  if (n < min_rows || rows.is_sparse() || !Contenders::suits(n, 4 * k)) return 0;
  if (static_cast<double>(n) * score_cost(rows.cols) < min_rows_scan) return 0;
  const bool has_codes = set != nullptr && set->segments[0]->codes;
  const Index bytes = row_bytes(rows);
  constexpr Index search_overhead = 50, block_overhead = 250;
  const Index by_itself = search_overhead + (has_codes ? rows.cols : bytes);
  const Index in_block = block_overhead + bytes * (rows.values.is_float32 ? 1 : 2);
  return rows.col_stride != 1 ? 2 : 1 + in_block / by_itself;
}

RowBlock::RowBlock(const Arms& arms, const Estimator* blank)
    : arms_(arms),
      centre_(arms.matrix.cols),
      norms_(blank != nullptr
                 ? (arms.set != nullptr ? arms.set->catalogue()->searched() : arms.matrix.rows)
                 : 0) {
  std::fill_n(centre_.data(), arms.matrix.cols, 0.0);
  if (blank != nullptr) {
    prior_width_ = 1 / std::sqrt(blank->prior().max_eigenvalue());
    const Factors prior{blank->model(), blank->model(), blank->prior().is_diagonal()};
    double* next = norms_.data();
    const auto measure = [&](const MatrixView& rows) {
      score_all(RowScorer{prior, 0, Quantity::width, rows}, next);
      for (Index i = 0; i < rows.rows; ++i) *next++ /= prior_width_;
    };
    if (arms.set == nullptr) {
      measure(arms.matrix);
    } else {
      for (const SharedSegment& part : arms.set->catalogue()->segments) measure(part->features);
    }
  } else if (arms.set != nullptr) {
    const std::vector<double>& centre = arms.set->catalogue()->segments[0]->centre;
    std::copy(centre.begin(), centre.end(), centre_.data());
  } else {
    find_centre(arms.matrix, centre_.data());
  }
}

void RowBlock::rank(Span<const Query> queries) const {
  const Index d = arms_.matrix.cols;
  const bool by_prior = prior_width_ > 0;
  BlockBounds bounds(queries.size, d);
  for (Index l = 0; l < queries.size; ++l) {
    const Objective& own = *queries[l].objective;
    const double max_width = by_prior ? prior_width_ : own.max_width;
    const LinearBound bound(own.model, d, own.radius, max_width, {centre_.data(), d});
    bounds.set(l, [&](float* v, Index stride) { return bound.to_float32(v, stride); });
  }
  if (arms_.set == nullptr) {
    return Pass(queries, bounds, arms_.matrix).run(by_prior ? norms_.data() : nullptr);
  }
  const Catalogue& catalogue = *arms_.set->catalogue();
  Index first = 0;  // of the segment's norms
  for (const SharedSegment& segment : catalogue.segments) {
    for (const Query& query : queries) query.ranking->focus(catalogue.numbering(*segment));
    const double* norms = segment->codes ? segment->norms.data() : nullptr;
    Pass(queries, bounds, segment->features).run(by_prior ? &norms_[first] : norms);
    first += segment->size();
  }
}

}  // namespace linucb::detail
