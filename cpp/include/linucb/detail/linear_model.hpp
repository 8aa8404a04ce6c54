#pragma once

#include <cstdint>
#include <vector>

#include "linucb/arm_set.hpp"
#include "linucb/detail/estimator.hpp"
#include "linucb/detail/random.hpp"
#include "linucb/detail/search.hpp"
#include "linucb/settings.hpp"
#include "linucb/state.hpp"
#include "linucb/view.hpp"

namespace linucb {

class VectorLinUCB;

namespace detail {

enum class Quantity : std::uint8_t;

// The calls that LinUCB and LinTS share: one parameter vector, and arms that are feature vectors.
class LinearModel {
 public:
  Index dim() const { return estimator_.dim(); }
  double ridge() const { return estimator_.ridge(); }
  Index rounds() const { return static_cast<Index>(estimator_.totals().rows); }
  std::vector<double> theta() const {
    return {estimator_.theta().begin(), estimator_.theta().end()};
  }
  std::vector<double> cholesky() const { return estimator_.cholesky(); }  // lower, row-major
  std::vector<double> gram() const { return estimator_.gram(); }
  double log_det_ratio() const { return estimator_.log_det_ratio(); }

  // ⟨x, θ̂⟩ and ‖x‖ in the norm of V⁻¹, for one arm or for each.
  double mean(const VectorView& x) const;
  double width(const VectorView& x) const;
  void mean(const Arms& arms, Span<double> out) const;
  void width(const Arms& arms, Span<double> out) const;

  // Learns one row, or a batch. Without `weights`, each is 1.
  void update(const VectorView& x, double reward, double weight = 1);
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {});
  // Scales all past observations by `keep` in [0, 1], and leaves the prior.
  void forget(double keep);
  // Back to the state at construction, random stream included.
  void reset();
  // Starts a new random stream.
  void reseed(std::uint64_t seed);
  void clear_cache() { search_.clear(); }

  State state() const;
  // Takes up the state of a policy with the same settings.
  void restore(const State& state);

  const Estimator& estimator() const { return estimator_; }

 protected:
  LinearModel(Index dim, const Settings& settings, bool needs_random);

  void merge(const LinearModel& other);
  void require_columns(const MatrixView& arms) const;
  void evaluate(Quantity quantity, const MatrixView& arms, Span<double> out) const;
  double evaluate(Quantity quantity, const VectorView& x) const;

  Settings settings_;
  std::optional<double> first_alpha_;
  Estimator estimator_;
  double radius_;
  Random random_;
  Search search_;

 private:
  friend class linucb::VectorLinUCB;

  void learn(const Batch& batch, const Totals& totals);
  void rebuilt();
  void save(State& state) const;
  void load(StateReader& reader);
};

}  // namespace detail
}  // namespace linucb
