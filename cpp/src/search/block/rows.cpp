#include "search/block/rows.hpp"

#include <algorithm>

#include "arms/catalogue.hpp"
#include "arms/centre.hpp"
#include "score/linear_bound.hpp"
#include "search/block/bounds.hpp"
#include "search/contenders.hpp"

namespace linucb::detail {
namespace {

constexpr Index chunk_rows = 48;  // whose ceilings stay in L1
constexpr Index min_rows = 128;
constexpr double min_scan = 4000;  // cycles

template <class T>
void round_rows(const Rows& rows, float* out) {
  const Index d = rows.matrix.cols;
  const Index step = rows.matrix.col_stride;
  for (Index i = 0; i < rows.count; ++i, out += d) {
    const auto* x = static_cast<const T*>(rows.matrix.row(rows[i]).values.data);
    for (Index j = 0; j < d; ++j) out[j] = static_cast<float>(x[j * step]);
  }
}

// One pass over some rows for all the queries. `norms` has each row's length, or is null.
class Pass {
 public:
  Pass(Span<const RowBlock::Query> queries, const BlockBounds& bounds, const MatrixView& rows)
      : queries_(queries),
        bounds_(bounds),
        rows_(rows),
        contenders_(queries.size),
        rounded_(chunk_rows * rows.cols),
        ceilings_(chunk_rows * bounds.count()),
        hits_(chunk_rows * bounds.count()) {
    for (const auto& [objective, ranking] : queries) {
      contenders_.add(objective->scorer(rows), objective->max_width, *ranking, false);
    }
  }

  void run(const double* norms) {
    for (Index l = 0; l < queries_.size; ++l) renew_floor(l);
    for (Index first = 0; first < rows_.rows; first += chunk_rows) {
      const Rows chunk{rows_, first, std::min(chunk_rows, rows_.rows - first)};
      poll(static_cast<double>(chunk.count * bounds_.count()) * ceiling_cost(rows_.cols));
      if (rows_.values.is_float32 && rows_.col_stride == 1) {
        bound(chunk, norms != nullptr ? norms + first : nullptr);
      } else {
        rows_.values.is_float32 ? round_rows<float>(chunk, rounded_.data())
                                : round_rows<double>(chunk, rounded_.data());
        const MatrixView floats(rounded_.data(), chunk.count, rows_.cols);
        bound({floats, 0, chunk.count}, norms != nullptr ? norms + first : nullptr);
      }
      collect(chunk);
    }
    for (Index l = 0; l < queries_.size; ++l) contenders_[l].finish();
  }

 private:
  // Rounding is monotonic, so a float that reaches the threshold also reaches this.
  void renew_floor(Index l) {
    bounds_.floors()[l] = static_cast<float>(queries_[l].ranking->threshold());
  }

  void bound(const Rows& floats, const double* known_norms) {
    double norms[chunk_rows];
    if (known_norms == nullptr) squared_norms(floats, norms);
    for (Index i = 0; i < floats.count; ++i) {
      norms[i] = for_float32(known_norms != nullptr ? known_norms[i] : std::sqrt(norms[i]));
    }
    kernels().ceilings(bounds_.panels(), floats, norms, ceilings_.data());
  }

  void collect(const Rows& chunk) {
    const auto width = static_cast<std::uint32_t>(bounds_.count());
    const Index found =
        kernels().passing({ceilings_.data(), chunk.count * width}, bounds_.floors(), hits_.data());
    for (const std::uint32_t at : Span(hits_.data(), found)) {
      const Index l = at % width;
      if (l >= queries_.size) continue;  // a row that is not finite passes the spare lanes too
      contenders_[l].add(chunk.first + at / width, ceilings_[at]);
      renew_floor(l);
    }
  }

  Span<const RowBlock::Query> queries_;
  const BlockBounds& bounds_;
  const MatrixView& rows_;
  ScratchObjects<Contenders> contenders_;
  Scratch<float> rounded_, ceilings_;
  Scratch<std::uint32_t> hits_;
};

}  // namespace

// A search by itself reads a quarter as many bytes of a set that has codes.
Index RowBlock::min_size(const Arms& arms, Index k) {
  const MatrixView& rows = arms.matrix;
  const bool suits = rows.rows >= min_rows && !rows.is_sparse() &&
                     Contenders::suits(rows.rows, 4 * k) &&
                     static_cast<double>(rows.rows) * score_cost(rows.cols) >= min_scan;
  if (!suits) return 0;
  return arms.set != nullptr && arms.set->catalogue()->segments[0]->codes ? 5 : 2;
}

RowBlock::RowBlock(const Arms& arms) : arms_(arms), centre_(arms.matrix.cols) {
  const std::vector<double>* known =
      arms.set != nullptr ? &arms.set->catalogue()->segments[0]->centre : nullptr;
  if (known == nullptr) {
    find_centre(arms.matrix, centre_.data());
  } else {
    std::fill(std::copy(known->begin(), known->end(), centre_.data()),
              centre_.data() + arms.matrix.cols, 0.0);
  }
}

void RowBlock::rank(Span<const Query> queries) const {
  const Index d = arms_.matrix.cols;
  BlockBounds bounds(queries.size, d);
  for (Index l = 0; l < queries.size; ++l) {
    const Objective& own = *queries[l].objective;
    const LinearBound bound(own.model, d, own.radius, own.max_width, {centre_.data(), d});
    bounds.set(l, [&](float* v, Index stride) { return bound.to_float32(v, stride); });
  }
  if (arms_.set == nullptr) return Pass(queries, bounds, arms_.matrix).run(nullptr);
  const Catalogue& catalogue = *arms_.set->catalogue();
  for (const SharedSegment& segment : catalogue.segments) {
    for (const Query& query : queries) {
      query.ranking->focus(segment->first, segment->size(), catalogue.retired.get());
    }
    Pass(queries, bounds, segment->features).run(segment->codes ? segment->norms.data() : nullptr);
  }
}

}  // namespace linucb::detail
