#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/memory.hpp"
#include "linucb/state.hpp"
#include "model/gains.hpp"
#include "model/movement.hpp"
#include "model/prior.hpp"
#include "model/summary.hpp"
#include "model/totals.hpp"
#include "model/young.hpp"

namespace linucb::detail {

// From this many rows on, a block update is cheaper than their rank-one updates.
constexpr Index block_from(Index d) { return d / 8 + 32; }
// From this many rows on, a batch that is too collinear for a block update is compressed to d rows.
constexpr Index compress_from(Index d) { return 2 * d + 32; }

// The arrays of a State in which the models follow one another.
using SavedArray = std::vector<double> State::*;
inline constexpr std::array<SavedArray, 5> saved_arrays{
    &State::factors, &State::thetas, &State::totals, &State::couplings, &State::histories};

// Ridge regression, V = P + Σcxxᵀ = LLᵀ and θ̂ = V⁻¹(Pμ + Σcxy). The Cholesky factor is held as its
// inverse W = L⁻¹, so that a width ‖Wx‖ is a product and not a solve. Every change is made of
// rank-one or block updates of W and θ̂: V is never formed.
//
// A row's values must have been checked already, and only its Resolution is checked here. A change
// that throws may be half done. ModelBank makes the checks, and works on copies where it must.
//
// A young estimator holds its rows in place of θ̂ and W: see young.hpp. It can learn, merge, forget
// and be saved, but whatever reads θ̂ or W must go through a YoungModel.
class Estimator {
 public:
  explicit Estimator(SharedPrior prior, bool young = false);
  // `model` is laid out as `model()` is, but for its stride.
  Estimator(SharedPrior prior, const VectorView& model, const Totals& totals);

  Index dim() const { return dim_; }
  const Prior& prior() const { return *prior_; }
  const SharedPrior& shared_prior() const { return prior_; }
  const Totals& totals() const { return totals_; }
  // The summary is empty if the prior is not fitted, or if a young model has never learned.
  const Summary& summary() const { return summary_; }
  const Movement& movement() const { return movement_; }
  bool is_young() const { return model_.empty(); }
  const History& history() const { return history_; }
  // θ̂, then W, laid out for the kernels.
  const double* model() const { return model_.data(); }
  Span<const double> theta() const { return {model(), dim_}; }
  // Whether the model has learned nothing, and W is diagonal.
  bool is_blank() const { return totals_.features == 0 && is_diagonal(); }
  // Whether the rows in the totals are so large that the Resolution of each must be checked.
  bool may_refuse_rows() const;
  // Records the gains of later updates in `gains`, until the model is copied, scaled or merged. It
  // is const since the gains serve a cache, and change no answer.
  void send_gains_to(const std::shared_ptr<Gains>& gains) const { link_.gains = gains; }

  // What follows from θ̂ and W, in estimator_reading.cpp.

  double theta_norm() const;
  void write_cholesky(double* l) const;            // L, column-major
  std::vector<double> cholesky() const;            // L, row-major
  std::vector<double> gram() const;                // V
  double distance(const VectorView& point) const;  // from θ̂, in the norm of V
  // out = θ̂ + scale·Wᵀu, which is ‖scale·u‖ from θ̂ in the norm of V.
  void offset_theta(const double* u, double scale, double* out) const;

  // Changes, in estimator.cpp.

  // Learns some rows of a batch, whose totals are `more`. `shares` are as in Summary::add.
  void learn(const Batch& batch, const Rows& rows, const Totals& more,
             const VectorView& shares = {});
  // Learns one row whose totals are `more`, with no check of its Resolution. The model is mature.
  // If this throws, nothing has changed: `rotate` polls and allocates first.
  Step learn_row(const VectorView& x, double y, const Totals& more) {
    const Step step = more.weight > 0 ? rotate(x, y, more.weight) : Step{};
    count(more);
    if (summary_) summary_.add(x, y, more.weight);
    return step;
  }
  void merge(const Estimator& other);
  // V ← keep·V + (1 − keep)·P, and likewise for Vθ̂. This cannot fail.
  void forget(double keep);
  // Whether the model would be young after learning this many rows, whose totals are `more`.
  bool stays_young(Index rows, const Totals& more) const;
  bool stays_young(const Estimator& merged) const {
    return merged.is_young() && stays_young(length(merged.history_), merged.totals_);
  }
  void mature();
  // Starts again from another prior, and learns `data_rows`, which stand for all of the model's
  // rows: see pseudo_rows.hpp. A young model ignores them, and keeps its history.
  void rebuild(SharedPrior prior, const Batch& data_rows);
  // Replaces the prior and nothing else, so θ̂ and W must have started from an equal one.
  void adopt(SharedPrior prior) { prior_ = std::move(prior); }
  // Takes the state of a model with fewer features, as if the others had been 0 in every row.
  void widen_from(const Estimator& narrower);

  // The steps of those changes, for a Coupling to put together.

  // V += cxxᵀ and Vθ̂ += cxy, for a weight c of either sign. `gain` receives ∂θ̂/∂y.
  Step rotate(const VectorView& x, double y, double weight, double* gain = nullptr);
  // Adds rows to the totals and to the summary, and leaves θ̂ and W.
  void count(const Batch& batch, const Rows& rows, const Totals& more, const VectorView& shares);
  void count(const Estimator& merged);
  void count(const Totals& more) { totals_.add(more); }  // to the totals alone
  // V ← keep·V, prior included, and θ̂ stays.
  void scale(double keep);

  // Saving, in saving.cpp.

  // Calls visit(first, count, stride) for each run of the values that `self` has in an array of a
  // State, in order. `Self` is const for saving, and not for loading.
  template <class Self, class Visit>
  static void for_saved_runs(Self& self, SavedArray array, const Visit& visit);
  // Makes a blank model ready to load a history of this length, or else a θ̂ and a W.
  void prepare_to_load(Index history_length);
  void load(Summary summary) { summary_ = std::move(summary); }

  // Checks, in estimator_checks.cpp.

  // Throws if no estimator could have saved what this one has loaded.
  void require_loaded() const;
  // Throws if subtracting a prior has left an impossible state.
  void require_merged() const;

 private:
  // Each of these says what makes the state impossible, or returns null.
  const char* defect() const;
  const char* model_defect() const;
  const char* history_defect() const;

  bool is_diagonal() const;
  double inflation() const;
  void mature_if_inflated();
  void write_prior();
  void start_summary();
  void remember(const Batch& batch, const Rows& rows);
  void learn_history(const History& history);
  void learn_compressed(const Batch& batch, const Rows& rows);
  void rotate_checked(const VectorView& x, double y, double weight);
  void rotate_prior(double share);
  template <class Add>
  bool try_block(Index rows, const Add& add);
  void allow_growth(double share);

  Index dim_;
  SharedPrior prior_;
  Buffer<double> model_;
  History history_;
  Totals totals_;
  Summary summary_;
  Movement movement_;
  mutable GainLink link_;
};

// Calls forget(stage) for stages whose product is `keep`, with 0 < keep ≤ 1. Each is so near 1 that
// it loses at most a digit.
template <class Forget>
void in_stages(double keep, const Forget& forget) {
  while (keep < limit::forget_stage) {
    forget(limit::forget_stage);
    keep /= limit::forget_stage;
  }
  if (keep < 1) forget(keep);
}

}  // namespace linucb::detail
