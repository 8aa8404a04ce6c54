#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "linucb/detail/buffer.hpp"
#include "linucb/detail/state_reader.hpp"
#include "linucb/state.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// What decays under forgetting is set to zero long before it could become a slow denormal.
inline double flushed(double value, double least = 1e-200) {
  return value < least && value > -least ? 0 : value;
}

// Sums over the rows (x, y) of weight c that a model has learned.
struct Totals {
  double rows = 0;
  double weight = 0;    // Σc
  double features = 0;  // Σc‖x‖²
  double rewards = 0;   // Σcy²
  double longest = 0;   // max ‖x‖²

  void add(const Totals& more);
  void scale(double keep);
};

// Observations: row i is (x.row(i), rewards[i]) with weight weights[i], or 1 if there are none.
struct Batch {
  MatrixView x;
  VectorView rewards;
  VectorView weights;

  // One row. It borrows the two numbers.
  static Batch of_row(const VectorView& x, const double& reward, const double& weight) {
    return {MatrixView::of_row(x), {&reward, 1}, {&weight, 1}};
  }

  double weight(Index i) const { return weights.values.data != nullptr ? weights[i] : 1.0; }
};

// What a row looked like just before it was learned.
struct Step {
  double error = 0;     // y − ⟨x, θ̂⟩
  double variance = 0;  // c·w(x)²
};

// How far an estimator has moved. Certificates compare two readings; it is never saved.
struct Odometer {
  std::int64_t steps = 0;  // rank-one updates
  double path = 0;         // Σ ‖θ̂ after − θ̂ before‖, each in the norm of V before
};

// Ridge regression, V = λI + Σcxxᵀ = LLᵀ and θ̂ = V⁻¹Σcxy. The Cholesky factor is held as its
// inverse W = L⁻¹, so that a width ‖Wx‖ is a product and not a solve. Every change is a sequence of
// rank-one updates of W and θ̂: V is never formed.
class Estimator {
 public:
  using RowSink = std::function<void(const VectorView& x, double y, double weight)>;

  Estimator(Index dim, double ridge);

  // Throws unless `count` more models of this size, with `extra` doubles each, fit in memory.
  static void require_room(Index dim, Index count, Index extra = 0);

  Index dim() const { return dim_; }
  double ridge() const { return ridge_; }
  const Totals& totals() const { return totals_; }
  const Odometer& odometer() const { return odometer_; }
  const Step& last_step() const { return last_step_; }
  // θ̂, then W, laid out for the kernels.
  const double* model() const { return model_.data(); }
  Span<const double> theta() const { return {model(), dim_}; }

  double log_det_ratio() const { return log_det_ratio(model(), 1, totals_); }
  std::vector<double> cholesky() const;               // L, row-major
  std::vector<double> gram() const;                   // V
  double distance(const VectorView& point) const;  // from θ̂, in the norm of V
  void whiten(const double* x, double* out) const;    // out = Wx, padded to a multiple of 8
  void unwhiten(const double* u, double* out) const;  // out = Wᵀu

  // Throws if adding `more` could overflow. Call it before `learn`.
  void admit(const Totals& more) const;
  // Learns the rows `picks` of a batch, or all if it is null; `more` holds their totals.
  void learn(const Batch& batch, const Totals& more, const std::uint32_t* picks = nullptr);
  void merge(const Estimator& other);
  void forget(double keep);
  void reset();

  void save(State& state) const;
  // Reads what `save` wrote, and throws if no estimator could have written it.
  void load(StateReader& reader);

  // For a model of this size and ridge that is kept elsewhere, with `stride` between its entries.
  double log_det_ratio(const double* model, Index stride, const Totals& totals) const;
  Estimator with_model(const double* model, Index stride) const;

  // The steps of the operations above, for a model that couples several estimators.

  // V += cxxᵀ and the same for θ̂, leaving the totals. `gain` receives ∂θ̂/∂y. c may be negative.
  Step rotate(const VectorView& x, double y, double weight, double* gain = nullptr);
  void count(const Totals& more) { totals_.add(more); }
  // V ← kV, prior included, and θ̂ stays.
  void scale(double keep);
  // d rows, (Lᵀ | Lᵀθ̂), that carry V and θ̂, prior included.
  void factor_rows(const RowSink& sink) const;
  // d rows that add `share` times the prior.
  void prior_rows(double share, const RowSink& sink) const;
  // Throws if taking a prior out has left an impossible state.
  void require_merged() const;

 private:
  // What makes this state impossible, or null.
  const char* defect() const;

  Index dim_;
  double ridge_;
  Buffer<double> model_;
  Totals totals_;
  Odometer odometer_;
  Step last_step_;
};

// Checks the shapes and every value of a batch, and returns its totals.
Totals survey(const Batch& batch, Index dim, const char* name);
// The totals of row i, once `require_shapes` has passed.
Totals survey_row(const Batch& batch, Index i, const char* name);
void require_shapes(const Batch& batch, Index dim, const char* name);

// Splits forgetting by 0 < keep < 1 into steps that each lose at most a digit.
void in_stages(double keep, const std::function<void(double)>& forget);

}  // namespace linucb::detail
