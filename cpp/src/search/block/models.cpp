#include "search/block/models.hpp"

#include <algorithm>
#include <cfloat>

#include "arms/centre.hpp"
#include "base/threads.hpp"
#include "score/linear_bound.hpp"
#include "score/mask.hpp"
#include "search/block/bounds.hpp"

namespace linucb::detail {
namespace {

constexpr Index table_values = 1 << 20, min_contexts = 48, max_contexts = 1024;
constexpr Index min_arms = 24, arms_for_each_place = 8;
constexpr double min_scan = 4000;     // cycles for one context
constexpr double likely_share = 0.1;  // of the pairs, that a loose bound on ‖W‖₂ lets through

}  // namespace

// A ceiling for each arm and each context of one block. It is −∞ for a pair that is not allowed, or
// has been scored. The product is symmetric, so the contexts take the place of the kernel's bounds.
class ModelBlock::Table {
 public:
  Table(ModelBlock& owner, Index first, Span<Ranking* const> rankings)
      : owner_(owner),
        arms_(owner.models_.size()),
        contexts_(owner.contexts_.slice(first, rankings.size)),
        rankings_(rankings),
        lanes_(rankings.size, contexts_.cols),
        ceilings_(padded(arms_) * lanes_.count()),
        picks_(lanes_.count()),
        thresholds_(rankings.size) {
    std::fill_n(thresholds_.data(), rankings.size, -HUGE_VAL);
    for (Index i = 0; i < contexts_.rows; ++i) {
      lanes_.set(i, [&](float* out, Index stride) {
        const VectorView x = contexts_.row(i);
        const double norm = for_float32(std::sqrt(squared_norm(x)));
        for (Index j = 0; std::isfinite(norm) && j < x.size; ++j) {
          out[j * stride] = static_cast<float>(x[j]);
        }
        return norm;
      });
    }
  }

  // Fills the table, and sets floors that at least k arms reach for each context, and as a rule
  // about k·log k. Each is the least of the maxima of k groups of arms.
  void fill() {
    const Index k = rankings_[0]->capacity();
    const Index width = lanes_.count();
    const Scratch<float> maxima(k * width);
    std::fill_n(maxima.data(), k * width, -FLT_MAX);
    const MatrixView vectors(owner_.vectors_.data(), arms_, contexts_.cols);
    for (Index first = 0; first < arms_; first += panel) {
      const Rows some{vectors, first, std::min(panel, arms_ - first)};
      poll(static_cast<double>(panel * width) * ceiling_cost(contexts_.cols));
      kernels().ceilings(lanes_.panels(), some, &owner_.slopes_[first], row(first));
      strike_out(some);
      for (Index arm = first; arm < first + some.count; ++arm) {
        float* group = &maxima[arm % k * width];
        const float* own = row(arm);
        for (Index i = 0; i < width; ++i) group[i] = std::max(group[i], own[i]);
      }
    }
    for (Index group = 0; group < k; ++group) {
      for (Index i = 0; i < contexts_.rows; ++i) {
        lanes_.floors()[i] = std::min(lanes_.floors()[i], maxima[group * width + i]);
      }
    }
  }

  // Rounding is monotonic, so a float that reaches the threshold also reaches the floor.
  void set_floor_to_threshold(Index i) {
    lanes_.floors()[i] = std::max(static_cast<float>(thresholds_[i]), -FLT_MAX);
  }

  // Scores the pairs that reach their floors. With `follows`, the floors rise with the thresholds.
  void score(bool follows) {
    for (Index arm = 0; arm < arms_; ++arm) {
      Index count = kernels().passing({row(arm), lanes_.count()}, lanes_.floors(), picks_.data());
      while (count > 0 && picks_[count - 1] >= contexts_.rows) --count;  // spare lanes may hold NaN
      if (count > 0) owner_.scored_[arm] += count;
      for (Index first = 0; first < count; first += block_rows) {
        score(arm, {contexts_, first, std::min(block_rows, count - first), picks_.data()}, follows);
      }
    }
  }

 private:
  float* row(Index arm) const { return &ceilings_[arm * lanes_.count()]; }

  void strike_out(const Rows& arms) {
    if (rankings_[0]->allowed().all()) return;  // and so do the others
    static constexpr float limits[] = {-HUGE_VALF, HUGE_VALF};
    for (Index i = 0; i < contexts_.rows; ++i) {
      const Allowed& allowed = rankings_[i]->allowed();
      for (Index arm = arms.first; arm < arms.first + arms.count; ++arm) {
        row(arm)[i] = std::min(limits[allowed(arm)], row(arm)[i]);
      }
    }
  }

  void score(Index arm, const Rows& rows, bool follows) {
    alignas(64) double means[block_rows];
    alignas(64) double widths[block_rows];
    poll(static_cast<double>(rows.count) * score_cost(contexts_.cols));
    const double* model = owner_.models_[arm].model();
    const double radius = owner_.models_.radii()[arm];
    kernels().score({&model, 1}, rows, {means, widths});
    // Those that fall short are dropped first, without a branch, and without reading their
    // rankings.
    std::uint32_t reaching[block_rows];
    Index count = 0;
    for (Index at = 0; at < rows.count; ++at) {
      const Index i = reaching[count] = static_cast<std::uint32_t>(rows[at]);
      means[count] = means[at] + radius * widths[at];
      count += static_cast<Index>(means[count] >= thresholds_[i]);
      row(arm)[i] = -HUGE_VALF;
    }
    for (Index at = 0; at < count; ++at) {
      const Index i = reaching[at];
      rankings_[i]->offer(means[at], arm);
      thresholds_[i] = rankings_[i]->threshold();
      if (follows) set_floor_to_threshold(i);
    }
  }

  ModelBlock& owner_;
  const Index arms_;
  const MatrixView contexts_;
  Span<Ranking* const> rankings_;
  BlockBounds lanes_;
  Scratch<float> ceilings_;
  Scratch<std::uint32_t> picks_;
  Scratch<> thresholds_;  // of the rankings
};

// No score of a safe context can overflow, so none need be checked.
bool ModelBlock::suits(const ModelBank& models, const Contexts& contexts, Index k) {
  const Index arms = models.size();
  return !contexts.per_arm && !models.coupling() &&
         arms >= std::max(min_arms, arms_for_each_place * std::min(k, arms)) &&
         static_cast<double>(arms) * score_cost(models.dim()) >= min_scan && contexts.count > 1 &&
         !contexts.rows.is_sparse() && are_safe(contexts.rows);
}

ModelBlock::ModelBlock(const ModelBank& models, const MatrixView& contexts, Span<NormBound> bounds)
    : models_(models),
      contexts_(contexts),
      bounds_(bounds),
      vectors_(models_.size() * models_.dim()),
      slopes_(models_.size()),
      scored_(models_.size()) {
  const Index d = models_.dim();
  const Scratch<> centre(d);
  find_centre(contexts_, centre.data());
  const double at_stake = likely_share * static_cast<double>(contexts_.rows) * score_cost(d);
  const bool measures = at_stake > max_width_cost(d);  // else `charge_bounds` finds where it pays
  parallel_for(models_.size(), std::min(at_stake, update_cost(d)), [&](Index arm) {
    const Estimator& estimator = models_[arm];
    const double radius = models_.radii()[arm];
    const double max_width =
        radius != 0 ? bounds_[arm].value_for(estimator, measures ? at_stake : 0) : 0;
    const LinearBound bound({estimator.model(), estimator.model()}, d, radius, max_width,
                            {centre.data(), d});
    slopes_[arm] = bound.to_float32(&vectors_[arm * d], 1);
  });
}

Index ModelBlock::max_size() const {
  return std::clamp(table_values / models_.size(), min_contexts, max_contexts);
}

// The pairs with the highest ceilings go first, and set the thresholds for the rest.
void ModelBlock::rank(Index first, Span<Ranking* const> rankings) {
  Table table(*this, first, rankings);
  table.fill();
  table.score(false);
  for (Index i = 0; i < rankings.size; ++i) table.set_floor_to_threshold(i);
  table.score(true);
}

void ModelBlock::charge_bounds() {
  const Index d = models_.dim();
  const double cycles = likely_share * static_cast<double>(contexts_.rows) * score_cost(d);
  parallel_for(models_.size(), std::min(cycles, max_width_cost(d)), [&](Index arm) {
    if (scored_[arm] == 0 || models_.radii()[arm] == 0) return;
    bounds_[arm].charge(models_[arm], static_cast<double>(scored_[arm]) * score_cost(d));
  });
}

}  // namespace linucb::detail
