// How a bank applies checked rows, all or nothing, and forgets when its discount is due.

#include "base/counts.hpp"
#include "base/sparse.hpp"
#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "model/bank.hpp"
#include "model/resolution.hpp"

namespace linucb::detail {
namespace {

// The factor 2 is for sums that are taken in another order.
bool is_in_doubt(const Totals& own, const Totals& more, const Prior& prior) {
  return Resolution::is_in_doubt(2 * (own.features + more.features), prior);
}

// The rows whose weight is above 0.
double count_weighty(const Batch& batch) {
  Index count = 0;
  for (Index i = 0; i < batch.x.rows; ++i) count += batch.weight(i) > 0 ? 1 : 0;
  return static_cast<double>(count);
}

}  // namespace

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

// The times that the discount falls due within a batch, counted once for each model that forgets.
Index ModelBank::count_forgettings(GroupedBatch& rows) const {
  if (!discount_) return 0;
  if (discount_.is_pooled()) return discount_.pooled_due(rows.size()) * size();
  Index count = 0;
  for (const Group& group : rows.groups())
    count += discount_.due(totals(group.model), group.rows.count);
  return count;
}

bool ModelBank::try_plain_row(Index i, const VectorView& x, double y, const Totals& more,
                              Step* step) {
  if (discount_ || coupling_ || storage_.interleaved || more.weight == 0) return false;
  Estimator& own = storage_.estimators[i];
  if (own.is_young() || is_in_doubt(own.totals(), more, own.prior())) return false;
  require_learnable(i, more);
  Step taken{};
  if (tuning_) {
    const Batch row = Batch::of_row(x, y, more.weight);
    if (is_due(i, row, {row.x, 0, 1}, {})) return false;
    Workspace::of_this_thread();  // which must not be allocated once a model has changed
    const Unwatched unwatched;
    own.summarise(row, {row.x, 0, 1});
    pooled_rows_ += tuning_.refits_all_at_once() ? 1 : 0;
    taken = own.rotate(x, y, more.weight);
  } else {
    taken = own.rotate(x, y, more.weight);  // which polls and allocates before it changes anything
  }
  own.count(more);
  renew_radius(i);
  if (step != nullptr) *step = taken;
  ++counts.plain_rows;
  return true;
}

void ModelBank::learn(GroupedBatch& rows, const MatrixView& shared) {
  const Span<Group> groups = rows.groups();
  bool allocates = false;
  bool may_refuse = false;
  Index maturing = 0;
  for (const Group& group : groups) {
    require_learnable(group.model, group.totals);
    const bool is_young = storage_.is_young(group.model);
    allocates = allocates || is_young || (!coupling_ && group.rows.count >= block_from(dim()));
    maturing += is_young && !(*this)[group.model].stays_young(group.rows.count, group.totals);
    may_refuse = may_refuse || is_in_doubt(totals(group.model), group.totals, prior(group.model));
  }
  require_room_to_mature(maturing);
  if (coupling_) {
    const Estimator& part = coupling_->shared;
    const Totals more = batch_totals({shared, rows.batch.rewards, rows.batch.weights}, "shared");
    part.totals().check_overflow(more, part.prior().ridge());
    may_refuse = may_refuse || is_in_doubt(part.totals(), more, part.prior());
  }
  const Index forgettings = count_forgettings(rows);
  const bool reweights = forgettings > 0 && rows.size() >= compress_from(dim());
  const std::vector<Due> due = tuning_ ? due_among(rows, shared) : std::vector<Due>();
  const bool refits = !due.empty() && tuning_.is_self_tuned();
  const bool changes_all = (forgettings > 0 || refits) && tuning_.is_pooled;

  const auto apply = [&](ModelBank& bank) {
    const auto for_due = [&](const auto& body) {
      if (due.empty()) return;
      bank.for_groups(length(due), [&](Index i) { body(groups[due[i].group].model, due[i]); });
    };
    for_due([&](Index model, const Due& own) {
      bank.make_ready_for(model, rows.batch, own.rows, shared);
    });
    if (tuning_.refits_all_at_once()) bank.pooled_rows_ += count_weighty(rows.batch);
    Buffer<double> weights;
    if (reweights) bank.forget_and_reweight(rows, weights);
    if (forgettings > 0 && !reweights) {
      bank.learn_and_forget_in_turn(rows, shared);
    } else {
      bank.learn_without_forgetting(rows, shared);
    }
    for_due([&](Index model, const Due& own) { bank.tune(model, own.rows_before); });
    if (changes_all) return bank.set_radius(radius_);
    for (const Group& group : groups) bank.renew_radius(group.model);
  };

  const Index changed = changes_all ? size() : groups.size;
  std::vector<Index> copied;
  const auto copy = [&] {
    for (Index i = 0; i < changed; ++i) copied.push_back(changes_all ? i : groups[i].model);
    return ModelBank(*this, copied);
  };
  // Reweighting allocates too, and interleaved models cannot learn one by one.
  const bool needs_copy =
      may_refuse || allocates || reweights || !due.empty() || storage_.interleaved;
  auto copies =
      needs_copy ? copy() : copy_if_long(rows.size() + forgettings * dim(), changed, copy);
  if (!copies) {
    Workspace::of_this_thread();  // which must not be allocated once a model has changed
    const Unwatched unwatched;
    return apply(*this);
  }
  for (Index i = 0; !changes_all && i < groups.size; ++i) groups[i].model = i;  // among the copies
  apply(*copies);
  commit_learned(copied, std::move(*copies));
}

// If the copies of some named arms have raised the bound, the other arms follow.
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

void ModelBank::learn_row(const GroupedBatch& rows, const MatrixView& shared, Index i) {
  const Batch& batch = rows.batch;
  const Index model = rows.model_of(i);
  Estimator& own = storage_.estimators[model];
  const Totals more = row_totals(batch, i, "x");
  own.summarise(batch, {batch.x, i, 1}, rows.shares);
  if (!coupling_) return own.learn(batch, {batch.x, i, 1}, more);

  const double weight = batch.weight(i);
  own.count(more);
  const Batch common{shared, batch.rewards, batch.weights};
  coupling_->shared.count(row_totals(common, i, "shared"));
  coupling_->shared.summarise(common, {shared, i, 1}, rows.shares);
  const RowReader x(batch.x);
  const RowReader s(shared);
  if (weight > 0) coupling_->resolve_and_rotate(model, own, x(i), s(i), batch.rewards[i], weight);
}

void ModelBank::learn_without_forgetting(GroupedBatch& rows, const MatrixView& shared) {
  const Span<Group> groups = rows.groups();
  const auto learn_group = [&](Index i) {
    Estimator& own = storage_.estimators[groups[i].model];
    own.summarise(rows.batch, groups[i].rows, rows.shares);
    own.learn(rows.batch, groups[i].rows, groups[i].totals);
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
// and gives the batch those weights.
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
  // Calls use(own, rows) with model i's row as a batch.
  const auto with_row = [&](Index i, const auto& use) {
    const double reward = batch.rewards[i];
    const double weight = batch.weight(i);
    const Batch own{batch.x.slice(each.row_of(i), 1), {&reward, 1}, {&weight, 1}};
    return use(own, Rows{own.x, 0, 1});
  };
  const auto is_member_due = [&](Index i) {
    const double rows = totals(i).rows;
    if (!tuning_.is_self_tuned() && !Tuning::tests_between(rows, rows + 1)) return false;
    return with_row(i, [&](const Batch& own, const Rows& row) {
      return needs_tuning(i, own, row, each.totals[i], {});
    });
  };
  const auto require_resolved = [&](const ModelBank& bank, Index i) {
    if (!is_in_doubt(totals(i), each.totals[i], bank.prior(i)) || batch.weight(i) == 0) return;
    bank.storage_.with_estimator(i, [&](const Estimator& model) {
      const RowReader x(batch.x);
      Resolution(batch.rewards[i], batch.weight(i)).add(model, x(each.row_of(i))).require();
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
  for_groups(length(due), [&](Index at) {
    with_row(due[at], [&](const Batch& own, const Rows& row) {
      next->make_ready_for(due[at], own, row, {});
    });
    require_resolved(*next, due[at]);
  });
  next->learn_each_in_place(batch, each);
  for_groups(length(due), [&](Index at) {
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
    const RowReader rows(batch.x);
    const VectorView x = rows(each.row_of(i));
    const double reward = batch.rewards[i];
    const double weight = batch.weight(i);
    Estimator& own = storage_.estimators[i];
    const Step step = weight > 0 ? own.rotate(x, reward, weight) : Step{};
    own.count(each.totals[i]);
    const Batch row = Batch::of_row(x, reward, weight);
    own.summarise(row, {row.x, 0, 1});
    if (discount_ && discount_.is_due(own.totals())) own.forget(discount_.keep());
    if (each.steps != nullptr) each.steps[i] = step;
    renew_radius(i);
  });
}

}  // namespace linucb::detail
