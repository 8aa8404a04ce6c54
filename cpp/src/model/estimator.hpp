#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "base/memory.hpp"
#include "linucb/state.hpp"
#include "model/gains.hpp"
#include "model/prior.hpp"
#include "model/summary.hpp"
#include "model/totals.hpp"
#include "model/young.hpp"

namespace linucb::detail {

// How far an estimator has moved. The search compares two readings; it is never saved. A block
// update, a merge or a forgetting is not in `path` and `surprise`. It changes `growth` or `kept`,
// which tells the search to bound every mean afresh.
struct Movement {
  std::int64_t steps = 0;  // rank-one updates
  double path = 0;         // Σ ‖θ̂ after − θ̂ before‖, each in the norm of V before
  double surprise = 0;     // Σ c·error²/(1 + c·width²), the squared innovations
  double kept = 1;         // the product of the factors by which V has been scaled
  double growth = 1;       // by which the rounding of blocks and merges may have raised a width
  bool is_from_rebuild =
      false;  // whether these count all that has happened since W was the prior's
  std::uint64_t origin = new_origin();  // readings from different origins cannot be compared

  static std::uint64_t new_origin();
};

// η of search/PROOF.md. After this many updates no computed width exceeds an earlier one
// of the same arm by more than η‖x‖/√λ.
inline double rounding_allowance(Index dim, std::int64_t steps) {
  const auto d = static_cast<double>(dim + 4);
  return 4 * std::numeric_limits<double>::epsilon() * d * std::sqrt(d) *
         static_cast<double>(steps + 2);
}

// Bound 3 of the same proof: what a width of at most `old` can be after forgetting has kept this
// share, if it is at most `widest` under the prior.
inline double width_after_forgetting(double old, double widest, double keep) {
  const double share = std::min(1.0, old * (1 / widest));
  return old / std::sqrt(keep + (1 - keep) * share * share);
}

// From this many rows on, a block update is cheaper than their rank-one updates.
constexpr Index block_from(Index d) { return d / 8 + 32; }
// A batch that is too collinear for that is compressed to d rows first, if it has this many.
constexpr Index compress_from(Index d) { return 2 * d + 32; }

// Writes a model's W, column-major.
void unpack(const double* model, Index d, double* w);

// The arrays of a State in which the models follow one another.
using SavedArray = std::vector<double> State::*;
inline constexpr std::array<SavedArray, 5> saved_arrays{
    &State::factors, &State::thetas, &State::totals, &State::couplings, &State::histories};
// The length that a State gives to the history of a mature model.
constexpr Index no_history = -1;

// Ridge regression, V = P + Σcxxᵀ = LLᵀ and θ̂ = V⁻¹(Pμ + Σcxy). The Cholesky factor is held as its
// inverse W = L⁻¹, so that a width ‖Wx‖ is a product and not a solve. Every change is made of
// rank-one or block updates of W and θ̂: V is never formed. It checks rows only for their
// Resolution, and a change that throws may be half done. ModelBank sees to both.
//
// A young one has a history instead of a model: see young.hpp. It can learn, merge, forget and be
// saved, but whatever needs θ̂ or W must go through a YoungModel.
class Estimator {
 public:
  explicit Estimator(SharedPrior prior, bool young = false);
  // From values laid out as `model()` is.
  Estimator(SharedPrior prior, const VectorView& model, const Totals& totals);

  Index dim() const { return dim_; }
  const Prior& prior() const { return *prior_; }
  const SharedPrior& shared_prior() const { return prior_; }
  const Totals& totals() const { return totals_; }
  // It has one if its prior is fitted, unless it is young and has never learned.
  const Summary& summary() const { return summary_; }
  const Movement& movement() const { return movement_; }
  bool is_young() const { return model_.empty(); }
  const History& history() const { return history_; }
  // θ̂, then W, laid out for the kernels.
  const double* model() const { return model_.data(); }
  Span<const double> theta() const { return {model(), dim_}; }
  double theta_norm() const;
  // Whether it has learned nothing, and W is diagonal.
  bool is_blank() const { return totals_.features == 0 && is_diagonal(); }
  // Whether the rows that it has counted are so large that their Resolution must be checked.
  bool is_in_doubt() const;
  // Has the gains of later updates recorded in `gains`, until it is copied, scaled or merged. It is
  // for a cache, so it changes no answer.
  void send_gains_to(const std::shared_ptr<Gains>& gains) const { link_.gains = gains; }

  void write_cholesky(double* l) const;            // L, column-major
  std::vector<double> cholesky() const;            // L, row-major
  std::vector<double> gram() const;                // V
  double distance(const VectorView& point) const;  // from θ̂, in the norm of V
  // out = θ̂ + scale·Wᵀu, which is ‖scale·u‖ from θ̂ in that norm.
  void offset_theta(const double* u, double scale, double* out) const;

  // Learns some rows of a batch, whose totals are `more`.
  void learn(const Batch& batch, const Rows& rows, const Totals& more);
  void merge(const Estimator& other);
  void forget(double keep);  // which cannot fail
  // Whether it would be young after learning this many rows, with these totals, or after a merge.
  bool stays_young(Index rows, const Totals& more) const;
  bool stays_young(const Estimator& merged) const {
    return merged.is_young() && stays_young(length(merged.history_), merged.totals_);
  }
  void mature();
  // Starts again from another prior, and learns rows that say what all of its own have. A young one
  // has its history instead.
  void rebuild(SharedPrior prior, const Batch& evidence);
  // Takes the prior that its θ̂ and W have started from already.
  void adopt(SharedPrior prior) { prior_ = std::move(prior); }
  // Takes the state of a model with fewer features, as if the others had been 0 in every row.
  void widen_from(const Estimator& narrower);

  void save(State& state) const;
  // For a blank one: makes room to load a history of this length, or `no_history`.
  void prepare_to_load(Index history_length);
  // Takes some of what `save` wrote to an array, from its value number `first` on.
  void load(SavedArray array, Index first, Span<const double> values);
  void load(Summary summary) { summary_ = std::move(summary); }
  // Throws if no estimator could have saved what this one has loaded.
  void require_loaded() const;

  // The steps of the changes above, for a bank or a Coupling to put together.

  // V += cxxᵀ and the same for θ̂, leaving the totals. `gain` receives ∂θ̂/∂y. c may be negative.
  Step rotate(const VectorView& x, double y, double weight, double* gain = nullptr);
  void count(const Totals& more) { totals_.add(more); }
  void count(const Estimator& merged);
  // Adds rows that it is about to learn to its summary, if it keeps one. See Summary::add.
  void summarise(const Batch& batch, const Rows& rows, const VectorView& shares = {}) {
    if (!prior_->fit()) return;
    start_summary();
    summary_.add(batch, rows, shares);
  }
  // V ← kV, prior included, and θ̂ stays.
  void scale(double keep);
  // d rows, (Lᵀ | Lᵀθ̂), that carry V and θ̂, prior included.
  void factor_rows(const RowSink& sink) const;
  // Throws if taking a prior out has left an impossible state.
  void require_merged() const;

 private:
  // What makes this state impossible, or null.
  const char* defect() const;
  const char* model_defect() const;
  const char* history_defect() const;
  bool is_diagonal() const;
  double inflation() const;
  void mature_if_inflated();
  void start_summary();
  void scale_counts(double keep);
  void remember(const Batch& batch, const Rows& rows);
  void learn_history(const History& history);
  template <class Make>
  bool try_block(Index rows, const Make& make);
  // Notes a change other than a rank-one update, whose rounding may have raised widths by this
  // share.
  void allow_growth(double share);
  void resolve_and_rotate(const VectorView& x, double y, double weight);
  void learn_compressed(const Batch& batch, const Rows& rows);

  Index dim_;
  SharedPrior prior_;
  Buffer<double> model_;
  History history_;
  Totals totals_;
  Summary summary_;
  Movement movement_;
  mutable GainLink link_;
};

// Calls forget(stage) for factors of 0 < keep ≤ 1 that each lose at most a digit.
template <class Forget>
void in_stages(double keep, const Forget& forget) {
  while (keep < limit::forget_stage) {
    forget(limit::forget_stage);
    keep /= limit::forget_stage;
  }
  if (keep < 1) forget(keep);
}

}  // namespace linucb::detail
