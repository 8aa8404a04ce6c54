#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "linucb/detail/linear_model.hpp"

namespace linucb {

// Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).
// It takes the settings `noise` (1), `ridge` (1) and `seed`.
class LinTS : public detail::LinearModel {
 public:
  explicit LinTS(Index dim, const Settings& settings = {});

  Settings settings() const;

  Index select(const Arms& arms, const Filter& filter = {});
  std::vector<Index> top_k(const Arms& arms, Index k, const Filter& filter = {});
  // One draw of θ.
  void sample(Span<double> out);

  void merge(const LinTS& other) { LinearModel::merge(other); }

 private:
  void draw(detail::Random& random, double* theta) const;
  Index rank(const Arms& arms, Index k, const Filter& filter, Index* out);

  double noise_;
};

}  // namespace linucb
