#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/limits.hpp"
#include "model/totals.hpp"

namespace linucb::detail {

// When a bank forgets by itself. A discount of γ a row is applied as γᵐ once in m rows, since one
// forgetting costs as much as d rows. Either each model counts its own rows and forgets alone, or
// the bank is `pooled`: it counts the rows of all, and all forget together.
class Discount {
 public:
  Discount(std::optional<double> gamma, bool pooled) : pooled_(pooled) {
    if (!gamma) return;
    period_ = std::max<Index>(1, static_cast<Index>(std::log(keep_per_period) / std::log(*gamma)));
    keep_ = std::pow(*gamma, static_cast<double>(period_));
  }

  explicit operator bool() const { return period_ > 0; }
  bool is_pooled() const { return pooled_; }
  // The share that is left after forgetting this many times.
  double keep(Index times = 1) const {
    return times == 1 ? keep_ : flushed(std::pow(keep_, static_cast<double>(times)));
  }

  // The total weight that is left of this many rows of weight 1, once a new model has learned them.
  double weight_left(Index rows) const {
    if (period_ == 0) return static_cast<double>(rows);
    const double periods = keep_ * (1 - keep(rows / period_)) / (1 - keep_);
    return static_cast<double>(period_) * periods + static_cast<double>(rows % period_);
  }

  // The calls below need a discount. `own` are the totals of the model in question.

  // How often the model forgets as its count goes up by `rows`.
  Index due(const Totals& own, Index rows) const { return (phase(own) + rows) / period_; }
  // How often a pooled bank forgets as its count goes up by `rows`.
  Index pooled_due(Index rows) const { return (pooled_phase_ + rows) / period_; }
  // Whether the model must forget now, having just learned a row.
  bool is_due(const Totals& own) const { return phase(own) == 0; }

  // The pooled count, modulo m. The rows of an arm that is removed stay in it.
  Index pooled_phase() const { return pooled_phase_; }
  Index period() const { return period_; }
  void count(Index rows) {
    if (pooled_ && period_ > 0) pooled_phase_ = (pooled_phase_ + rows) % period_;
  }

 private:
  static constexpr double keep_per_period = 0.95;  // the least γᵐ, unless m is 1

  Index phase(const Totals& own) const {
    return pooled_ ? pooled_phase_ : static_cast<Index>(own.rows) % period_;
  }

  bool pooled_;
  Index period_ = 0;  // m
  double keep_ = 1;
  Index pooled_phase_ = 0;
};

}  // namespace linucb::detail
