// One estimator's part of a State, and the checks on what it has loaded.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "model/estimator.hpp"
#include "model/panels.hpp"

namespace linucb::detail {

void Estimator::save(State& state) const {
  for (const auto field : saved_totals) state.totals.push_back(totals_.*field);
  for (const auto& [x, reward, weight] : history_) {
    state.histories.insert(state.histories.end(), x.get(), x.get() + dim_);
    state.histories.insert(state.histories.end(), {reward, weight});
  }
  if (is_young()) return;
  for (Index i = 0; i < dim_; ++i) {
    for (const double w : factor_row(model(), dim_, i)) state.factors.push_back(w);
  }
  state.thetas.insert(state.thetas.end(), theta().begin(), theta().end());
}

void Estimator::prepare_to_load(Index history_length) {
  if (history_length == no_history) return mature();
  if (!stays_young(history_length, {})) fail("impossible state: a history is too long");
  history_.resize(history_length);
  for (KeptRow& row : history_) row.x = KeptRow::room(dim_);
}

void Estimator::load(SavedArray array, Index first, Span<const double> values) {
  if (array == &State::thetas) {
    std::copy(values.begin(), values.end(), &model_[first]);
  } else if (array == &State::totals) {
    for (const double value : values) totals_.*saved_totals[first++] = value;
  } else if (array == &State::histories) {
    Index i = first / (dim_ + 2);
    Index j = first % (dim_ + 2);
    for (const double value : values) {
      if (j == dim_ + 2) ++i, j = 0;
      KeptRow& row = history_[i];
      (j < dim_ ? row.x[j] : j == dim_ ? row.reward : row.weight) = value;
      ++j;
    }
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
  if (const char* cause = is_young() ? history_defect() : model_defect()) return cause;
  for (const auto field : saved_totals) {
    const double sum = totals_.*field;
    if (!(sum >= 0 && std::isfinite(sum))) return "a total is negative, NaN or infinite";
  }
  const bool whole = totals_.rows == std::floor(totals_.rows) && totals_.rows <= limit::max_rows;
  return whole ? nullptr : "the count of rows is not a whole number";
}

const char* Estimator::model_defect() const {
  const double largest = 2 * prior_->max_width();  // with room for rounding
  for (Index i = 0; i < dim_; ++i) {
    if (!(std::abs(model_[i]) <= limit::max_value)) return "theta holds a NaN or a huge value";
    const auto w = factor_row(model(), dim_, i);
    if (!w.allFinite()) return "the factor holds a NaN or an infinity";
    if (w.cwiseAbs().maxCoeff() > largest) return "the factor is less certain than its prior";
    if (!(w[i] > 0)) return "the factor's diagonal is not positive";
  }
  return nullptr;
}

// The factor 2 is for sums that are taken in another order.
const char* Estimator::history_defect() const {
  double rewards = 0;
  for (const auto& [x, reward, weight] : history_) {
    if (!(weight > 0)) return "a row's weight is not positive";
    rewards += weight * reward * reward;
  }
  const bool fits = inflation() <= 2 * limit::max_young_inflation &&
                    rewards <= 2 * limit::max_total * std::min(1.0, prior_->ridge());
  return fits ? nullptr : "a row holds a NaN or a huge value";
}

}  // namespace linucb::detail
