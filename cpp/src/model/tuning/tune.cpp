// When a bank tunes itself, and how it then gives its models another prior.
#include "base/sparse.hpp"
#include "base/threads.hpp"
#include "model/bank.hpp"
#include "model/pseudo_rows.hpp"
#include "model/tuning/self_tuning.hpp"

namespace linucb::detail {
namespace {

Summary summary_of(Span<const Estimator> models, Index dim) {
  Summary sum(dim);
  for (const Estimator& model : models) sum.add(model.summary());
  return sum;
}

Summary summary_of(const Batch& batch, const Rows& rows) {
  Summary sum(rows.matrix.cols);
  sum.add(batch, rows);
  return sum;
}

}  // namespace

bool ModelBank::is_due(Index model, const Batch& batch, const Rows& rows,
                       const MatrixView& shared) const {
  if (!tuning_.is_self_tuned()) {
    const double before = totals(model).rows;
    return Tuning::tests_between(before, before + static_cast<double>(rows.count));
  }
  const Fit& fit = *prior(model).fit();
  double count = tuning_.is_pooled ? pooled_rows_ : (*this)[model].summary().rows();
  const RowReader x(rows.matrix);
  for (Index at = 0; at < rows.count; ++at) {
    const Index i = rows[at];
    if (batch.weight(i) == 0) continue;
    const double y = batch.rewards[i];
    if (++count >= fit.due || y < fit.least_reward || y > fit.most_reward) return true;
    if (fit.is_refuted_by(x(i))) return true;
    if (coupling_ && coupling_->shared.prior().fit()->is_refuted_by(RowReader(shared)(i)))
      return true;
  }
  return false;
}

// As `is_due`, but false for a test of the bound that is known to pass, as most do. A tuning is
// made on a copy, which sends the search no Gains, and the search is then far slower. So a trial
// model learns the rows first, if they are few.
bool ModelBank::needs_tuning(Index model, const Batch& batch, const Rows& rows, const Totals& more,
                             const MatrixView& shared) const {
  if (!is_due(model, batch, rows, shared)) return false;
  const bool forgets =
      discount_ && discount_.due(totals(model), tuning_.is_pooled ? batch.x.rows : rows.count) > 0;
  if (tuning_.is_self_tuned() || forgets || storage_.is_young(model) ||
      rows.count >= block_from(dim())) {
    return true;
  }
  Estimator trial = storage_.copy(model);
  trial.learn(batch, rows, more);
  return tuning_.doublings_for(trial, trial.model(), totals(model).rows) > prior(model).doublings();
}

std::vector<ModelBank::Due> ModelBank::due_among(GroupedBatch& rows,
                                                 const MatrixView& shared) const {
  std::vector<Due> due;
  const Span<Group> groups = rows.groups();
  const Rows all = rows.batch.all();
  const bool together = tuning_.refits_all_at_once();
  for (Index i = 0; i < (together ? 1 : groups.size); ++i) {
    const auto& [model, own, more] = groups[i];
    if (needs_tuning(model, rows.batch, together ? all : own, more, shared)) {
      due.push_back({i, together ? all : own, totals(model).rows});
    }
  }
  return due;
}

// Comes before a pool learns rows that bring a refit. Under a prior in quite other units they would
// be lost to rounding, so the pool first gets the typical prior for all its rows, old and new. That
// is skipped if the present prior is near enough, and the rebuild would not be cheap.
void ModelBank::rescale_prior(Index model, Summary rows, Summary shared_rows) {
  const Span<Estimator> pool = pool_of(model);
  const Summary earlier = summary_of(pool, dim());
  rows.add(earlier);
  Fit fit = typical_fit(rows);
  const bool is_cheap = earlier.rows() == 0 || (!tuning_.is_pooled && pool[0].is_young());
  const bool is_far = prior_of_pool(model)->fit()->is_far_from(fit);
  if (!coupling_) {
    if (is_cheap || is_far) set_prior(model, prior_of(std::move(fit)));
    return;
  }
  shared_rows.add(coupling_->shared.summary());
  Fit shared_fit = typical_shared_fit(shared_rows, fit);
  if (is_cheap || is_far || coupling_->shared.prior().fit()->is_far_from(shared_fit)) {
    set_prior(model, prior_of(std::move(fit)), prior_of(std::move(shared_fit)));
  }
}

void ModelBank::rescale_prior(Index model, const Batch& batch, const Rows& rows,
                              const MatrixView& shared) {
  if (!tuning_.is_self_tuned()) return;
  rescale_prior(model, summary_of(batch, rows),
                coupling_ ? summary_of(batch, {shared, 0, rows.count}) : Summary());
}

// Gives a pool and that of the other bank one prior, so that they can be merged.
void ModelBank::align_priors(ModelBank& other, Index model) {
  if (!tuning_.is_pooled && other.totals(model).rows == 0) return;
  if (tuning_.is_self_tuned()) {
    rescale_prior(model, summary_of(other.pool_of(model), dim()),
                  coupling_ ? other.coupling_->shared.summary() : Summary());
  } else if (tuning_ &&
             other.prior_of_pool(model)->doublings() > prior_of_pool(model)->doublings()) {
    set_prior(model, tuning_.raised(*first_prior_, other.prior_of_pool(model)->doublings()));
  }
  other.set_prior(model, prior_of_pool(model),
                  coupling_ ? coupling_->shared.shared_prior() : nullptr);
}

// Refits a pool, or tests its bound on this model's rows, of which it had `rows_before`.
void ModelBank::tune(Index model, double rows_before) {
  if (tuning_.is_self_tuned()) {
    const Span<Estimator> pool = pool_of(model);
    const Summary rows = summary_of(pool, dim());
    const SharedPrior fitted =
        coupling_ ? refit(tuning_, pool, rows, *coupling_) : refit(tuning_, pool, rows);
    if (!tuning_.is_pooled) return;
    storage_.set_prior(fitted);
    pooled_rows_ = rows.rows();
    return;
  }
  const Scratch<> estimate(dim());
  theta(model, estimate.data());
  const int doublings = storage_.with_estimator(model, [&](const Estimator& own) {
    return tuning_.doublings_for(own, estimate.data(), rows_before);
  });
  if (doublings > prior(model).doublings())
    set_prior(model, tuning_.raised(*first_prior_, doublings));
}

void ModelBank::tune_all() {
  if (tuning_.refits_all_at_once()) return tune(0);
  for_pools(size(), [&](Index i) {
    if (totals(i).rows > 0) tune(i);
  });
}

// Builds a pool again on another prior, and the hybrid's shared part on `of_shared`.
void ModelBank::set_prior(Index model, const SharedPrior& prior, const SharedPrior& of_shared) {
  if (tuning_.is_pooled) storage_.set_prior(prior);
  if (coupling_) {
    const Span<Estimator> arms = pool_of(model);
    return coupling_->rebuild(arms, data_rows(*coupling_, arms), prior, of_shared);
  }
  const Index first = tuning_.is_pooled ? 0 : model;
  parallel_for(tuning_.is_pooled ? size() : 1, refit_cost(dim()), [&](Index i) {
    Estimator own = storage_.take(first + i);
    if (own.is_young()) {
      own.rebuild(prior, {});
    } else if (own.prior().equals(*prior)) {
      own.adopt(prior);
    } else {
      own.rebuild(prior, data_rows(own).batch());
    }
    storage_.put(first + i, std::move(own));
  });
}

Span<Estimator> ModelBank::pool_of(Index model) {
  return tuning_.is_pooled ? Span<Estimator>(storage_.estimators)
                           : Span(&storage_.estimators[model], 1);
}

const SharedPrior& ModelBank::prior_of_pool(Index model) const {
  return tuning_.is_pooled ? storage_.prior() : storage_.prior(model);
}

// Calls body(i) for each i < count, to tune a pool. Only self-tuned members can be tuned in
// parallel. A rise of the bound may change all the named arms, or members that are interleaved.
void ModelBank::for_pools(Index count, const std::function<void(Index)>& body) const {
  const bool in_turn = tuning_.is_pooled || !tuning_.is_self_tuned();
  parallel_for(count, in_turn ? 0 : refit_cost(dim()), body);
}

}  // namespace linucb::detail
