#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "linucb/detail/batch.hpp"
#include "linucb/detail/buffer.hpp"
#include "linucb/detail/state_reader.hpp"
#include "linucb/state.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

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
  // From a model laid out as `model()` is.
  Estimator(Index dim, double ridge, const VectorView& model, const Totals& totals);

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

  double log_det_ratio() const;
  std::vector<double> cholesky() const;               // L, row-major
  std::vector<double> gram() const;                   // V
  double distance(const VectorView& point) const;     // from θ̂, in the norm of V
  void whiten(const double* x, double* out) const;    // out = Wx, padded to a multiple of 8
  void unwhiten(const double* u, double* out) const;  // out = Wᵀu

  // Throws if adding `more` could overflow. Call it before `learn`.
  void admit(const Totals& more) const { totals_.admit(more, ridge_); }
  // Learns the rows `picks` of a batch, or all if it is null; `more` holds their totals.
  void learn(const Batch& batch, const Totals& more, const std::uint32_t* picks = nullptr);
  void merge(const Estimator& other);
  void forget(double keep);
  void reset();

  void save(State& state) const;
  // Reads what `save` wrote, and throws if no estimator could have written it.
  void load(StateReader& reader);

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

// log det V − d log λ for a model that is kept elsewhere with `stride` between its entries.
double log_det_ratio(const double* model, Index stride, Index dim, double ridge,
                     const Totals& totals);

// Splits forgetting by 0 < keep < 1 into steps that each lose at most a digit.
void in_stages(double keep, const std::function<void(double)>& forget);

}  // namespace linucb::detail
