#include "policy/checked_request.hpp"

#include "arms/catalogue.hpp"
#include "score/contraction.hpp"

namespace linucb::detail {
namespace {

// Whether one model makes every decision of a request among feature vectors.
bool has_one_member(const Request& request, const Shape& shape) {
  return request.members.one || !(request.members.each || shape.members);
}

void check_users(const Request& request, Index dim) {
  const Arms& features = request.features;
  if (features.dim() != dim) {
    fail("arms must have ", dim, " features, got ", features.dim(), ": the user's ",
         features.user.size, " times the items' ", features.matrix.cols);
  }
  if (!request.is_stacked()) return Contraction::require_user(features.user);
  require_finite("users", request.users);
  for (Index i = 0; i < request.users.rows; ++i) Contraction::require_user(request.users.row(i));
}

// Throws unless a stack has arms for each of m decisions.
void check_stack(const Request& request, Index m) {
  const Arms& features = request.features;
  if (features.is_crossed()) {
    return require_size("users", request.users.rows, m, "rows, one for each decision");
  }
  if (features.set != nullptr && features.set->catalogue()->has_changed()) {
    fail("stacked arms must be a matrix, or a set that has no added or retired rows");
  }
  if (request.axes.first != m) {
    fail("arms must have shape (K, d) or (", m, ", K, d), got ", request.axes.first, " matrices");
  }
  require_size("arms", features.matrix.rows, m * request.axes.second, "rows, K for each decision");
}

Extent check_feature_vectors(const Request& request, const Shape& shape) {
  const auto& [one, each] = request.members;
  if (request.features.is_crossed()) check_users(request, shape.dim);
  require_size("arms", request.features.dim(), shape.dim, "features");
  if (one) require_positions({&*one, 1}, shape);
  if (each) require_positions(*each, shape);

  Extent extent{1, request.features.matrix.rows, false};
  if (request.is_stacked()) extent = {request.axes.first, request.axes.second, true};
  if (!has_one_member(request, shape)) {
    if (request.axes.ndim == 1) fail("arms must have shape (K, d) or (m, K, d)");
    extent = {each ? each->size : *shape.members, extent.arms, true};
  }
  if (request.is_stacked()) check_stack(request, extent.decisions);
  return extent;
}

// Throws unless a matrix has a row for each named arm in each decision.
void require_row_for_each_arm(const char* name, const MatrixView& matrix, const Axes& axes,
                              const Extent& extent) {
  require_all_arms(name, axes.ndim == 3 ? axes.second : axes.first, extent.arms);
  require_size(name, matrix.rows, extent.decisions * extent.arms, "rows");
}

Extent check_contexts(const Request& request, const Shape& shape) {
  const MatrixView& rows = request.features.matrix;
  if (request.features.set != nullptr || request.features.is_crossed()) {
    fail("context must be an array");
  }
  const Index batch_ndim = request.per_arm ? 3 : 2;
  require_between("the ndim of context", request.axes.ndim, batch_ndim - 1, batch_ndim);
  const bool is_batch = request.axes.ndim == batch_ndim;
  const Extent extent{is_batch ? request.axes.first : 1, *shape.arms, is_batch, true};
  if (request.per_arm) {
    require_row_for_each_arm("context", rows, request.axes, extent);
  } else {
    require_size("context", rows.rows, extent.decisions, "rows");
  }
  require_size("context", rows.cols, shape.dim, "features");
  require_size("shared", request.shared.cols, shape.shared_dim.value_or(0), "features");
  if (!shape.shared_dim) return extent;
  require_size("shared", request.shared_axes.ndim, is_batch ? 3 : 2, "dimensions");
  if (is_batch) require_row_each("shared", request.shared_axes, extent.decisions, "context");
  require_row_for_each_arm("shared", request.shared, request.shared_axes, extent);
  return extent;
}

Extent checked_extent(const Request& request, const Shape& shape) {
  require_positive("k", request.k);
  require_positive("draws", request.draws);
  return shape.arms ? check_contexts(request, shape) : check_feature_vectors(request, shape);
}

}  // namespace

void require_positions(Span<const Index> positions, const Shape& shape) {
  const Index count = shape.models();
  for (const Index i : positions) {
    if (i >= -shape.blanks() && i < count) continue;
    if (shape.arms) fail("an arm's position must be between 0 and ", count - 1, ", got ", i);
    fail("members must hold numbers from 0 to ", count - 1, ", got ", i);
  }
}

CheckedRequest::CheckedRequest(const Request& given, const Shape& shape, const Vacancies& vacancies)
    : Extent(checked_extent(given, shape)),
      request(given),
      open_(shape.is_open ? &vacancies : nullptr) {
  if (is_named) {
    only_member_ = 0;
  } else if (has_one_member(request, shape)) {
    only_member_ = slot_at(request.members.one.value_or(0));
  }
}

Arms CheckedRequest::arms_of(Index row) const {
  Arms own = request.features;
  if (!request.is_stacked()) return own;
  if (!own.is_crossed()) return own.matrix.slice(row * arms, arms);
  own.user = request.users.row(row);
  return own;
}

}  // namespace linucb::detail
