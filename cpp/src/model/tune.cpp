// When a bank tunes itself, and which of its models.
#include "base/sparse.hpp"
#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "model/bank.hpp"

namespace linucb::detail {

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

// A bound passes most tests. But a tuning is made on a copy, which sends the search no Gains, and
// the search is then far slower. So a few rows are first tried alone, and as a rule learned in
// place.
bool ModelBank::needs_tuning(Index model, const Batch& batch, const Rows& rows, const Totals& more,
                             const MatrixView& shared) const {
  if (!is_due(model, batch, rows, shared)) return false;
  const bool forgets =
      discount_ && discount_.due(totals(model), tuning_.is_pooled ? batch.x.rows : rows.count) > 0;
  if (tuning_.is_self_tuned() || forgets || storage_.is_young(model) ||
      rows.count >= block_from(dim())) {
    return true;
  }
  Estimator trial = storage_.with_estimator(model, [](const Estimator& own) { return own; });
  trial.learn(batch, rows, more);
  return tuning_.doublings_for(trial, trial.model(), totals(model).rows) > prior(model).doublings();
}

std::vector<ModelBank::Due> ModelBank::due_among(GroupedBatch& rows,
                                                 const MatrixView& shared) const {
  std::vector<Due> due;
  const Span<Group> groups = rows.groups();
  const Rows all{rows.batch.x, 0, rows.size()};
  const bool together = tuning_.refits_all_at_once();
  for (Index i = 0; i < (together ? 1 : groups.size); ++i) {
    const auto& [model, own, more] = groups[i];
    if (needs_tuning(model, rows.batch, together ? all : own, more, shared)) {
      due.push_back({i, together ? all : own, totals(model).rows});
    }
  }
  return due;
}

void ModelBank::tune(Index model, double rows_before) {
  if (tuning_.is_self_tuned()) return coupling_ ? refit_coupled() : refit(model);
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
  for_groups(size(), [&](Index i) {
    if (totals(i).rows > 0) tune(i);
  });
}

// Only self-tuned members are tuned at once. A rise of the bound may change the prior of all the
// named arms, or a vector of interleaved members.
void ModelBank::for_groups(Index count, const std::function<void(Index)>& body) const {
  const bool in_turn = tuning_.is_pooled || !tuning_.is_self_tuned();
  parallel_for(count, in_turn ? 0 : refit_cost(dim()), body);
}

}  // namespace linucb::detail
