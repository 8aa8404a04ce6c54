// The calls that the public policies inherit. Each forwards to the one Policy class.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "linucb/arm_set.hpp"
#include "linucb/contexts.hpp"
#include "linucb/labels.hpp"
#include "linucb/settings.hpp"
#include "linucb/state.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

class Estimator;
class Policy;

// For every policy.
class Facade {
 public:
  Index dim() const;
  // With the defaults filled in. `ridge` stays empty beside a prior's precision, and a `discount`
  // of 1 is empty too.
  const Settings& settings() const;
  // λ, or the least eigenvalue of that precision.
  double ridge() const;
  PriorSettings prior() const;

  // Scales all past observations by `keep` in [0, 1], and leaves the prior.
  void forget(double keep);
  // Back to the state at construction, its arms and random stream included.
  void reset();
  // Starts a new random stream.
  void reseed(std::uint64_t seed);
  void clear_cache();

  State state() const;
  // Takes up the state of a policy with the same settings and arms.
  void restore(const State& state);

 protected:
  explicit Facade(Policy policy);
  Facade(const Facade& other);
  Facade(Facade&& other);  // NOLINT(*-noexcept-move-*): it leaves a Policy in `other`
  Facade& operator=(const Facade& other);
  Facade& operator=(Facade&& other) noexcept;
  ~Facade();

  void assign(const Settings& changes);
  void set_alpha(double alpha) {
    Settings changes;
    changes.alpha = alpha;
    assign(changes);
  }

  Policy& core() { return *policy_; }
  const Policy& core() const { return *policy_; }
  // For the drivers.
  friend Policy& core_of(Facade& facade) { return facade.core(); }
  friend const Policy& core_of(const Facade& facade) { return facade.core(); }

 private:
  std::unique_ptr<Policy> policy_;
};

// For LinUCB and LinTS: one parameter vector, and arms that are feature vectors.
class LinearFacade : public Facade {
 public:
  Index rounds() const;
  std::vector<double> theta() const;
  std::vector<double> cholesky() const;  // lower, row-major
  std::vector<double> gram() const;
  double log_det_ratio() const;
  const Estimator& estimator() const;

  Index select(const Arms& arms, const Filter& filter = {});
  // Best first; fewer than k if fewer are available.
  std::vector<Index> top_k(const Arms& arms, Index k, const Filter& filter = {});

  // ⟨x, θ̂⟩ and ‖x‖ in the norm of V⁻¹, for one arm or for each.
  double mean(const VectorView& x) const;
  double width(const VectorView& x) const;
  void mean(const Arms& arms, Span<double> out) const;
  void width(const Arms& arms, Span<double> out) const;

  // Learns one row, or a batch. Without `weights`, each is 1.
  void update(const VectorView& x, double reward, double weight = 1);
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {});

 protected:
  using Facade::Facade;
};

// For DisjointLinUCB and HybridLinUCB. Arms are named by position in `arms()`. A filter's
// `available` has K flags, or K for each decision.
class PerArmFacade : public Facade {
 public:
  const Labels& arms() const;
  std::vector<Index> rounds() const;
  const std::vector<double>& radius() const;
  std::vector<double> theta() const;  // K × d, row-major
  using Facade::set_alpha;

  // The best arm of each decision.
  void select(const Contexts& contexts, Span<Index> out, const Filter& filter = {});
  // k arms for each decision, best first. With `fill`, a decision that has fewer is padded with
  // it. Without, only a single decision may come up short.
  std::vector<Index> top_k(const Contexts& contexts, Index k, const Filter& filter = {},
                           std::optional<Index> fill = {});
  // `out` is count × K, row-major.
  void ucb(const Contexts& contexts, Span<double> out) const;
  void mean(const Contexts& contexts, Span<double> out) const;
  void width(const Contexts& contexts, Span<double> out) const;

  void add_arm(const Label& label);
  // What the arm's rows taught a shared part stays. O(K), as `arms()` and `radius()` are arrays.
  void remove_arm(Index arm);

 protected:
  using Facade::Facade;
};

}  // namespace linucb::detail
