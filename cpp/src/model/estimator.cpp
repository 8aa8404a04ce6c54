// How an estimator changes: by learning, maturing, merging and forgetting.
#include "model/estimator.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/counts.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/sparse.hpp"
#include "kernels/costs.hpp"
#include "model/block_update.hpp"
#include "model/panels.hpp"
#include "model/pseudo_rows.hpp"
#include "model/resolution.hpp"

namespace linucb::detail {

Estimator::Estimator(SharedPrior prior, bool young) : dim_(prior->dim()), prior_(std::move(prior)) {
  if (!young) mature();
}

Estimator::Estimator(SharedPrior prior, const VectorView& model, const Totals& totals)
    : dim_(prior->dim()), prior_(std::move(prior)), model_(model.size), totals_(totals) {
  copy(model, model_.data());
}

// Sets θ̂ and W to the prior's. This allocates only for a young model.
void Estimator::write_prior() {
  model_.assign(model_size(dim_), 0.0);
  prior_->write(model_.data());
}

void Estimator::start_summary() {
  if (prior_->fit() && !summary_) summary_ = Summary(dim_);
}

// The two kinds of update.

Step Estimator::rotate(const VectorView& x, double y, double weight, double* gain) {
  poll(static_cast<double>(dim_ * dim_) + update_overhead);
  const std::shared_ptr<Gains> gains = link_.gains.lock();
  std::optional<Scratch<>> space;
  if (gains && gain == nullptr) gain = space.emplace(dim_).data();
  const Step step = kernels().rotate(model_.data(), dim_, x, y, weight, gain);
  if (gains) gains->record(movement_.steps, gain, std::sqrt(1 + step.variance) / std::sqrt(weight));
  // With a = √c·Wx, θ̂ moved by Wᵀa·√c·error / (1 + ‖a‖²).
  const double share = 1 / (1 + step.variance);
  const double stride = std::sqrt(std::abs(step.variance) + limit::underflow) * share;
  movement_.path += std::abs(step.error) * std::sqrt(std::abs(weight)) * stride;
  movement_.surprise += step.error * share * std::abs(weight) * step.error + limit::underflow;
  ++movement_.steps;
  return step;
}

bool Estimator::may_refuse_rows() const { return Resolution::may_fail(totals_.features, *prior_); }

void Estimator::rotate_checked(const VectorView& x, double y, double weight) {
  if (may_refuse_rows()) Resolution(y, weight).add(*this, x).require();
  rotate(x, y, weight);
}

// V += share·P and Vθ̂ += share·Pμ, by rank-one updates.
void Estimator::rotate_prior(double share) {
  const Scratch<> x(dim_);
  for (Index j = 0; j < dim_; ++j) {
    const auto [y, weight] = prior_->row(j, x.data());
    rotate({x.data(), dim_}, y, share * weight);
  }
}

// Makes one block update from the Moments that add(moments) sums, if that pays for so many rows, is
// accurate, and fits in memory. Otherwise it changes nothing, and returns false.
template <class Add>
bool Estimator::try_block(Index rows, const Add& add) {
  if (rows < block_from(dim_)) return false;
  const auto bytes = static_cast<double>(4 * sizeof(double) * dim_ * dim_);
  if (may_refuse_rows() || 2 * bytes > memory_limit()) return false;
  Moments moments(dim_);
  add(moments);
  const Scratch<> whitened(padded(dim_));
  const Scratch<> theta(dim_);
  const std::optional<double> growth = update_factor(model_.data(), dim_, moments);
  if (!growth) return false;
  kernels().whiten(model(), dim_, moments.sums(), whitened.data());
  offset_theta(whitened.data(), 1, theta.data());
  std::copy_n(theta.data(), dim_, model_.data());
  ++counts.block_updates;
  movement_.steps += std::min(rows, dim_);
  allow_growth(*growth);
  return true;
}

// Tells the search that rounding may have raised any width by this share.
void Estimator::allow_growth(double share) {
  movement_.growth *= 1 + share;
  if (!(movement_.growth < limit::max_value)) movement_ = {};
}

// Learning.

void Estimator::count(const Batch& batch, const Rows& rows, const Totals& more,
                      const VectorView& shares) {
  count(more);
  start_summary();
  if (summary_) summary_.add(batch, rows, shares);
}

void Estimator::learn(const Batch& batch, const Rows& rows, const Totals& more,
                      const VectorView& shares) {
  if (is_young() && !stays_young(more.weight > 0 ? rows.count : 0, more)) mature();
  count(batch, rows, more, shares);
  if (is_young()) return remember(batch, rows);
  if (try_block(rows.count, [&](Moments& moments) { moments.add(batch, rows); })) return;
  if (rows.count >= compress_from(dim_)) return learn_compressed(batch, rows);
  const RowReader x(batch.x);
  for (Index i = 0; i < rows.count; ++i) {
    const double weight = batch.weight(rows[i]);
    if (weight > 0) rotate_checked(x(rows[i]), batch.rewards[rows[i]], weight);
  }
}

// Learns the d rows of (R | z), from a QR factorisation of the rows (√c·x | √c·y).
void Estimator::learn_compressed(const Batch& batch, const Rows& rows) {
  std::vector<double> factor(dim_ * (dim_ + 1));
  constexpr Index block = 512;  // rows between two polls
  for (Index first = 0; first < rows.count; first += block) {
    const Rows some{rows.matrix, rows.first + first, std::min(block, rows.count - first),
                    rows.picks};
    poll(static_cast<double>(some.count) * update_cost(dim_));
    kernels().compress(batch, some, factor.data());
  }
  for (Index i = 0; i < dim_; ++i) {
    const double* row = &factor[i * (dim_ + 1)];
    rotate_checked({row, dim_}, row[dim_], 1);
  }
  // The compression rounds as an update does, so the result must resolve the original rows too.
  const RowReader x(batch.x);
  for (Index i = 0; may_refuse_rows() && i < rows.count; ++i) {
    const double weight = batch.weight(rows[i]);
    if (weight > 0) Resolution(batch.rewards[rows[i]], weight).add(*this, x(rows[i])).require();
  }
}

// The model's own rows have passed their Resolution, so those that stand for them are not checked.
void Estimator::rebuild(SharedPrior prior, const Batch& data_rows) {
  prior_ = std::move(prior);
  totals_.check_overflow({}, prior_->ridge());
  movement_ = {};
  movement_.is_from_rebuild = true;
  link_ = {};
  if (is_young()) return stays_young(0, {}) ? mature_if_inflated() : mature();
  write_prior();
  const Index n = data_rows.x.rows;
  if (!try_block(n, [&](Moments& moments) { moments.add(data_rows, data_rows.all()); })) {
    for (Index i = 0; i < n; ++i) rotate(data_rows.x.row(i), data_rows.rewards[i], 1);
  }
  if (model_defect() != nullptr) {
    fail(
        "the rewards are too large beside the features for a prior to be fitted; rescale the data");
  }
}

// Young models.

// Under a given prior the totals bound the inflation in advance. Under a fitted one that bound is
// too loose, so `mature_if_inflated` measures it afterwards.
bool Estimator::stays_young(Index rows, const Totals& more) const {
  return is_young() && length(history_) + rows <= max_young_rows(dim_) &&
         (prior_->fit() ||
          totals_.features + more.features <= limit::max_young_inflation * prior_->ridge());
}

// The factor by which the rounding errors of a young model grow: Σc·xᵀP⁻¹x under a fitted prior,
// and its upper bound Σc‖x‖²/λ under a given one.
double Estimator::inflation() const {
  const Scratch<> z(dim_);
  double sum = 0;
  for (const KeptRow& row : history_) {
    std::copy_n(row.x.get(), dim_, z.data());
    if (prior_->fit()) prior_->whiten(z.data(), 1);
    sum += row.weight * squared_norm({z.data(), dim_});
  }
  return prior_->fit() ? sum : sum / prior_->ridge();
}

void Estimator::mature_if_inflated() {
  if (prior_->fit() && inflation() > limit::max_young_inflation) mature();
}

void Estimator::mature() {
  if (!is_young()) return;
  start_summary();
  write_prior();
  learn_history(std::exchange(history_, {}));
}

void Estimator::learn_history(const History& history) {
  for (const KeptRow& row : history) rotate_checked({row.x.get(), dim_}, row.reward, row.weight);
}

void Estimator::remember(const Batch& batch, const Rows& rows) {
  const RowReader x(batch.x);
  for (Index i = 0; i < rows.count; ++i) {
    const double weight = batch.weight(rows[i]);
    if (weight == 0) continue;
    history_.push_back({KeptRow::room(dim_), batch.rewards[rows[i]], weight});
    copy(x(rows[i]), history_.back().x.get());
  }
  mature_if_inflated();
}

// Merging and forgetting.

void Estimator::count(const Estimator& merged) {
  count(merged.totals_);
  if (!merged.summary_) return;
  start_summary();
  summary_.add(merged.summary_);
}

// V ← V₁ + V₂ − P. The subtraction comes last, when V ⪰ 2P, so that it loses little accuracy.
void Estimator::merge(const Estimator& other) {
  if (!stays_young(other)) mature();
  count(other);
  if (is_young()) {
    history_.insert(history_.end(), other.history_.begin(), other.history_.end());
    return mature_if_inflated();
  }
  if (other.is_young()) return learn_history(other.history_);
  if (other.totals_.features == 0) return;

  const PseudoRows theirs = posterior_rows(other);
  const auto add = [&](Moments& moments) {
    const Batch batch = theirs.batch();
    moments.add(batch, batch.all());
    moments.subtract(*prior_);
  };
  link_ = {};
  if (!try_block(dim_, add)) {
    for (Index j = 0; j < dim_; ++j) rotate_checked(theirs.x.col(j), theirs.y[j], 1);
    rotate_prior(-1);
  }
  require_merged();
  const double condition =
      std::sqrt((prior_->max_eigenvalue() + other.totals_.features) / prior_->ridge());
  const auto steps = static_cast<std::int64_t>(other.totals_.rows) + 2 * dim_;
  allow_growth(rounding_allowance(dim_, steps) * condition);
}

void Estimator::scale(double keep) {
  const double stretch = 1 / std::sqrt(keep);
  for (Index i = 0; i < dim_; ++i) {
    auto w = factor_row(model_.data(), dim_, i);
    const double least = limit::negligible * w[i];
    for (double& value : w) value = stretch * flushed(value, least);
    model_[i] = flushed(model_[i]);
  }
  totals_.scale(keep);
  summary_.scale(keep);
  link_ = {};
  movement_.kept *= keep;
  if (movement_.kept < limit::decayed) movement_ = {};
}

void Estimator::forget(double keep) {
  // With no features in its totals a model's V is the prior, which is left as it is, to the bit.
  if (!is_young() && keep > 0 && totals_.features > 0) {
    return in_stages(keep, [this](double stage) {
      scale(stage);
      try {
        if (try_block(dim_, [&](Moments& moments) { moments.add(*prior_, 1 - stage); })) return;
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): rotations need no memory
      }
      rotate_prior(1 - stage);
    });
  }
  if (keep == 0) totals_ = {totals_.rows};
  totals_.scale(keep);
  summary_.scale(keep);
  if (is_young()) {
    for (KeptRow& row : history_) row.weight = flushed(row.weight * keep);
    const auto is_gone = [](const KeptRow& row) { return row.weight == 0; };
    history_.erase(std::remove_if(history_.begin(), history_.end(), is_gone), history_.end());
  } else if (keep == 0) {
    write_prior();
    movement_ = {};
  }
}

void Estimator::widen_from(const Estimator& narrower) {
  for (Index i = 0; i < narrower.dim_; ++i) {
    factor_row(model_.data(), dim_, i) = factor_row(narrower.model(), narrower.dim_, i);
    model_[i] = narrower.model_[i];
  }
  totals_ = narrower.totals_;
}

}  // namespace linucb::detail
