#include "policy/decisions.hpp"

#include "arms/catalogue.hpp"
#include "score/contraction.hpp"

namespace linucb::detail {
namespace {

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

Request& Request::filtered(const Filter& given, Index m, Index arms) {
  const auto axes_of = [&](auto values) {
    if (values.data == nullptr) return Axes{};
    return m != 1 && values.size == m * arms ? Axes{2, m, arms} : Axes{1, values.size};
  };
  filter = given;
  mask_axes = axes_of(given.available);
  offset_axes = axes_of(given.offset);
  return *this;
}

void require_positions(Span<const Index> positions, const Shape& shape) {
  const Index count = shape.models();
  for (const Index i : positions) {
    if (i >= -shape.blanks() && i < count) continue;
    if (shape.arms) fail("an arm's position must be between 0 and ", count - 1, ", got ", i);
    fail("members must hold numbers from 0 to ", count - 1, ", got ", i);
  }
}

Decisions::Decisions(const Request& given, const Shape& shape, const Vacancies& vacancies)
    : request(given),
      open_(shape.is_open ? &vacancies : nullptr),
      is_named_(shape.arms.has_value()) {
  require_positive("k", request.k);
  require_positive("draws", request.draws);
  shape.arms ? check_contexts(shape) : check_feature_vectors(shape);
  filters.check(size_, arms_, is_batch_, is_named_);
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

  if (one || !(each || shape.members)) only_member_ = slot_at(one.value_or(0));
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

}  // namespace linucb::detail
