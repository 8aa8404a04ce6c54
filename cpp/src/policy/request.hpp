// What Policy::decide, score and learn take and give. The inputs are borrowed, and unchecked.
#pragma once

#include <cstdint>
#include <optional>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "linucb/arm_set.hpp"
#include "linucb/contexts.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// The number of an array's axes, and the length of each. A MatrixView alone does not tell them,
// since the matrices of a stack lie one below another in it.
struct Axes {
  Index ndim = 0;
  Index first = 0, second = 0, third = 0;

  // These axes, and then one of this length.
  Axes with(Index size) const {
    Axes more = *this;
    (ndim == 0 ? more.first : ndim == 1 ? more.second : more.third) = size;
    ++more.ndim;
    return more;
  }
};

// Throws unless an argument has a first axis with an entry for each of m decisions.
inline void require_row_each(const char* name, const Axes& axes, Index m, const char* unit) {
  if (axes.first != m) {
    fail(name, " must have ", m, " rows, a row for each ", unit, ", got ", axes.first);
  }
}

// The positions of the models that a call is for: one for all its rows, or one for each row. With
// neither, it is for a policy's only model, or for each member of a vector in turn.
struct Models {
  std::optional<Index> one{};
  Members each{};
};

// What `decide` gives for each place of each decision.
enum class Wanted : std::uint8_t {
  arm,             // the arm to play
  arm_and_chance,  // that arm, and the chance that it had
  // The last two are tables, for which no random stream moves.
  chances,        // the chance of each arm
  chances_among,  // that of each arm of `among`, by position, padded with 0 to the longest list
};

// m ≥ 0 decisions to make or to score. A batch gives the answers of its decisions made one by one.
//
//                           one decision    a batch
//   feature vectors         (K, d)          (m, K, d), or (K, d) for m members
//   crossed ones            a user          m users, and the axes (m, K)
//   a context               (d,)            (m, d)
//   a context for each arm  (K, d)          (m, K, d)
//   shared                  (K, shared_dim) (m, K, shared_dim)
//   a mask, or offsets      (K,)            (K,) or (m, K)
struct Request {
  Arms features = MatrixView();  // feature vectors, or the contexts of named arms
  Axes axes;
  MatrixView users;      // in a batch of crossed arms, the user of each decision
  bool per_arm = false;  // whether each named arm has a context of its own
  MatrixView shared;
  Axes shared_axes;
  Models members;

  // For `decide`.
  Wanted wanted = Wanted::arm;
  Filter filter;
  Axes mask_axes, offset_axes;
  Span<const Index> offset_arms;  // if only some arms have offsets: their positions, sorted
  bool is_slate = false;          // whether results have an axis for the places
  Index k = 1;
  std::optional<Index> fill;  // pads a decision that has fewer than k arms
  Index draws = 1;            // Thompson sampling's chances are the shares of this many

  // For `score`: the named arms to score, by default all.
  Members scored;

  Request() = default;
  Request(const Arms& arms) : features(arms), axes{2, arms.matrix.rows} {}
  // For a policy with this many named arms.
  Request(const Contexts& contexts, Index arms)
      : features(contexts.rows), per_arm(contexts.per_arm), shared(contexts.shared) {
    const bool is_batch = contexts.batch || contexts.count != 1;
    const Axes stack = is_batch ? Axes{3, contexts.count, arms} : Axes{2, arms};
    axes = per_arm ? stack : is_batch ? Axes{2, contexts.count} : Axes{1};
    if (shared.cols > 0) shared_axes = stack;
  }

  // Among feature vectors: whether each decision has its own matrix, or its own user.
  bool is_stacked() const { return axes.ndim == 3; }
  bool is_filtered() const {
    return mask_axes.ndim != 0 || offset_axes.ndim != 0 || filter.among ||
           filter.exclude.size != 0 || filter.exclude_starts.size != 0;
  }
  // Whether each decision wants just one arm, with no filter and no offsets.
  bool wants_best_of_all() const { return wanted == Wanted::arm && k == 1 && !is_filtered(); }
  bool wants_table() const { return wanted == Wanted::chances || wanted == Wanted::chances_among; }
  // Whether each decision has k places, however few arms are left. A table of chances always has.
  bool is_padded() const { return fill || (is_slate && wants_table()); }

  // Takes a filter, whose mask and offsets have K values, or K for each of m decisions.
  Request& filtered(const Filter& given, Index m, Index arms) {
    const auto axes_of = [&](auto values) {
      if (values.data == nullptr) return Axes{};
      return m != 1 && values.size == m * arms ? Axes{2, m, arms} : Axes{1, values.size};
    };
    filter = given;
    mask_axes = axes_of(given.available);
    offset_axes = axes_of(given.offset);
    return *this;
  }
};

// The size of a request, once its shapes have been checked.
struct Extent {
  Index decisions;        // m
  Index arms;             // K
  bool is_batch;          // whether results have an axis for the decisions
  bool is_named = false;  // whether the arms are named, and not feature vectors
};

// Where one of a call's results goes: to an array that the caller gives, or else to a new one.
template <class T>
class Output {
 public:
  Output() = default;
  Output(Span<T> out) : values(out), is_given_(true) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() = default;

  // Returns room for `each` values for each of m decisions, row-major.
  T* allocate(Index m, Index each) {
    const Index size = array_size(m, each);
    if (is_given_) {
      require_size("out", values.size, size, "values");
    } else {
      if (size > 1) owned.resize(size);
      values = {size > 1 ? owned.data() : &only_, size};
    }
    return values.data;
  }

  Span<T> values;
  Axes axes;        // one decision's result has no axis for the decisions
  Buffer<T> owned;  // the memory of `values`, unless they were given or are a single one

 private:
  bool is_given_ = false;
  T only_{};
};

struct Answer {
  Output<Index> arms{};  // positions
  Output<double> chances{};
};

// Rows to learn.
struct Observations {
  Batch batch;
  Models models{};
  MatrixView shared{};  // a row for each, for the hybrid model
  // If set, there is one row for each model, and it is checked already. A simulation learns the
  // same few arms again and again, so it checks them once.
  const CheckedRows* checked = nullptr;
};

}  // namespace linucb::detail
