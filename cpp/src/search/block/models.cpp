#include "search/block/models.hpp"

#include <algorithm>

#include "arms/centre.hpp"
#include "base/threads.hpp"
#include "score/linear_bound.hpp"
#include "score/mask.hpp"
#include "search/block/bounds.hpp"

namespace linucb::detail {
namespace {

// A block needs at least `min_arms`, and `arms_for_each_place` times k.
constexpr Index min_arms = 24, arms_for_each_place = 8;
// A scan must also take at least this many cycles for one context, and this many for one arm.
constexpr double min_models_scan = 4000, min_column = 400;
// Of the pairs of an arm and a context, a loose bound on ‖W‖₂ lets about `likely_share` through. If
// more than `max_share` get through, a scan is faster.
constexpr double likely_share = 0.1, max_share = 0.3;
constexpr Index max_probes = 4;  // the contexts on which that share is measured

}  // namespace

// The passes over the arms for one block of contexts. Each computes the ceilings afresh, a few arms
// at a time, which is faster than keeping them. The product is symmetric, so the contexts take the
// place of the kernel's bounds.
class ModelBlock::Passes {
 public:
  Passes(ModelBlock& owner, Index first, Span<Ranking* const> rankings)
      : owner_(owner),
        contexts_(owner.contexts_.slice(first, rankings.size)),
        rankings_(rankings),
        lanes_(rankings.size, contexts_.cols),
        cuts_(rankings.size),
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

  // Finds for each context a cut: a ceiling that at least k allowed arms reach, and as a rule about
  // k·log k do. It is the least of the highest ceilings in k groups of arms.
  void find_cuts() {
    const Index k = rankings_[0]->capacity();
    const Index width = contexts_.rows;
    const Scratch<float> maxima(k * width);
    std::fill_n(maxima.data(), k * width, -HUGE_VALF);
    for_arms([&](Index arm, float* ceilings, Span<std::uint32_t> /*reaching*/) {
      // An arm that is not allowed gets the ceiling −∞, without a branch.
      static constexpr float limits[] = {-HUGE_VALF, HUGE_VALF};
      for (Index i = 0; is_filtered_ && i < contexts_.rows; ++i) {
        ceilings[i] = std::min(limits[rankings_[i]->allowed()(arm)], ceilings[i]);
      }
      float* group = &maxima[arm % k * width];
      for (Index i = 0; i < width; ++i) group[i] = std::max(group[i], ceilings[i]);
    });
    for (Index i = 0; i < contexts_.rows; ++i) {
      cuts_[i] = HUGE_VALF;
      for (Index group = 0; group < k; ++group) {
        cuts_[i] = std::min(cuts_[i], maxima[group * width + i]);
      }
    }
  }

  // The first pass scores the pairs whose ceilings reach their context's cut. The second scores the
  // other pairs whose ceilings reach their context's threshold.
  void score(bool is_first) {
    for (Index i = 0; i < contexts_.rows; ++i) {
      lanes_.set_floor(i, is_first ? cuts_[i] : thresholds_[i]);
    }
    for_arms([&](Index arm, const float* ceilings, Span<std::uint32_t> picks) {
      Index count = 0;
      for (const std::uint32_t i : picks) {
        picks[count] = i;
        count += static_cast<Index>((is_first || ceilings[i] < cuts_[i]) &&
                                    (!is_filtered_ || rankings_[i]->allowed()(arm)));
      }
      if (count > 0) owner_.scored_[arm] += count;
      for (Index first = 0; first < count; first += block_rows) {
        score(arm, {contexts_, first, std::min(block_rows, count - first), picks.data}, !is_first);
      }
    });
  }

 private:
  template <class Visit>
  void for_arms(const Visit& visit) {
    const MatrixView vectors(owner_.vectors_.data(), owner_.models_.size(), contexts_.cols);
    lanes_.apply({vectors, 0, vectors.rows}, owner_.slopes_.data(), visit);
  }

  void score(Index arm, const Rows& rows, bool raises_floors) {
    alignas(64) double means[block_rows];
    alignas(64) double widths[block_rows];
    poll(static_cast<double>(rows.count) * score_cost(contexts_.cols));
    const double* model = owner_.models_[arm].model();
    const double radius = owner_.models_.radii()[arm];
    kernels().score({&model, 1}, rows, {means, widths});
    // Scores below their thresholds are dropped first, without a branch or a read of the ranking.
    std::uint32_t reaching[block_rows];
    Index count = 0;
    for (Index at = 0; at < rows.count; ++at) {
      const Index i = reaching[count] = static_cast<std::uint32_t>(rows[at]);
      means[count] = means[at] + radius * widths[at];
      count += static_cast<Index>(means[count] >= thresholds_[i]);
    }
    for (Index at = 0; at < count; ++at) {
      const Index i = reaching[at];
      rankings_[i]->offer(means[at], arm);
      thresholds_[i] = rankings_[i]->threshold();
      if (raises_floors) lanes_.set_floor(i, thresholds_[i]);
    }
  }

  ModelBlock& owner_;
  const MatrixView contexts_;
  Span<Ranking* const> rankings_;
  const bool is_filtered_ = std::any_of(rankings_.begin(), rankings_.end(),
                                        [](const Ranking* one) { return !one->allowed().all(); });
  BlockBounds lanes_;  // the contexts
  Scratch<float> cuts_;
  Scratch<> thresholds_;  // copies of the rankings' own
};

// The contexts must pass `are_safe`, since a block does not check that its scores are finite.
bool ModelBlock::suits(const ModelBank& models, const Contexts& contexts, Index k) {
  const Index arms = models.size();
  return contexts.count > 1 && !contexts.per_arm && !models.coupling() &&
         arms >= std::max(min_arms, arms_for_each_place * std::min(k, arms)) &&
         static_cast<double>(arms) * score_cost(models.dim()) >= min_models_scan &&
         static_cast<double>(contexts.count) * score_cost(models.dim()) >= min_column &&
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
  // Each ‖W‖₂ is measured now if this batch alone repays that. If not, `charge_bounds` decides.
  const bool measures = at_stake > max_width_cost(d);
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

// For each of a few contexts, it scores the arm with the highest ceiling, and counts the ceilings
// that reach that score.
bool ModelBlock::prunes() {
  const Index arms = models_.size();
  const Index probes = std::min(contexts_.rows / 2, max_probes);
  const MatrixView vectors(vectors_.data(), arms, models_.dim());
  const Scratch<> x(models_.dim());
  const Scratch<> ceilings(arms);
  Index reaching = 0;
  for (Index probe = 0; probe < probes; ++probe) {
    const Rows context{contexts_, probe * contexts_.rows / probes, 1};
    copy(contexts_.row(context.first), x.data());
    kernels().dots({vectors, 0, arms}, x.data(), 0, ceilings.data());
    const double norm = std::sqrt(squared_norm({x.data(), models_.dim()}));
    for (Index arm = 0; arm < arms; ++arm) ceilings[arm] += slopes_[arm] * norm;
    const Index leader = std::max_element(&ceilings[0], &ceilings[arms]) - &ceilings[0];
    const double* model = models_[leader].model();
    double mean = 0;
    double width = 0;
    kernels().score({&model, 1}, context, {&mean, &width});
    const double score = mean + models_.radii()[leader] * width;
    reaching +=
        std::count_if(&ceilings[0], &ceilings[arms], [=](double c) { return !(c < score); });
  }
  if (static_cast<double>(reaching) <= max_share * static_cast<double>(probes * arms)) return true;
  for (std::atomic<Index>& count : scored_) count = reaching * contexts_.rows / (probes * arms);
  return false;
}

// The pairs with the highest ceilings go first, and set the thresholds for the rest.
void ModelBlock::rank(Index first, Span<Ranking* const> rankings) {
  Passes passes(*this, first, rankings);
  passes.find_cuts();
  passes.score(true);
  passes.score(false);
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
