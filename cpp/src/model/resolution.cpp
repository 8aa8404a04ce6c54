#include "model/resolution.hpp"

#include <Eigen/Core>

#include "base/interrupt.hpp"

namespace linucb::detail {

Resolution& Resolution::add(const Estimator& model, const VectorView& x, const VectorView& sizes) {
  using Column = Eigen::Array<double, panel, 1>;
  const Index d = model.dim();
  poll(static_cast<double>(d * d));
  for (Index top = 0; top < d; top += panel) {
    Column product = Column::Zero();
    Column bound = Column::Zero();
    for (Index j = 0; j < std::min(d, top + panel); ++j) {
      const auto w = Column::Map(model.model() + entry(d, top, j));
      product += w * x[j];
      bound += (w * sizes[j]).abs();
    }
    taught += product.square().sum();
    terms += bound.square().sum();
  }
  return *this;
}

void Resolution::require() const {
  if (terms <= limit::max_cancellation * (taught + limit::underflow)) return;
  fail(
      "the features are so large and so nearly collinear, by repeated rows or equal columns, that "
      "rounding would swamp what they teach; centre and scale the largest, such as timestamps, or "
      "raise the ridge");
}

}  // namespace linucb::detail
