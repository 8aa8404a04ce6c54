#include "model/estimator.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>
#include <string>

#include "base/counts.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/sparse.hpp"
#include "kernels/costs.hpp"
#include "linucb/runtime.hpp"
#include "model/block_update.hpp"
#include "model/panels.hpp"
#include "model/resolution.hpp"

namespace linucb::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// The panel of W from row `top` on, up to its last diagonal entry. Rows past d are 0.
auto factor_panel(const double* model, Index d, Index top) {
  return Eigen::Matrix<double, panel, Eigen::Dynamic>::Map(model + entry(d, top, 0), panel,
                                                           std::min(d, top + panel));
}

MatrixXd lower_factor(const Estimator& estimator) {
  MatrixXd l(estimator.dim(), estimator.dim());
  estimator.write_cholesky(l.data());
  return l;
}

std::vector<double> by_rows(const MatrixXd& matrix) {
  std::vector<double> values(matrix.size());
  MatrixXd::Map(values.data(), matrix.cols(), matrix.rows()) = matrix.transpose();
  return values;
}

}  // namespace

void unpack(const double* model, Index d, double* w) {
  auto dense = MatrixXd::Map(w, d, d);
  for (Index i = 0; i < d; ++i) {
    dense.col(i).head(i).setZero();
    dense.row(i).head(i + 1) = factor_row(model, d, i);
  }
}

std::uint64_t Movement::new_origin() {
  static std::atomic<std::uint64_t> count{0};
  return count.fetch_add(1, std::memory_order_relaxed);
}

Estimator::Estimator(SharedPrior prior, bool young) : dim_(prior->dim()), prior_(std::move(prior)) {
  if (!young) mature();
}

Estimator::Estimator(SharedPrior prior, const VectorView& model, const Totals& totals)
    : dim_(prior->dim()), prior_(std::move(prior)), model_(model.size), totals_(totals) {
  copy(model, model_.data());
}

double Estimator::theta_norm() const { return VectorXd::Map(model(), dim_).norm(); }

bool Estimator::is_diagonal() const {
  for (Index i = 1; i < dim_; ++i) {
    if (!factor_row(model(), dim_, i).head(i).isZero(0)) return false;
  }
  return true;
}

// Lᵀ = I·W⁻ᵀ, a tile of rows at a time.
void Estimator::write_cholesky(double* l) const {
  const Index n = padded(dim_);
  const ScratchPanels w(n, n);
  const ScratchPanels upper(n, n);
  copy_factor(model(), dim_, w);
  for (Index i = 0; i < n; ++i) {
    upper(i, i) = 1;
    if (i >= dim_) w(i, i) = 1;
  }
  for (Index top = 0; top < n; top += widest_tile) {
    poll(widest_tile * score_cost(n));
    divide(upper, {top, std::min(n, top + widest_tile)}, top, w);
  }
  MatrixXd::Map(l, dim_, dim_) =
      MatrixXd::NullaryExpr(dim_, dim_, [&](Index i, Index j) { return upper(j, i); });
}

std::vector<double> Estimator::cholesky() const { return by_rows(lower_factor(*this)); }

std::vector<double> Estimator::gram() const {
  MatrixXd v = MatrixXd::Zero(dim_, dim_);
  v.selfadjointView<Eigen::Lower>().rankUpdate(lower_factor(*this));
  return by_rows(v.selfadjointView<Eigen::Lower>());
}

// ‖u‖ where Wᵀu = point − θ̂, by back substitution, a panel at a time.
double Estimator::distance(const VectorView& point) const {
  const Scratch<> space(dim_);
  copy(point, space.data());
  auto u = VectorXd::Map(space.data(), dim_);
  u -= VectorXd::Map(model(), dim_);
  for (Index top = padded(dim_) - panel; top >= 0; top -= panel) {
    const Index n = std::min(panel, dim_ - top);
    const auto w = factor_panel(model(), dim_, top);
    Column solved = Column::Zero();
    // By hand, since Eigen's solve waits for a division in each step and takes twice as long.
    for (Index r = n - 1; r >= 0; --r) {
      solved[r] = u[top + r] *= 1 / w(r, top + r);
      for (Index j = top + r - 1; j >= top; --j) u[j] -= w(r, j) * solved[r];
    }
    u.head(top) -= w.leftCols(top).transpose().lazyProduct(solved);
  }
  return u.norm();
}

void Estimator::offset_theta(const double* u, double scale, double* out) const {
  kernels().colour(model(), dim_, u, out);
  auto point = VectorXd::Map(out, dim_);
  point = VectorXd::Map(model(), dim_) + scale * point;
}

Step Estimator::rotate(const VectorView& x, double y, double weight, double* gain) {
  poll(static_cast<double>(dim_ * dim_) + update_overhead);
  const std::shared_ptr<Gains> gains = link_.gains.lock();
  std::optional<Scratch<>> space;
  if (gains && gain == nullptr) gain = space.emplace(dim_).data();
  const Step step = kernels().rotate(model_.data(), dim_, x, y, weight, gain);
  if (gains) gains->record(movement_.steps, gain, std::sqrt(1 + step.variance) / std::sqrt(weight));
  // θ̂ moved by Wᵀa·√c·error / (1 + ‖a‖²).
  const double share = 1 / (1 + step.variance);
  const double stride = std::sqrt(std::abs(step.variance) + limit::underflow) * share;
  movement_.path += std::abs(step.error) * std::sqrt(std::abs(weight)) * stride;
  movement_.surprise += step.error * share * std::abs(weight) * step.error + limit::underflow;
  ++movement_.steps;
  return step;
}

void Estimator::resolve_and_rotate(const VectorView& x, double y, double weight) {
  if (is_in_doubt()) Resolution(y, weight).add(*this, x).require();
  rotate(x, y, weight);
}

bool Estimator::is_in_doubt() const { return Resolution::is_in_doubt(totals_.features, *prior_); }

// Learns the Moments that make() returns, if that pays for so many rows, and is accurate, and has
// room. Otherwise it changes nothing, and returns false.
template <class Make>
bool Estimator::try_block(Index rows, const Make& make) {
  if (rows < block_from(dim_)) return false;
  const auto bytes = static_cast<double>(4 * sizeof(double) * dim_ * dim_);
  if (is_in_doubt() || 2 * bytes > memory_limit()) return false;
  Moments moments = make();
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

void Estimator::allow_growth(double share) {
  movement_.growth *= 1 + share;
  if (!(movement_.growth < limit::max_value)) movement_ = {};
}

// Σc‖x‖²/λ bounds the inflation. But under a fitted prior that is too loose a bound to go by.
bool Estimator::stays_young(Index rows, const Totals& more) const {
  return is_young() && length(history_) + rows <= max_young_rows(dim_) &&
         (prior_->fit() ||
          totals_.features + more.features <= limit::max_young_inflation * prior_->ridge());
}

// By how much the rounding errors of a young model grow: Σc·xᵀP⁻¹x, or under a given prior
// Σc‖x‖²/λ.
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

void Estimator::start_summary() {
  if (prior_->fit() && !summary_) summary_ = Summary(dim_);
}

void Estimator::mature() {
  if (!is_young()) return;
  start_summary();
  model_.assign(model_size(dim_), 0.0);
  prior_->write(model_.data());
  learn_history(std::exchange(history_, {}));
}

// The rows have passed their Resolution once, so these that stand for them are not checked.
void Estimator::rebuild(SharedPrior prior, const Batch& evidence) {
  prior_ = std::move(prior);
  totals_.check_overflow({}, prior_->ridge());
  movement_ = {};
  movement_.is_from_rebuild = true;
  link_ = {};
  if (is_young()) return stays_young(0, {}) ? mature_if_inflated() : mature();
  std::fill(model_.begin(), model_.end(), 0.0);
  prior_->write(model_.data());
  const Index n = evidence.x.rows;
  if (!try_block(n, [&] { return Moments(evidence, {evidence.x, 0, n}); })) {
    for (Index i = 0; i < n; ++i) rotate(evidence.x.row(i), evidence.rewards[i], 1);
  }
  if (model_defect() != nullptr) {
    fail(
        "the rewards are too large beside the features for a prior to be fitted; rescale the data");
  }
}

void Estimator::learn_history(const History& history) {
  for (const KeptRow& row : history)
    resolve_and_rotate({row.x.get(), dim_}, row.reward, row.weight);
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

void Estimator::learn(const Batch& batch, const Rows& rows, const Totals& more) {
  if (is_young() && !stays_young(more.weight > 0 ? rows.count : 0, more)) mature();
  count(more);
  if (is_young()) return remember(batch, rows);
  if (try_block(rows.count, [&] { return Moments(batch, rows); })) return;
  if (rows.count >= compress_from(dim_)) return learn_compressed(batch, rows);
  const RowReader x(batch.x);
  for (Index i = 0; i < rows.count; ++i) {
    const double weight = batch.weight(rows[i]);
    if (weight > 0) resolve_and_rotate(x(rows[i]), batch.rewards[rows[i]], weight);
  }
}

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
    resolve_and_rotate({row, dim_}, row[dim_], 1);
  }
  // The compression rounds as an update does, so the result must resolve the rows themselves.
  const RowReader x(batch.x);
  for (Index i = 0; is_in_doubt() && i < rows.count; ++i) {
    const double weight = batch.weight(rows[i]);
    if (weight > 0) Resolution(batch.rewards[rows[i]], weight).add(*this, x(rows[i])).require();
  }
}

void Estimator::factor_rows(const RowSink& sink) const {
  const MatrixXd l = lower_factor(*this);
  const auto estimate = VectorXd::Map(model(), dim_);
  for (Index j = 0; j < dim_; ++j) sink(l.col(j), l.col(j).dot(estimate), 1);
}

void Estimator::count(const Estimator& merged) {
  count(merged.totals_);
  if (!merged.summary_) return;
  start_summary();
  summary_.add(merged.summary_);
}

// V₁ + V₂ − P. The subtraction comes last, when V ⪰ 2P, so that it loses little accuracy.
void Estimator::merge(const Estimator& other) {
  const History& theirs = other.history_;
  if (!stays_young(other)) mature();
  count(other);
  if (is_young()) {
    history_.insert(history_.end(), theirs.begin(), theirs.end());
    return mature_if_inflated();
  }
  if (other.is_young()) return learn_history(theirs);
  if (other.totals_.features == 0) return;
  const auto their_rows = [&](const RowSink& sink) { other.factor_rows(sink); };
  const auto prior_rows = [&](const RowSink& sink) { prior_->rows(1, sink); };
  link_ = {};
  if (!try_block(dim_, [&] { return Moments(dim_, their_rows, prior_rows); })) {
    other.factor_rows(
        [this](const VectorView& x, double y, double c) { resolve_and_rotate(x, y, c); });
    prior_->rows(-1, [this](const VectorView& x, double y, double c) { rotate(x, y, c); });
  }
  require_merged();
  const double condition =
      std::sqrt((prior_->max_eigenvalue() + other.totals_.features) / prior_->ridge());
  const auto steps = static_cast<std::int64_t>(other.totals_.rows) + 2 * dim_;
  allow_growth(rounding_allowance(dim_, steps) * condition);
}

void Estimator::require_merged() const {
  if (defect() != nullptr) {
    fail("other cannot be merged: the features are collinear and a ridge of ", prior_->ridge(),
         " is too small to tell them apart");
  }
}

void Estimator::scale_counts(double keep) {
  totals_.scale(keep);
  summary_.scale(keep);
}

void Estimator::scale(double keep) {
  const double stretch = 1 / std::sqrt(keep);
  for (Index i = 0; i < dim_; ++i) {
    auto w = factor_row(model_.data(), dim_, i);
    const double least = limit::negligible * w[i];
    for (double& value : w) value = stretch * flushed(value, least);
    model_[i] = flushed(model_[i]);
  }
  scale_counts(keep);
  link_ = {};
  movement_.kept *= keep;
  if (movement_.kept < limit::decayed) movement_ = {};
}

void Estimator::forget(double keep) {
  if (keep == 0) totals_ = {totals_.rows};
  if (is_young()) {
    scale_counts(keep);
    for (KeptRow& row : history_) row.weight = flushed(row.weight * keep);
    const auto is_gone = [](const KeptRow& row) { return row.weight == 0; };
    history_.erase(std::remove_if(history_.begin(), history_.end(), is_gone), history_.end());
  } else if (keep == 0) {
    scale_counts(0);
    std::fill(model_.begin(), model_.end(), 0.0);
    prior_->write(model_.data());
    movement_ = {};
  } else if (totals_.features == 0) {  // V is the prior, which stays to the bit
    scale_counts(keep);
  } else {
    in_stages(keep, [this](double stage) {
      scale(stage);
      const auto prior_rows = [&](const RowSink& sink) { prior_->rows(1 - stage, sink); };
      try {
        if (try_block(dim_, [&] { return Moments(dim_, prior_rows); })) return;
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): rotations need no memory
      }
      prior_->rows(1 - stage, [this](const VectorView& x, double y, double c) { rotate(x, y, c); });
    });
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

std::string linucb::eigen_version() {
  const std::string tail =
      std::to_string(EIGEN_MAJOR_VERSION) + "." + std::to_string(EIGEN_MINOR_VERSION);
  return EIGEN_MAJOR_VERSION >= 5 ? tail : std::to_string(EIGEN_WORLD_VERSION) + "." + tail;
}
