// The joint ridge model, by blocks. Arm a's estimator regresses y on x alone, giving φₐ, and Bₐ is
// the same regression of s on x. The shared estimator sees what is left over. With s̃ = s − Bₐᵀx,
//
//   mean = ⟨x, φₐ⟩ + ⟨s̃, θ₀⟩        width² = ‖Wₐx‖² + ‖W₀s̃‖²        θₐ = φₐ − Bₐθ₀.
#include "linucb/hybrid_lin_ucb.hpp"

#include <algorithm>
#include <cmath>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "memory.hpp"

namespace linucb {

using namespace detail;

namespace {

Settings fixed_radius(const Settings& settings) {
  if (settings.noise) fail("HybridLinUCB has a fixed radius: it takes alpha, and not noise");
  return settings;
}

}  // namespace

HybridLinUCB::HybridLinUCB(Index dim, Index shared_dim, const Labels& arms,
                           const Settings& settings)
    : PerArmModel(dim, arms, fixed_radius(settings), require_dim("shared_dim", shared_dim)),
      shared_(shared_dim, settings_.ridge.value()) {
  uncouple();
}

std::vector<double> HybridLinUCB::shared_theta() const {
  return {shared_.theta().begin(), shared_.theta().end()};
}

std::vector<double> HybridLinUCB::theta() const {
  std::vector<double> stacked;
  for (Index arm = 0; arm < labels_.size(); ++arm) {
    for (Index j = 0; j < dim_; ++j) {
      double value = models_[arm].theta()[j];
      for (Index i = 0; i < shared_dim_; ++i) {
        value -= couplings_[arm][i * dim_ + j] * shared_.theta()[i];
      }
      stacked.push_back(value);
    }
  }
  return stacked;
}

// out = Bᵀx.
void HybridLinUCB::explain(Index arm, const VectorView& x, double* out) const {
  thread_local Scratch<> space;
  const MatrixView coupling(couplings_[arm].data(), shared_dim_, dim_);
  kernels().dots({coupling, 0, shared_dim_}, contiguous(x, space.get(dim_)), 0, out);
}

// out = s − Bᵀx.
void HybridLinUCB::residual(Index arm, const VectorView& x, const VectorView& shared,
                            double* out) const {
  explain(arm, x, out);
  for (Index i = 0; i < shared_dim_; ++i) out[i] = shared[i] - out[i];
}

void HybridLinUCB::score(const Contexts& contexts, Index first, Index count,
                         const Scores& out) const {
  PerArmModel::score(contexts, first, count, out);
  const Index k = labels_.size();
  constexpr Index block = 2 * widest_tile;
  thread_local Scratch<> space;
  double* residuals = space.get(block * shared_dim_);
  const double* model = shared_.model();
  double mean[block];
  double width[block];
  for (Index begin = 0; begin < count * k; begin += block) {
    const Index size = std::min(block, count * k - begin);
    for (Index i = 0, row = first * k + begin; i < size; ++i, ++row) {
      residual(row % k, contexts.rows.row(contexts.per_arm ? row : row / k),
               contexts.shared.row(row), residuals + i * shared_dim_);
    }
    kernels().score({&model, 1}, {{residuals, size, shared_dim_}, 0, size}, {mean, width});
    for (Index i = 0; i < size; ++i) {
      const Index at = (begin + i) % k * out.stride + (begin + i) / k;
      out.mean[at] += mean[i];
      if (out.width == nullptr) continue;
      out.width[at] = std::sqrt(out.width[at] * out.width[at] + width[i] * width[i]);
    }
  }
}

// The arm takes the row first. What it could not explain goes to the shared part, at a weight that
// is lower by as much as the arm was uncertain.
void HybridLinUCB::rotate(Index arm, const VectorView& x, const VectorView& shared, double y,
                          double weight) {
  thread_local Scratch<> space;
  double* left = space.get(shared_dim_ + dim_);
  double* gain = left + shared_dim_;
  residual(arm, x, shared, left);
  const Step step = models_[arm].rotate(x, y, weight, gain);
  for (Index i = 0; i < shared_dim_; ++i) {
    for (Index j = 0; j < dim_; ++j) couplings_[arm][i * dim_ + j] += left[i] * gain[j];
  }
  shared_.rotate({left, shared_dim_}, step.error, weight / (1 + step.variance));
}

Totals HybridLinUCB::check_shared(const MatrixView& shared, const Batch& batch) const {
  require_size("shared", shared.rows, batch.x.rows, "rows, one for each context");
  const Totals totals = survey({shared, batch.rewards, batch.weights}, shared_dim_, "shared");
  shared_.admit(totals);
  return totals;
}

void HybridLinUCB::update(Index arm, const VectorView& context, const VectorView& shared,
                          double reward, double weight) {
  const Batch row = Batch::of_row(context, reward, weight);
  const Totals own = check(arm, row);
  shared_.count(check_shared(MatrixView::of_row(shared), row));
  models_[arm].count(own);
  if (weight > 0) rotate(arm, context, shared, reward, weight);
}

void HybridLinUCB::update(Span<const Index> arms, const MatrixView& contexts,
                          const MatrixView& shared, const VectorView& rewards,
                          const VectorView& weights) {
  const Batch batch{contexts, rewards, weights};
  const Groups sorted = check(arms, batch);
  shared_.count(check_shared(shared, batch));
  for (const auto& group : sorted.groups) models_[group.arm].count(group.totals);
  for (Index i = 0; i < arms.size; ++i) {
    if (batch.weight(i) > 0) {
      rotate(arms[i], contexts.row(i), shared.row(i), rewards[i], batch.weight(i));
    }
  }
}

void HybridLinUCB::add_arm(const Label& label) {
  add_model(label);
  couplings_.emplace_back(dim_ * shared_dim_);
}

void HybridLinUCB::remove_arm(Index arm) {
  remove_model(arm);
  couplings_.erase(couplings_.begin() + arm);
}

void HybridLinUCB::add_prior(Index arm, double share) {
  const std::vector<double> zero(shared_dim_);
  models_[arm].prior_rows(
      share, [&](const VectorView& x, double y, double c) { rotate(arm, x, zero, y, c); });
}

// As for one estimator: the rows of the other's factor go in, and then one prior comes out.
void HybridLinUCB::merge(const HybridLinUCB& other) {
  require_mergeable_with(other);
  HybridLinUCB sum = *this;
  sum.shared_.merge(other.shared_);
  std::vector<double> shared(shared_dim_);
  for (Index theirs = 0; theirs < other.labels_.size(); ++theirs) {
    const Label& label = other.labels_[theirs];
    if (!sum.labels_.contains(label)) sum.add_arm(label);
    const Index arm = sum.labels_.position(label);
    const Estimator& model = other.models_[theirs];
    sum.models_[arm].admit(model.totals());
    sum.models_[arm].count(model.totals());
    if (model.totals().features == 0) continue;
    model.factor_rows([&](const VectorView& x, double y, double weight) {
      other.explain(theirs, x, shared.data());
      sum.rotate(arm, x, shared, y, weight);
    });
    sum.add_prior(arm, -1);
    sum.models_[arm].require_merged();
  }
  sum.shared_.require_merged();
  *this = std::move(sum);
}

void HybridLinUCB::forget(double keep) {
  require_keep(keep);
  if (keep == 0) {
    shared_.forget(0);
    for (Estimator& model : models_) model.forget(0);
    return uncouple();
  }
  in_stages(keep, [this](double stage) {
    shared_.forget(stage);
    for (Index arm = 0; arm < labels_.size(); ++arm) {
      if (models_[arm].totals().features == 0) {  // it has its prior, and no coupling
        models_[arm].forget(stage);
        continue;
      }
      for (double& value : couplings_[arm]) value = flushed(value);
      models_[arm].scale(stage);
      add_prior(arm, 1 - stage);
    }
  });
}

void HybridLinUCB::uncouple() {
  couplings_.assign(models_.size(), std::vector<double>(dim_ * shared_dim_));
}

void HybridLinUCB::reset() {
  reset_models();
  shared_.reset();
  uncouple();
}

State HybridLinUCB::state() const {
  State state;
  save(state);
  shared_.save(state);
  for (const std::vector<double>& coupling : couplings_) {
    state.couplings.insert(state.couplings.end(), coupling.begin(), coupling.end());
  }
  return state;
}

void HybridLinUCB::restore(const State& state) {
  restore_into(*this, state, [](HybridLinUCB& fresh, StateReader& reader) {
    fresh.load(reader);
    fresh.shared_.load(reader);
    for (std::vector<double>& coupling : fresh.couplings_) {
      const double* values = StateReader::take(reader.couplings, length(coupling));
      std::copy_n(values, coupling.size(), coupling.begin());
      if (!std::all_of(coupling.begin(), coupling.end(),
                       [](double b) { return std::abs(b) <= 1e100; })) {
        fail("impossible state: a coupling holds a NaN or a huge value");
      }
    }
  });
}

}  // namespace linucb
