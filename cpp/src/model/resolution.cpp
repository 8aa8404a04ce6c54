#include "model/resolution.hpp"

#include <Eigen/Core>

#include "base/interrupt.hpp"

namespace linucb::detail {

Resolution& Resolution::add(const Estimator& model, const VectorView& x, const VectorView& sizes) {
  using Lanes = Eigen::Array<double, panel, 1>;
  const Index d = model.dim();
  poll(static_cast<double>(d * d));
  for (Index top = 0; top < d; top += panel) {
    Lanes product = Lanes::Zero();
    Lanes bound = Lanes::Zero();
    for (Index j = 0; j < std::min(d, top + panel); ++j) {
      const auto w = Lanes::Map(model.model() + entry(d, top, j));
      product += w * x[j];
      bound += (w * sizes[j]).abs();
    }
    for (Index i = 0; i < panel; ++i) {
      signal_ += weight_ * product[i] * product[i];
      terms_ += weight_ * bound[i] * bound[i];
      each_entry_passes_ = each_entry_passes_ && terms_ <= max_cancellation * (1 + signal_);
    }
  }
  for (Index j = 0; j < d; ++j) mean_terms_ += std::abs(model.theta()[j] * sizes[j]);
  const Totals& totals = model.totals();
  scale_ += totals.rewards / (totals.weight + limit::underflow) + squared_norm({model.model(), d});
  return *this;
}

void Resolution::require() const {
  const bool passes = terms_ <= max_total_cancellation * (signal_ + limit::underflow) &&
                      each_entry_passes_ && mean_terms_ * mean_terms_ <= max_cancellation * scale_;
  if (passes) return;
  fail(
      "rounding would swamp what these rows teach: some features are huge, and either collinear, "
      "as when rows repeat or columns are equal, or far larger than in earlier rows. Centre and "
      "scale such features, timestamps for instance, or raise the ridge");
}

}  // namespace linucb::detail
