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
#include "model/resolution.hpp"

namespace linucb::detail {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Row i of W, up to its diagonal.
template <class T>
auto factor_row(T* model, Index d, Index i) {
  return VectorXd::Map(model + entry(d, i, 0), i + 1, Eigen::InnerStride<panel>());
}

using PanelColumn = Eigen::Matrix<double, panel, 1>;

// The panel of W from row `top` on, up to its last diagonal entry. Rows past d are 0.
auto factor_panel(const double* model, Index d, Index top) {
  return Eigen::Matrix<double, panel, Eigen::Dynamic>::Map(model + entry(d, top, 0), panel,
                                                           std::min(d, top + panel));
}

MatrixXd lower_factor(const Estimator& estimator) {
  MatrixXd w(estimator.dim(), estimator.dim());
  unpack(estimator.model(), estimator.dim(), w.data());
  MatrixXd l = MatrixXd::Identity(w.rows(), w.cols());
  w.triangularView<Eigen::Lower>().solveInPlace(l);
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

Estimator::Estimator(std::shared_ptr<const Prior> prior)
    : dim_(prior->dim()), prior_(std::move(prior)), model_(model_size(dim_), 0.0) {
  prior_->write(model_.data());
}

Estimator::Estimator(std::shared_ptr<const Prior> prior, const VectorView& model,
                     const Totals& totals)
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
    PanelColumn solved = PanelColumn::Zero();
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
  auto point = VectorXd::Map(out, dim_).setZero();
  for (Index top = 0; top < dim_; top += panel) {
    const auto w = factor_panel(model(), dim_, top);
    PanelColumn part;
    for (Index r = 0; r < panel; ++r) part[r] = top + r < dim_ ? u[top + r] : 0;
    point.head(w.cols()) += w.transpose().lazyProduct(part);
  }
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

// Learns the Moments that make(use) gives to `use`, if that pays for so many rows, and is accurate,
// and has room. Otherwise it changes nothing, and returns false.
template <class Make>
bool Estimator::try_block(Index rows, const Make& make) {
  const auto bytes = static_cast<double>(4 * sizeof(double) * dim_ * dim_);
  if (rows < block_from(dim_) || is_in_doubt() || 2 * bytes > memory_limit()) return false;
  std::optional<double> growth;
  const auto use = [&](Moments& moments) {
    const Scratch<> whitened(padded(dim_));
    const Scratch<> theta(dim_);
    growth = update_factor(model_.data(), dim_, moments);
    if (!growth) return;
    kernels().whiten(model(), dim_, moments.sums(), whitened.data());
    offset_theta(whitened.data(), 1, theta.data());
    std::copy_n(theta.data(), dim_, model_.data());
  };
  try {
    make(use);
  } catch (const std::bad_alloc&) {
    return false;
  }
  if (!growth) return false;
  ++counts.block_updates;
  movement_.steps += std::min(rows, dim_);
  allow_growth(*growth);
  return true;
}

void Estimator::allow_growth(double share) {
  movement_.growth *= 1 + share;
  if (!(movement_.growth < limit::max_value)) movement_ = {};
}

void Estimator::learn(const Batch& batch, const Rows& rows, const Totals& more) {
  count(more);
  const auto of_batch = [&](const auto& use) {
    Moments moments(batch, rows);
    use(moments);
  };
  if (try_block(rows.count, of_batch)) return;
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

// V₁ + V₂ − P. The subtraction comes last, when V ⪰ 2P, so that it loses little accuracy.
void Estimator::merge(const Estimator& other) {
  count(other.totals_);
  if (other.totals_.features == 0) return;
  const auto of_other = [&](const auto& use) {
    Moments moments(dim_, [&](const RowSink& sink) { other.factor_rows(sink); });
    moments.subtract(Moments(dim_, [&](const RowSink& sink) { prior_->rows(1, sink); }));
    use(moments);
  };
  link_ = {};
  if (!try_block(dim_, of_other)) {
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

void Estimator::scale(double keep) {
  const double stretch = 1 / std::sqrt(keep);
  for (Index i = 0; i < dim_; ++i) {
    auto w = factor_row(model_.data(), dim_, i);
    const double least = limit::negligible * w[i];
    for (double& value : w) value = stretch * flushed(value, least);
    model_[i] = flushed(model_[i]);
  }
  totals_.scale(keep);
  link_ = {};
  movement_.kept *= keep;
  if (movement_.kept < limit::decayed) movement_ = {};
}

void Estimator::forget(double keep) {
  if (keep == 0) {
    std::fill(model_.begin(), model_.end(), 0.0);
    prior_->write(model_.data());
    totals_ = {totals_.rows};
    movement_ = {};
  } else if (totals_.features == 0) {  // V is the prior, which stays to the bit
    totals_.scale(keep);
  } else {
    in_stages(keep, [this](double stage) {
      scale(stage);
      const auto of_prior = [&](const auto& use) {
        Moments moments(dim_, [&](const RowSink& sink) { prior_->rows(1 - stage, sink); });
        use(moments);
      };
      if (try_block(dim_, of_prior)) return;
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

void Estimator::save(State& state) const {
  for (Index i = 0; i < dim_; ++i) {
    for (const double w : factor_row(model(), dim_, i)) state.factors.push_back(w);
  }
  state.thetas.insert(state.thetas.end(), theta().begin(), theta().end());
  for (const auto field : saved_totals) state.totals.push_back(totals_.*field);
}

void Estimator::load(SavedArray array, Index first, Span<const double> values) {
  if (array == &State::thetas) {
    std::copy(values.begin(), values.end(), &model_[first]);
  } else if (array == &State::totals) {
    for (const double value : values) totals_.*saved_totals[first++] = value;
  } else {
    Index i = 0;
    Index j = first;
    for (const double value : values) {
      while (j > i) j -= ++i;  // row i has i + 1 entries
      model_[entry(dim_, i, j++)] = value;
    }
  }
}

void Estimator::require_loaded() const {
  if (const char* cause = defect()) fail("impossible state: ", cause);
  totals_.check_overflow({}, prior_->ridge());
}

const char* Estimator::defect() const {
  const double largest = 2 * prior_->max_width();  // with room for rounding
  for (Index i = 0; i < dim_; ++i) {
    if (!(std::abs(model_[i]) <= limit::max_value)) return "theta holds a NaN or a huge value";
    const auto w = factor_row(model(), dim_, i);
    if (!w.allFinite()) return "the factor holds a NaN or an infinity";
    if (w.cwiseAbs().maxCoeff() > largest) return "the factor is less certain than its prior";
    if (!(w[i] > 0)) return "the factor's diagonal is not positive";
  }
  for (const auto field : saved_totals) {
    const double sum = totals_.*field;
    if (!(sum >= 0 && std::isfinite(sum))) return "a total is negative, NaN or infinite";
  }
  const bool whole = totals_.rows == std::floor(totals_.rows) && totals_.rows <= limit::max_rows;
  return whole ? nullptr : "the count of rows is not a whole number";
}

}  // namespace linucb::detail

std::string linucb::eigen_version() {
  const std::string tail =
      std::to_string(EIGEN_MAJOR_VERSION) + "." + std::to_string(EIGEN_MINOR_VERSION);
  return EIGEN_MAJOR_VERSION >= 5 ? tail : std::to_string(EIGEN_WORLD_VERSION) + "." + tail;
}
