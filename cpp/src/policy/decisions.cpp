#include "policy/decisions.hpp"

#include "arms/catalogue.hpp"
#include "score/contraction.hpp"

namespace linucb::detail {
namespace {

// Throws unless an argument has a first axis with an entry for each of m decisions.
void require_row_each(const char* name, const Axes& axes, Index m, const char* unit) {
  if (axes.first != m)
    fail(name, " must have ", m, " rows, a row for each ", unit, ", got ", axes.first);
}

// Throws unless a matrix has a row for each of K named arms in each of m decisions.
void require_row_for_each_arm(const char* name, const MatrixView& matrix, const Axes& axes, Index m,
                              Index arms) {
  require_all_arms(name, axes.ndim == 3 ? axes.second : axes.first, arms);
  require_size(name, matrix.rows, m * arms, "rows");
}

}  // namespace

Request::Request(const Contexts& contexts, Index arms)
    : features(contexts.rows), per_arm(contexts.per_arm), shared(contexts.shared) {
  const bool is_batch = contexts.batch || contexts.count != 1;
  const Axes stack = is_batch ? Axes{3, contexts.count, arms} : Axes{2, arms};
  axes = per_arm ? stack : is_batch ? Axes{2, contexts.count} : Axes{1};
  if (shared.cols > 0) shared_axes = stack;
}

void require_positions(Span<const Index> positions, const Shape& shape) {
  const Index count = shape.models();
  for (const Index i : positions) {
    if (i >= 0 && i < count) continue;
    if (shape.arms) fail("an arm's position must be between 0 and ", count - 1, ", got ", i);
    fail("members must hold numbers from 0 to ", count - 1, ", got ", i);
  }
}

Decisions::Decisions(const Request& given, const Shape& shape) : request(given) {
  require_positive("k", request.k);
  require_positive("draws", request.draws);
  shape.arms ? check_contexts(shape) : check_feature_vectors(shape);
  if (request.mask_axes.ndim > 0) check_mask(shape.arms.has_value());
}

Arms Decisions::arms_of(Index row) const {
  Arms arms = request.features;
  if (!is_stacked()) return arms;
  if (!arms.is_crossed()) return arms.matrix.slice(row * arms_, arms_);
  arms.user = request.users.row(row);
  return arms;
}

void Decisions::check_feature_vectors(const Shape& shape) {
  const Arms& features = request.features;
  const auto& [one, each] = request.members;
  if (features.is_crossed()) {
    if (features.dim() != shape.dim) {
      fail("arms must have ", shape.dim, " features, got ", features.dim(), ": the user's ",
           features.user.size, " times the items' ", features.matrix.cols);
    }
    if (is_stacked()) require_finite("users", request.users);
    for (Index i = 0; i < (is_stacked() ? request.users.rows : 1); ++i) {
      Contraction::require_user(is_stacked() ? request.users.row(i) : features.user);
    }
  }
  require_size("arms", features.dim(), shape.dim, "features");
  if (one) require_positions({&*one, 1}, shape);
  if (each) require_positions(*each, shape);

  if (one || !(each || shape.members)) only_member_ = one.value_or(0);
  is_batch_ = is_stacked() || !only_member_;
  if (is_batch_) size_ = only_member_ ? request.axes.first : each ? each->size : *shape.members;
  arms_ = is_stacked() ? request.axes.second : features.matrix.rows;
  if (is_batch_ && request.axes.ndim == 1) fail("arms must have shape (K, d) or (m, K, d)");
  if (!is_stacked()) return;

  if (features.is_crossed()) {
    return require_size("users", request.users.rows, size_, "rows, one for each decision");
  }
  if (features.set != nullptr && features.set->catalogue()->has_changed()) {
    fail("stacked arms must be a matrix, or a set that has no added or retired rows");
  }
  if (request.axes.first != size_) {
    fail("arms must have shape (K, d) or (", size_, ", K, d), got ", request.axes.first,
         " matrices");
  }
  require_size("arms", features.matrix.rows, size_ * arms_, "rows, K for each decision");
}

void Decisions::check_contexts(const Shape& shape) {
  const MatrixView& rows = request.features.matrix;
  const Index batch_ndim = request.per_arm ? 3 : 2;
  if (request.features.set != nullptr || request.features.is_crossed()) {
    fail("context must be an array");
  }
  require_between("the ndim of context", request.axes.ndim, batch_ndim - 1, batch_ndim);
  is_batch_ = request.axes.ndim == batch_ndim;
  size_ = is_batch_ ? request.axes.first : 1;
  arms_ = *shape.arms;
  if (request.per_arm) {
    require_row_for_each_arm("context", rows, request.axes, size_, arms_);
  } else {
    require_size("context", rows.rows, size_, "rows");
  }
  require_size("context", rows.cols, shape.dim, "features");
  require_size("shared", request.shared.cols, shape.shared_dim.value_or(0), "features");
  if (!shape.shared_dim) return;
  require_size("shared", request.shared_axes.ndim, is_batch_ ? 3 : 2, "dimensions");
  if (is_batch_) require_row_each("shared", request.shared_axes, size_, "context");
  require_row_for_each_arm("shared", request.shared, request.shared_axes, size_, arms_);
}

void Decisions::check_mask(bool named) const {
  const Axes& axes = request.mask_axes;
  require_between<Index>("the ndim of available", axes.ndim, 1, is_batch_ ? 2 : 1);
  if (has_mask_each()) require_row_each("available", axes, size_, named ? "context" : "decision");
  const Index flags = has_mask_each() ? axes.second : axes.first;
  if (named) require_all_arms("available", flags, arms_);
  require_size("available", flags, arms_, "flags, one for each arm");
}

}  // namespace linucb::detail
