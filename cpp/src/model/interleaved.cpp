#include "model/interleaved.hpp"

#include <algorithm>
#include <cmath>

#include "base/threads.hpp"
#include "kernels/costs.hpp"

namespace linucb::detail {

std::optional<PackedArms> PackedArms::pack(const MatrixView& arms, double* space) {
  const Index count = padded(arms.rows);
  for (Index i = 0; i < count; ++i) {
    copy(arms.row(std::min(i, arms.rows - 1)), space + i, count);
  }
  const auto is_safe = [](double x) { return std::abs(x) < limit::safe_norm; };
  if (!std::all_of(space, space + room(arms), is_safe)) return std::nullopt;
  return PackedArms{{space, arms.rows, arms.cols, 1, count}};
}

// The lanes after the last model hold zeros, which learning leaves as they are.
InterleavedModels::InterleavedModels(const std::vector<Estimator>& models)
    : dim_(models[0].dim()),
      size_(length(models)),
      lanes_(lanes()),
      group_size_(model_size(dim_) * lanes_),
      groups_((size_ + lanes_ - 1) / lanes_),
      values_(groups_ * group_size_),
      totals_(size_),
      priors_(size_) {
  std::fill(values_.end() - group_size_, values_.end(), 0.0);
  for (Index i = 0; i < size_; ++i) set(i, models[i]);
}

void InterleavedModels::set(Index i, const Estimator& model) noexcept {
  copy({model.model(), model_size(dim_)}, &values_[start(i)], lanes_);
  totals_[i] = model.totals();
  priors_[i] = model.shared_prior();
}

void InterleavedModels::select(const PackedArms& arms, Span<const double> radii,
                               const double* normals, Index* out) const {
  const double cycles = static_cast<double>(lanes_ * arms.matrix.rows) * score_cost(dim_);
  const MatrixView all_normals(normals, size_, dim_);
  parallel_for(groups_, cycles, [&](Index group) {
    const Index first = group * lanes_;
    const Rows own{all_normals, first, std::min(lanes_, size_ - first)};
    const auto choose = [&](const double* own_radii, Index* best) {
      kernels().choose_interleaved(&values_[group * group_size_], arms.matrix, own_radii,
                                   normals != nullptr ? &own : nullptr, best);
    };
    if (own.count == lanes_) return choose(&radii[first], out + first);
    double last_radii[max_lanes] = {};
    Index best[max_lanes];
    std::copy(&radii[first], radii.end(), last_radii);
    choose(last_radii, best);
    std::copy_n(best, own.count, out + first);
  });
}

void InterleavedModels::learn(const Batch& batch, const CheckedRows& each) {
  parallel_for(groups_, 3 * update_cost(dim_), [&](Index group) {
    const Index first = group * lanes_;
    const Index count = std::min(lanes_, size_ - first);
    double y[max_lanes] = {};
    double scales[max_lanes] = {};
    for (Index lane = 0; lane < count; ++lane) {
      y[lane] = batch.rewards[first + lane];
      scales[lane] = batch.is_weighted() ? std::sqrt(batch.weights[first + lane]) : 1;
      totals_[first + lane].add(each.totals[first + lane]);
    }
    kernels().rotate_interleaved(&values_[group * group_size_], {batch.x, first, count, each.picks},
                                 y, scales, each.steps != nullptr ? each.steps + first : nullptr);
  });
}

}  // namespace linucb::detail
