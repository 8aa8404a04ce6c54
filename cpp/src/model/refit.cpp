// How a bank gives its models another prior. These calls may fail half done, so callers
// make them on a copy. A "group" is the models that have one prior: all the named arms, or one
// member.
#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "model/bank.hpp"
#include "model/evidence.hpp"
#include "model/self_tuning.hpp"

namespace linucb::detail {
namespace {

SharedPrior share(Fit fit) { return std::make_shared<const Prior>(std::move(fit)); }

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

SharedPrior Tuning::cold_prior(Index dim) const {
  const Summary none(dim);
  return share(completed(*this, typical_fit(none), {}, none, {}));
}

Span<Estimator> ModelBank::group_of(Index model) {
  return tuning_.is_pooled ? Span<Estimator>(storage_.estimators)
                           : Span(&storage_.estimators[model], 1);
}

const SharedPrior& ModelBank::prior_of_group(Index model) const {
  return tuning_.is_pooled ? storage_.prior() : storage_.prior(model);
}

void ModelBank::set_prior(Index model, const SharedPrior& prior, const SharedPrior& of_shared) {
  if (tuning_.is_pooled) storage_.set_prior(prior);
  if (coupling_) {
    const Span<Estimator> arms = group_of(model);
    return coupling_->rebuild(arms, coupling_->evidence(arms), prior, of_shared);
  }
  const Index first = tuning_.is_pooled ? 0 : model;
  parallel_for(tuning_.is_pooled ? size() : 1, refit_cost(dim()), [&](Index i) {
    Estimator own = storage_.take(first + i);
    if (own.is_young()) {
      own.rebuild(prior, {});
    } else if (own.prior().equals(*prior)) {
      own.adopt(prior);
    } else {
      own.rebuild(prior, evidence_of(own).batch());
    }
    storage_.put(first + i, std::move(own));
  });
}

// Rows that a model learns under a prior in quite other units are lost in its rounding.
void ModelBank::make_ready_for(Index model, Summary rows, Summary shared_rows) {
  const Span<Estimator> group = group_of(model);
  const Summary earlier = summary_of(group, dim());
  rows.add(earlier);
  Fit fit = typical_fit(rows);
  const bool is_cheap = earlier.rows() == 0 || (!tuning_.is_pooled && group[0].is_young());
  const bool is_far = prior_of_group(model)->fit()->is_far_from(fit);
  if (!coupling_) {
    if (is_cheap || is_far) set_prior(model, share(std::move(fit)));
    return;
  }
  shared_rows.add(coupling_->shared.summary());
  Fit shared_fit = typical_shared_fit(shared_rows, fit);
  if (is_cheap || is_far || coupling_->shared.prior().fit()->is_far_from(shared_fit)) {
    set_prior(model, share(std::move(fit)), share(std::move(shared_fit)));
  }
}

void ModelBank::make_ready_for(Index model, const Batch& batch, const Rows& rows,
                               const MatrixView& shared) {
  if (!tuning_.is_self_tuned()) return;
  make_ready_for(model, summary_of(batch, rows),
                 coupling_ ? summary_of(batch, {shared, 0, rows.count}) : Summary());
}

void ModelBank::align_priors(ModelBank& other, Index model) {
  if (!tuning_.is_pooled && other.totals(model).rows == 0) return;
  if (tuning_.is_self_tuned()) {
    make_ready_for(model, summary_of(other.group_of(model), dim()),
                   coupling_ ? other.coupling_->shared.summary() : Summary());
  } else if (tuning_ &&
             other.prior_of_group(model)->doublings() > prior_of_group(model)->doublings()) {
    set_prior(model, tuning_.raised(*first_prior_, other.prior_of_group(model)->doublings()));
  }
  other.set_prior(model, prior_of_group(model),
                  coupling_ ? coupling_->shared.shared_prior() : nullptr);
}

void ModelBank::refit(Index model) {
  const Span<Estimator> group = group_of(model);
  const Summary rows = summary_of(group, dim());
  const Prior typical(typical_fit(rows));
  std::vector<Evidence> evidence(group.size);
  StrengthSearch search(typical, group.size, true);
  parallel_for(group.size, refit_cost(dim()), [&](Index i) {
    evidence[i] = evidence_of(group[i]);
    search.take(i, evidence[i].x, evidence[i].errors(typical));
  });
  const Fit& fit = *typical.fit();
  const double total = has_varied(rows, fit) ? rows.squares_about(fit.level) : 0;
  const Strength best = search.best(total, freedom_of(rows, fit), tuning_.is_pooled);
  const Strength safe = tuning_.is_pooled ? search.for_named_arms(best, group)
                                          : search.for_one_model(best, rows.count());

  const SharedPrior prior = share(completed(tuning_, fit, group, rows, safe));
  parallel_for(group.size, refit_cost(dim()),
               [&](Index i) { group[i].rebuild(prior, evidence[i].batch()); });
  if (!tuning_.is_pooled) return;
  storage_.set_prior(prior);
  pooled_rows_ = rows.rows();
}

// The shared part's prior is fitted first, beside arms with a typical one. Then the arms' prior is
// fitted to what the shared part leaves.
void ModelBank::refit_coupled() {
  const Span<Estimator> arms = group_of(0);
  Estimator& shared = coupling_->shared;
  const Summary rows = summary_of(arms, dim());
  const SharedPrior typical = share(typical_fit(rows));
  const Fit& fit = *typical->fit();
  const SharedPrior shared_typical = share(typical_shared_fit(shared.summary(), fit));
  const Fit& with_level = typical->is_centred() ? fit : *shared_typical->fit();
  const double freedom = freedom_of(shared.summary(), with_level);
  const CoupledEvidence evidence = coupling_->evidence(arms);
  coupling_->rebuild(arms, evidence, typical, shared_typical);

  const Evidence common = evidence_of(shared);
  StrengthSearch first(*shared_typical, 1, false);
  first.take(0, common.x, common.errors(*shared_typical));
  const Strength of_shared =
      first.best(has_varied(rows, with_level) ? coupling_->unexplained : 0, freedom, true);
  const SharedPrior shared_prior =
      share(strengthened(*shared_typical->fit(), of_shared.multiple, shared.summary()));
  shared.rebuild(shared_prior, common.batch());

  const auto theta = Eigen::VectorXd::Map(shared.model(), shared_dim());
  const Eigen::VectorXd at_centre =
      Eigen::MatrixXd::Map(coupling_->blank_regression.data(), dim(), shared_dim()) * theta;
  StrengthSearch second(*typical, arms.size, false);
  parallel_for(arms.size, refit_cost(dim()), [&](Index i) {
    const Evidence& own = evidence.arms[i];
    const Eigen::VectorXd explained =
        own.shared.transpose() * theta - own.x.transpose() * at_centre;
    second.take(i, own.x, own.errors(*typical) - explained);
  });
  const Strength best = second.best(
      of_shared.squares > 0 ? of_shared.squares + second.explained(1) : 0, freedom, true);

  storage_.set_prior(share(completed(tuning_, fit, arms, rows, best)));
  coupling_->rebuild(arms, evidence, storage_.prior(), shared_prior);
  pooled_rows_ = rows.rows();
}

}  // namespace linucb::detail
