#include "score/linear_bound.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cfloat>

#include "model/young.hpp"

namespace linucb::detail {

using Eigen::VectorXd;

LinearBound::LinearBound(const Factors& model, Index d, double radius, double max_width,
                         Span<const double> centre)
    : d_(d), v_(padded(d)), slope_(radius != 0 ? radius * max_width : 0) {
  const auto theta = VectorXd::Map(model.theta, d);
  auto v = VectorXd::Map(v_.data(), d);
  const bool in_range = max_width > limit::tiny_norm && max_width < limit::max_value;
  if (radius == 0 || !in_range || VectorXd::Map(centre.data, centre.size).isZero(0)) {
    v = theta;
  } else {
    const Scratch<> p(padded(d));
    std::fill(std::copy_n(centre.data, d, p.data()), p.data() + padded(d), 0.0);
    apply_covariance(model, d, p.data(), v_.data());
    v = VectorXd::Map(p.data(), d) - v * (1 / (max_width * max_width));  // Mp/σ²
    slope_ /= std::sqrt(1 - v.dot(VectorXd::Map(p.data(), d)));
    v = theta - slope_ * v;
  }
  const auto terms = static_cast<double>(d + 8);
  norm_ = v.norm() + limit::tiny_norm;
  slope_ += terms * DBL_EPSILON * (8 * terms * slope_ + 2 * norm_);
}

// A v that could overflow makes the margin, and so the slope, count as infinite.
double LinearBound::to_float32(float* v, Index stride) const {
  for (Index j = 0; j < d_; ++j) v[j * stride] = static_cast<float>(v_[j]);
  return for_float32(slope_in(FLT_EPSILON));
}

}  // namespace linucb::detail
