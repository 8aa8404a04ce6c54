#pragma once

#include <cstdint>

#include "base/memory.hpp"
#include "score/rows.hpp"

namespace linucb::detail {

// Rules rows out in O(d) each. With B = r·‖W‖₂, and for any s > 0,
//
//   score(x) ≤ ⟨x, θ⟩ + B‖x‖ ≤ ⟨x, θ⟩ + B(‖x‖²/2s + s/2) = Bs·(Σⱼ xⱼ(vⱼ + κxⱼ) + ½),
//
// where v = θ/Bs and κ = 1/2s². It is tight at ‖x‖ = s, so s is a typical length. The sum is taken
// in the rows' own precision, with an error below γ(‖x‖‖v‖ + κ‖x‖²); B and κ are raised to cover
// that, and the rounding of the score itself. A row that is not finite always passes.
class RowBound {
 public:
  // `max_width` ≥ ‖W‖₂.
  RowBound(const RowScorer& scorer, double max_width);

  // Whether the bound applies to these arms, and is enough cheaper than a score.
  static bool suits(const MatrixView& arms);
  // False if the scales leave no safe range.
  bool usable() const { return v_ != nullptr; }
  // Lists the rows whose score may reach `threshold`, and returns how many.
  Index pass(const Rows& rows, double threshold, std::uint32_t* out) const;

 private:
  Scratch<double> doubles_;
  Scratch<float> floats_;
  const void* v_ = nullptr;  // one of those two
  double gamma_ = 0;
  double kappa_ = 0;
  double unit_ = 0;  // Bs
};

}  // namespace linucb::detail
