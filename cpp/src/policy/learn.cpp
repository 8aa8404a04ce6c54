// Policy::learn, which sees every reward that a policy ever learns from.
#include <algorithm>

#include "policy/policy.hpp"

namespace linucb::detail {

void Policy::learn(const Observations& rows) {
  if (!lineage_.empty() || rows.batch.x.rows == 0) return learn_rows(rows);
  Lineage begun(Lineage::new_origin());
  learn_rows(rows);
  lineage_ = std::move(begun);
}

// The members that have rows are copied into a small vector, which learns in their place. So if the
// call is stopped, no member has joined.
void Policy::learn(const Observations& rows, Index added,
                   const std::function<void()>& before_commit) {
  const Span<const Index> positions =
      rows.models.one ? Span(&*rows.models.one, 1) : *rows.models.each;
  std::vector<Index> slots(positions.begin(), positions.end());
  std::sort(slots.begin(), slots.end());
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  std::vector<Index> among_copies(positions.size);
  for (Index i = 0; i < positions.size; ++i) {
    among_copies[i] = std::lower_bound(slots.begin(), slots.end(), positions[i]) - slots.begin();
  }
  for (Index& slot : slots) slot = slot_at(slot);

  Policy copies(method_, {dim(), length(slots)}, settings_, ModelBank(models_, slots));
  copies.lineage_ = lineage_;
  copies.learn({rows.batch, rows.models.one ? Models{0} : Models{{}, among_copies}});
  models_.make_room_for(added);
  streams_.make_room(added);
  before_commit();
  models_.put_back(slots, std::move(copies.models_));
  lineage_ = std::move(copies.lineage_);
  note_growth(added);
}

bool Policy::may_tune_on(const Observations& rows) const {
  if (!models_.tuning()) return false;
  const Batch& batch = rows.batch;
  const Index position = rows.models.one.value_or(0);
  const bool is_one_row = batch.x.rows == 1 && batch.x.cols == dim() && batch.rewards.size == 1 &&
                          batch.weights.size <= 1 && rows.shared.cols == models_.shared_dim() &&
                          (!models_.coupling() || rows.shared.rows == 1);
  if (!is_one_row || rows.models.each || position < 0 || position >= size()) return true;
  return models_.is_due(slot_at(position), batch, {batch.x, 0, 1}, rows.shared);
}

// Checks every row, unless the caller has done so, and groups the rows by model. Only then does the
// bank change.
void Policy::learn_rows(const Observations& rows) {
  const Batch& batch = rows.batch;
  const auto try_plain_row = [&](Index slot, Index row, const Totals& more, Step* step) {
    return batch.x.is_dense() &&
           models_.try_plain_row(slot, batch.x.row(row), batch.rewards[0], more, step);
  };
  if (const CheckedRows* checked = rows.checked) {
    if (size() == 1 && try_plain_row(0, checked->row_of(0), *checked->totals, checked->steps))
      return;
    return models_.learn_each(batch, *checked);
  }

  const auto& [one, each] = rows.models;
  const char* name = shape_.arms ? "context" : "x";
  const Index n = batch.x.rows;
  if (shape_.arms && !one && !each) fail("arm must be a label, or have one for each row");
  if (shape_.members && !one && !each) {
    require_size(name, n, size(), "rows, one for each policy");
    if (shape_.is_open || models_.has_young()) return learn_rows({batch, {{}, all_but({}, n)}});
    require_shapes(batch, dim(), name);
    const Scratch<Totals> totals(n);
    row_totals(batch, name, totals.data());
    return models_.learn_each(batch, {totals.data()});
  }

  if (each && shape_.members) require_size(name, n, each->size, "rows, one for each of members");
  require_shapes(batch, dim(), name);
  if (each) require_size("arm", each->size, n, "labels, one for each row");
  const Index only = one.value_or(0);
  const Span<const Index> positions = each.value_or(Span(&only, 1));
  require_positions(positions, shape_);
  if (models_.coupling()) {
    require_size("shared", rows.shared.rows, n, "rows, one for each context");
    require_size("shared", rows.shared.cols, models_.shared_dim(), "features");
  }
  if (n == 0) return;
  if (shape_.arms && !vacancies_.empty() && is_self_tuned() && may_tune_on(rows)) compact();

  if (positions.size == 1) {
    const Index slot = slot_at(positions[0]);
    if (n == 1 && try_plain_row(slot, 0, row_totals(batch, 0, name), nullptr)) return;
    GroupedBatch grouped(batch, name, slot);
    return models_.learn(grouped, rows.shared);
  }
  const Scratch<Index> slots(n);
  for (Index i = 0; i < n; ++i) slots[i] = slot_at(positions[i]);
  GroupedBatch grouped(batch, name, {slots.data(), n}, models_.size());
  models_.learn(grouped, rows.shared);
}

}  // namespace linucb::detail
