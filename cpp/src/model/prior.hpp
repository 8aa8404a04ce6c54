#pragma once

#include <functional>

#include "linucb/settings.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

using RowSink = std::function<void(const VectorView& x, double y, double weight)>;

// What a model believes before any data: V = λI and θ̂ = 0. All the models of a bank share one.
class Prior {
 public:
  // The settings are resolved.
  Prior(Index dim, const Settings& settings);

  Index dim() const { return dim_; }
  // V ⪰ ridge·I at all times, so no unit vector is wider than `max_width`.
  double ridge() const { return ridge_; }
  double max_width() const { return 1 / root_; }
  // The farthest, in the prior's norm, that θ* can be from the first estimate.
  double max_distance(double theta_bound) const { return root_ * theta_bound; }

  // Writes θ̂ and W into a model of zeros.
  void write(double* model) const;
  // d rows that add `share` times the prior.
  void rows(double share, const RowSink& sink) const;
  // log det V − log det V₀ for a model.
  double log_det_ratio(const double* model, Index stride) const;
  // Throws unless a model with the other prior can be merged into one with this.
  void require_same(const Prior& other) const;

 private:
  Index dim_;
  double ridge_, root_;
};

}  // namespace linucb::detail
