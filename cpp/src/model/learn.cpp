// How a bank applies checked rows, all or nothing, and forgets when its discount is due.

#include "base/counts.hpp"
#include "base/sparse.hpp"
#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "model/bank.hpp"
#include "model/resolution.hpp"

namespace linucb::detail {
namespace {

// Whether Estimator::may_refuse_rows could hold once `more` has been counted. The factor 2 allows
// for sums that are taken in another order.
bool may_refuse(const Totals& own, const Totals& more, const Prior& prior) {
  return Resolution::may_fail(2 * (own.features + more.features), prior);
}

// The number of rows whose weight is above 0.
double count_weighted(const Batch& batch) {
  Index count = 0;
  for (Index i = 0; i < batch.x.rows; ++i) count += batch.weight(i) > 0 ? 1 : 0;
  return static_cast<double>(count);
}

}  // namespace

bool ModelBank::try_plain_row(Index i, const VectorView& x, double y, const Totals& more,
                              Step* step) {
  if (discount_ || coupling_ || storage_.interleaved || more.weight == 0) return false;
  Estimator& own = storage_.estimators[i];
  if (own.is_young() || may_refuse(own.totals(), more, own.prior())) return false;
  require_learnable(i, more);
  if (tuning_) {
    const Batch row = Batch::of_row(x, y, more.weight);
    if (is_due(i, row, row.all(), {})) return false;
  }
  const Step taken = own.learn_row(x, y, more);
  if (tuning_.refits_all_at_once()) pooled_rows_ += 1;
  renew_radius(i);
  if (step != nullptr) *step = taken;
  ++counts.plain_rows;
  return true;
}

// The times that the discount falls due within a batch, counted once for each model that forgets.
Index ModelBank::count_forgettings(GroupedBatch& rows) const {
  if (!discount_) return 0;
  if (discount_.is_pooled()) return discount_.pooled_due(rows.size()) * size();
  Index count = 0;
  for (const Group& group : rows.groups())
    count += discount_.due(totals(group.model), group.rows.count);
  return count;
}

// Throws if the rows would overflow a model or the memory, or break the radius's rule.
ModelBank::Plan ModelBank::plan_for(GroupedBatch& rows, const MatrixView& shared) const {
  bool may_fail = false;
  Index maturing = 0;
  for (const auto& [model, own, more] : rows.groups()) {
    require_learnable(model, more);
    const bool is_young = storage_.is_young(model);
    const bool allocates = is_young || (!coupling_ && own.count >= block_from(dim()));
    may_fail = may_fail || allocates || may_refuse(totals(model), more, prior(model));
    maturing += is_young && !(*this)[model].stays_young(own.count, more);
  }
  require_room_to_mature(maturing);
  if (coupling_) {
    const Estimator& part = coupling_->shared;
    const Totals more = batch_totals({shared, rows.batch.rewards, rows.batch.weights}, "shared");
    part.totals().check_overflow(more, part.prior().ridge());
    may_fail = may_fail || may_refuse(part.totals(), more, part.prior());
  }

  Plan plan{count_forgettings(rows)};
  plan.reweights = plan.forgettings > 0 && rows.size() >= compress_from(dim());
  if (tuning_) plan.due = due_among(rows, shared);
  const bool refits = !plan.due.empty() && tuning_.is_self_tuned();
  plan.changes_all = (plan.forgettings > 0 || refits) && tuning_.is_pooled;
  // Reweighting and tuning allocate, and interleaved models cannot learn one by one.
  plan.needs_copy = may_fail || plan.reweights || !plan.due.empty() || storage_.interleaved;
  return plan;
}

// Returns copy(), a copy of the `models` that learn, if this many rank-one updates take so long
// that they should be able to stop, and if the copy fits in memory.
template <class Copy>
std::optional<ModelBank> ModelBank::copy_if_long(Index updates, Index models,
                                                 const Copy& copy) const {
  const bool copy_is_cheap = updates >= 16 * models;
  const double max_in_place = copy_is_cheap ? 1e7 : 2e8;  // cycles
  const double coupling_cost = coupling_ ? 1500 : 0;      // to find an arm's scattered parts
  const double each = update_cost(dim() + shared_dim()) + coupling_cost;
  if (updates == 1 || static_cast<double>(updates) * each <= max_in_place) return std::nullopt;
  try {
    return has_room_for(bytes(models)) ? std::optional(copy()) : std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

void ModelBank::learn(GroupedBatch& rows, const MatrixView& shared) {
  const Plan plan = plan_for(rows, shared);
  const Span<Group> groups = rows.groups();
  const Index changed = plan.changes_all ? size() : groups.size;
  std::vector<Index> copied;
  const auto copy = [&] {
    for (Index i = 0; i < changed; ++i) copied.push_back(plan.changes_all ? i : groups[i].model);
    return ModelBank(*this, copied);
  };
  const Index updates = rows.size() + plan.forgettings * dim();
  auto copies = plan.needs_copy ? copy() : copy_if_long(updates, changed, copy);
  if (!copies) {
    Workspace::of_this_thread();  // which must not be allocated once a model has changed
    const Unwatched unwatched;
    return learn_in_place(rows, shared, plan);
  }
  // The groups now name their models by their places among the copies.
  for (Index i = 0; !plan.changes_all && i < groups.size; ++i) groups[i].model = i;
  copies->learn_in_place(rows, shared, plan);
  commit_learned(copied, std::move(*copies));
}

// Puts the copies back. Named arms have one theta_bound, so if the copies of some have raised it,
// the other arms get the new prior too.
void ModelBank::commit_learned(Span<const Index> models, ModelBank&& copies) {
  std::vector<Index> others;
  std::optional<ModelBank> rest;
  if (models.size < size() && &copies.prior() != &prior()) {
    others = all_but(models, size());
    rest.emplace(*this, others).set_prior(0, copies.storage_.prior());
    rest->set_radius(radius_);
  }
  poll_before_commit();
  if (rest) put_back(others, std::move(*rest));
  put_back(models, std::move(copies));
}

void ModelBank::learn_in_place(GroupedBatch& rows, const MatrixView& shared, const Plan& plan) {
  const Span<Group> groups = rows.groups();
  const auto for_due = [&](const auto& body) {
    if (plan.due.empty()) return;
    for_pools(length(plan.due),
              [&](Index i) { body(groups[plan.due[i].group].model, plan.due[i]); });
  };
  for_due([&](Index model, const Due& due) { rescale_prior(model, rows.batch, due.rows, shared); });
  if (tuning_.refits_all_at_once()) pooled_rows_ += count_weighted(rows.batch);
  Buffer<double> weights;
  if (plan.reweights) forget_and_reweight(rows, weights);
  if (plan.forgettings > 0 && !plan.reweights) {
    learn_and_forget_in_turn(rows, shared);
  } else {
    learn_without_forgetting(rows, shared);
  }
  for_due([&](Index model, const Due& due) { tune(model, due.rows_before); });
  if (plan.changes_all) return set_radius(radius_);
  for (const Group& group : groups) renew_radius(group.model);
}

void ModelBank::learn_row(const GroupedBatch& rows, const MatrixView& shared, Index i) {
  const Batch& batch = rows.batch;
  const Index model = rows.model_of(i);
  Estimator& own = storage_.estimators[model];
  if (coupling_) return coupling_->learn(model, own, batch, shared, i, rows.shares);
  own.learn(batch, {batch.x, i, 1}, row_totals(batch, i, "x"), rows.shares);
}

void ModelBank::learn_without_forgetting(GroupedBatch& rows, const MatrixView& shared) {
  const Span<Group> groups = rows.groups();
  const auto learn_group = [&](Index i) {
    const auto& [model, own, more] = groups[i];
    storage_.estimators[model].learn(rows.batch, own, more, rows.shares);
  };
  if (coupling_) {  // in the order of the rows, since each changes the shared part
    for (Index i = 0; i < rows.size(); ++i) learn_row(rows, shared, i);
  } else if (groups.size == 1) {
    learn_group(0);
  } else {
    const double share = static_cast<double>(rows.size()) / static_cast<double>(groups.size);
    parallel_for(groups.size, share * update_cost(dim()), learn_group);
  }
  discount_.count(rows.size());
}

void ModelBank::learn_and_forget_in_turn(GroupedBatch& rows, const MatrixView& shared) {
  for (Index i = 0; i < rows.size(); ++i) {
    Estimator& own = storage_.estimators[rows.model_of(i)];
    learn_row(rows, shared, i);
    discount_.count(1);
    if (!discount_.is_due(own.totals())) continue;
    discount_.is_pooled() ? forget_in_place(discount_.keep()) : own.forget(discount_.keep());
  }
}

// Forgetting scales each past row's weight. So a model may forget once, for the whole batch, and
// then learn each row at the weight that the later forgettings would have left it. This forgets,
// and points the batch at those weights, which it keeps in `weights`.
void ModelBank::forget_and_reweight(GroupedBatch& rows, Buffer<double>& weights) {
  const Batch given = rows.batch;
  const bool pooled = discount_.is_pooled();
  weights.resize(2 * rows.size());
  double* shares = &weights[rows.size()];
  rows.batch.weights = {weights.data(), rows.size()};
  rows.shares = {shares, rows.size()};
  if (pooled) forget_in_place(discount_.keep(discount_.pooled_due(rows.size())));

  for (Group& group : rows.groups()) {
    const Totals& own = totals(group.model);
    const Index times = discount_.due(own, pooled ? rows.size() : group.rows.count);
    if (!pooled) storage_.estimators[group.model].forget(discount_.keep(times));
    group.totals = {};
    for (Index j = 0; j < group.rows.count; ++j) {
      const Index i = group.rows[j];
      shares[i] = discount_.keep(times - discount_.due(own, pooled ? i : j));
      weights[i] = given.weight(i) * shares[i];
      group.totals.add(row_totals(rows.batch, i, "x"));
    }
  }
}

void ModelBank::learn_each(const Batch& batch, const CheckedRows& each) {
  // Returns use(row), for a batch that holds model i's row alone.
  const auto with_row = [&](Index i, const auto& use) {
    const RowReader x(batch.x);
    const double reward = batch.rewards[i];
    return use(Batch::of_row(x(each.row_of(i)), reward, each.totals[i].weight));
  };
  const auto is_member_due = [&](Index i) {
    const double rows = totals(i).rows;
    if (!tuning_.is_self_tuned() && !Tuning::tests_between(rows, rows + 1)) return false;
    return with_row(
        i, [&](const Batch& row) { return needs_tuning(i, row, row.all(), each.totals[i], {}); });
  };
  const auto require_resolved = [&](const ModelBank& bank, Index i) {
    const Totals& more = each.totals[i];
    if (!may_refuse(totals(i), more, bank.prior(i)) || more.weight == 0) return;
    const RowReader x(batch.x);
    bank.storage_.with_estimator(i, [&](const Estimator& model) {
      Resolution(batch.rewards[i], more.weight).add(model, x(each.row_of(i))).require();
    });
  };

  std::vector<Index> due;
  for (Index i = 0; i < size(); ++i) {
    require_learnable(i, each.totals[i]);
    if (tuning_ && is_member_due(i)) {
      due.push_back(i);
    } else {
      require_resolved(*this, i);
    }
  }
  Index updates = size();
  for (Index i = 0; discount_ && i < size(); ++i) updates += discount_.due(totals(i), 1) * dim();
  if (!batch.x.is_dense()) separate();
  const auto copy = [this] { return *this; };
  std::optional<ModelBank> next = due.empty() ? copy_if_long(updates, size(), copy) : copy();
  if (!next) {
    const Unwatched unwatched;
    return learn_each_in_place(batch, each);
  }
  for_pools(length(due), [&](Index at) {
    with_row(due[at], [&](const Batch& row) { next->rescale_prior(due[at], row, row.all(), {}); });
    require_resolved(*next, due[at]);
  });
  next->learn_each_in_place(batch, each);
  for_pools(length(due), [&](Index at) {
    next->tune(due[at], totals(due[at]).rows);
    next->renew_radius(due[at]);
  });
  poll_before_commit();
  *this = std::move(*next);
}

void ModelBank::learn_each_in_place(const Batch& batch, const CheckedRows& each) {
  if (storage_.interleaved) {
    storage_.interleaved->learn(batch, each);
    for (Index i = 0; !radius_.fixed() && i < size(); ++i) renew_radius(i);
    return;
  }
  parallel_for(size(), update_cost(dim()), [&](Index i) {
    const RowReader x(batch.x);
    Estimator& own = storage_.estimators[i];
    const Step step = own.learn_row(x(each.row_of(i)), batch.rewards[i], each.totals[i]);
    if (discount_ && discount_.is_due(own.totals())) own.forget(discount_.keep());
    if (each.steps != nullptr) each.steps[i] = step;
    renew_radius(i);
  });
}

}  // namespace linucb::detail
