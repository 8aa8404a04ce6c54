// How a bank learns: it checks every row, sorts the rows by model, and only then changes a model.
#include <algorithm>
#include <limits>
#include <numeric>

#include "base/sparse.hpp"
#include "base/threads.hpp"
#include "model/bank.hpp"

namespace linucb::detail {

// A copy of the models that learn, made by copy(), if the work is long enough to be interrupted and
// the copy fits in memory. `rows` counts its rank-one updates.
template <class Copy>
std::optional<ModelBank> ModelBank::copy_if_long(Index rows, Index models, const Copy& copy) const {
  const bool copy_is_cheap = rows >= interrupts::rows_for_copy * models;
  const double most = copy_is_cheap ? interrupts::max_batch_in_place : interrupts::max_in_place;
  const double each = update_cost(dim() + shared_dim()) + (coupling_ ? interrupts::coupled_row : 0);
  if (rows == 1 || static_cast<double>(rows) * each <= most) return std::nullopt;
  try {
    return has_room_for(bytes(models)) ? std::optional(copy()) : std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

void ModelBank::learn(Index model, const Observations& rows) {
  require_model(model);
  const Batch& batch = rows.batch;
  Group all{model, {batch.x, 0, batch.x.rows}, batch_totals(batch, dim(), rows.argument)};
  learn({rows, {&all, 1}, {}});
}

void ModelBank::learn(Span<const Index> models, const Observations& rows) {
  const Batch& batch = rows.batch;
  require_shapes(batch, dim(), rows.argument);
  require_size("arm", models.size, batch.x.rows, "labels, one for each row");
  require_between<Index>("the number of rows", models.size, 0,
                         std::numeric_limits<std::uint32_t>::max());

  // A counting sort, with a bin for each model that a short batch names, and else for every model.
  const bool is_short = listing::ratio * models.size < size();
  std::vector<Index> bins(is_short ? models.size : size());
  if (is_short) {
    std::partial_sort_copy(models.begin(), models.end(), bins.begin(), bins.end());
  } else {
    std::iota(bins.begin(), bins.end(), 0);
  }
  const auto bin_of = [&](Index model) {
    return is_short ? std::lower_bound(bins.begin(), bins.end(), model) - bins.begin() : model;
  };
  std::vector<Totals> sums(bins.size());
  for (Index i = 0; i < models.size; ++i) {
    require_model(models[i]);
    sums[bin_of(models[i])].add(row_totals(batch, i, rows.argument));
  }
  std::vector<std::uint32_t> sorted(models.size);
  std::vector<Index> next(bins.size());
  std::vector<Group> groups;
  for (Index bin = 0, first = 0; bin < length(bins); ++bin) {
    const auto count = static_cast<Index>(sums[bin].rows);
    if (count > 0) groups.push_back({bins[bin], {batch.x, first, count, sorted.data()}, sums[bin]});
    next[bin] = std::exchange(first, first + count);
  }
  for (std::uint32_t i = 0; i < models.size; ++i) {
    poll(5);
    sorted[next[bin_of(models[i])]++] = i;
  }
  learn({rows, groups, models});
}

Index ModelBank::Lesson::place_of(Index row) const {
  const auto is_before = [&](const Group& group) { return group.model < models[row]; };
  return std::partition_point(groups.begin(), groups.end() - 1, is_before)->place;
}

void ModelBank::require_shared(const Observations& rows) const {
  const Batch& batch = rows.batch;
  require_size("shared", rows.shared.rows, batch.x.rows, "rows, one for each context");
  const Totals more =
      batch_totals({rows.shared, batch.rewards, batch.weights}, shared_dim(), "shared");
  coupling_->shared.totals().check_overflow(more, prior_->ridge());
}

void ModelBank::learn(const Lesson& lesson) {
  const Span<Group> groups = lesson.groups;
  bool compresses = false;
  for (const Group& group : groups) {
    require_learnable(group.model, group.totals);
    compresses = compresses || (!coupling_ && group.rows.count >= compress_from(dim()));
  }
  if (coupling_) require_shared(lesson.rows);

  const Index forgets = discount_ ? forgettings(lesson) : 0;
  const bool reweights = forgets > 0 && lesson.size() >= compress_from(dim());
  const auto teach = [&](ModelBank& bank) {
    if (forgets == 0) return bank.learn_without_forgetting(lesson);
    if (reweights) return bank.forget_and_learn_reweighted(lesson);
    bank.learn_and_forget_in_turn(lesson);
  };

  const bool changes_all = forgets > 0 && discount_.is_pooled();
  const Index changed = changes_all ? size() : groups.size;
  std::vector<Index> touched;
  const auto copy = [&] {
    for (Index i = 0; i < changed; ++i) touched.push_back(changes_all ? i : groups[i].model);
    return ModelBank(*this, touched);
  };
  // The first two allocate, and interleaved models cannot learn one by one.
  const bool needs_copy = compresses || reweights || interleaved_;
  auto copies = needs_copy ? copy() : copy_if_long(lesson.size() + forgets * dim(), changed, copy);
  if (!copies) {
    Workspace::of_this_thread();  // which must not be allocated once a model has changed
    poll_before_change();
    const Unwatched unwatched;
    return teach(*this);
  }
  for (Index i = 0; !changes_all && i < groups.size; ++i) groups[i].place = i;
  teach(*copies);
  poll_before_change();
  put_back(touched, std::move(*copies));
}

// It leaves the radius.
void ModelBank::learn_row(Index place, const Observations& rows, Index i) {
  const Batch& batch = rows.batch;
  const RowReader x(batch.x);
  const double weight = batch.weight(i);
  Estimator& own = separate_[place];
  own.count(row_totals(batch, i, rows.argument));
  if (coupling_) {
    coupling_->shared.count(row_totals({rows.shared, batch.rewards, batch.weights}, i, "shared"));
    const RowReader shared(rows.shared);
    if (weight > 0) coupling_->rotate(place, own, x(i), shared(i), batch.rewards[i], weight);
  } else if (weight > 0) {
    own.rotate(x(i), batch.rewards[i], weight);
  }
}

// Coupled models take the rows in order, since each changes the shared part.
void ModelBank::learn_without_forgetting(const Lesson& lesson) {
  for (Index i = 0; coupling_ && i < lesson.size(); ++i) {
    learn_row(lesson.place_of(i), lesson.rows, i);
  }
  for (const Group& group : lesson.groups) {
    if (!coupling_) separate_[group.place].learn(lesson.rows.batch, group.rows, group.totals);
    update_radius(group.place);
  }
  discount_.count(lesson.size());
}

void ModelBank::learn_each(const Observations& rows) {
  const Batch& batch = rows.batch;
  require_size(rows.argument, batch.x.rows, size(), "rows, one for each policy");
  require_shapes(batch, dim(), rows.argument);
  const Scratch<Totals> more(size());
  row_totals(batch, rows.argument, more.data());
  const CheckedRows each{batch, {batch.x, 0, size()}, more.data()};
  if (batch.x.is_sparse()) separate();
  Index updates = size();
  for (Index i = 0; discount_ && i < size(); ++i) updates += discount_.due(totals(i), 1) * dim();
  auto next = copy_if_long(updates, size(), [this] { return *this; });
  if (!next) {
    poll_before_change();
    const Unwatched unwatched;
    return learn_each(each, nullptr);
  }
  next->learn_each(each, nullptr);
  poll_before_change();
  discard(std::exchange(*this, std::move(*next)));
}

void ModelBank::learn_each(const CheckedRows& each, Step* steps) {
  const Index n = size();
  for (Index i = 0; i < n; ++i) require_learnable(i, each.totals[i]);
  if (interleaved_) interleaved_->learn(each, steps);
  if (interleaved_ && radius_.is_fixed()) return;
  parallel_for(n, update_cost(interleaved_ ? 0 : dim()), [&](Index i) {
    if (!interleaved_) {
      const RowReader rows(each.rows.matrix);
      const VectorView x = rows(each.rows[i]);
      const double weight = each.batch.weight(i);
      const Step step = weight > 0 ? separate_[i].rotate(x, each.batch.rewards[i], weight) : Step{};
      separate_[i].count(each.totals[i]);
      if (discount_ && discount_.is_due(totals(i))) separate_[i].forget(discount_.keep());
      if (steps != nullptr) steps[i] = step;
    }
    update_radius(i);
  });
}

}  // namespace linucb::detail
