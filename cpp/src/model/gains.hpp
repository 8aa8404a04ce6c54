#pragma once

#include <memory>
#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// The gains of an estimator's latest updates, in float32. An update with the gain g takes ggᵀ from
// V⁻¹, and so ⟨x, g⟩² from every squared width.
class Gains {
 public:
  explicit Gains(Index dim);

  // Older gains would cost more to apply than a width does to compute.
  static constexpr Index oldest = 1024;
  static Index max_age(Index dim) { return std::min(dim / 2, oldest); }
  static double bytes(Index dim);

  const GainPanels& panels() const { return panels_; }
  // The number of the estimator's latest updates whose gains are held, without a gap.
  Index span() const { return span_; }
  // out[a] = the Frobenius norm of the latest a gains. `out` has at most span() + 1 places.
  void norms_by_age(Span<double> out) const;

  // Takes the estimator's count of steps, and must come before any reading. If some steps were not
  // recorded, the span becomes 0.
  void follow(std::int64_t steps) noexcept;
  // Records the gain factor·direction, of the update that follows `steps` others.
  void record(std::int64_t steps, const double* direction, double factor) noexcept;

 private:
  Buffer<float> values_;
  std::vector<double> squares_;  // ‖g‖² for each slot
  GainPanels panels_;
  std::int64_t steps_ = 0;
  Index span_ = 0;
};

// Where an estimator sends its gains. A copy sends them nowhere, since it may be discarded.
struct GainLink {
  std::weak_ptr<Gains> gains;

  GainLink() = default;
  GainLink(const GainLink& /*other*/) {}
  GainLink(GainLink&& other) noexcept = default;
  GainLink& operator=(GainLink other) noexcept {
    gains = std::move(other.gains);
    return *this;
  }
  ~GainLink() = default;
};

}  // namespace linucb::detail
