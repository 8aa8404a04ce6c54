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

namespace linucb {

// The pair to write into a log.
struct Choice {
  Index arm;
  double probability;
};

// The length of a slate. With `fill`, one that has fewer arms left is padded with that.
struct Places {
  Index k;
  std::optional<Index> fill{};
};

// The slate of each decision in turn, and for each place the chance that its arm had of that place.
struct Slates {
  std::vector<Index> arms;
  std::vector<double> probabilities;
};

}  // namespace linucb

namespace linucb::detail {

// Thompson sampling's chances are the shares of this many draws. Other policies make none.
constexpr Index default_draws = 1000;

class Policy;

// For every policy.
class Facade {
 public:
  Index dim() const;
  // With the defaults filled in. `discount` is empty if it is 1, `epsilon` if it is 0, and `ridge`
  // if the prior has a precision. Whatever the policy tunes is empty too.
  const Settings& settings() const;
  // The present values, tuned or not. The ridge is λ, or the least eigenvalue of the precision. A
  // vector gives its members' least ridge and largest bound, and the prior of a blank member.
  double ridge() const;
  std::optional<double> theta_bound() const;
  std::optional<double> noise() const;
  PriorSettings prior() const;
  void set_epsilon(double epsilon);

  // Scales all past observations by `keep` in [0, 1], and leaves a prior that was given.
  void forget(double keep);
  // Back to the state at construction, its arms and a seed's random stream included.
  void reset();
  // Starts a new random stream.
  void reseed(std::uint64_t seed);
  void clear_cache();

  State state() const;
  // Takes up the state of a policy with the same prior and arms.
  void restore(const State& state);

 protected:
  explicit Facade(LabelledPolicy policy);
  Facade(const Facade& other);
  Facade(Facade&& other);  // NOLINT(*-noexcept-move-*): it leaves a policy in `other`
  Facade& operator=(const Facade& other);
  Facade& operator=(Facade&& other) noexcept;
  ~Facade();

  void set_alpha(double alpha);

  LabelledPolicy& labelled() { return *policy_; }
  const LabelledPolicy& labelled() const { return *policy_; }
  Policy& core();
  const Policy& core() const;
  // For simulation and replay.
  friend Policy& core_of(Facade& facade) { return facade.core(); }
  friend const Policy& core_of(const Facade& facade) { return facade.core(); }

 private:
  std::unique_ptr<LabelledPolicy> policy_;
};

// For LinUCB and LinTS: one parameter vector, and arms that are feature vectors.
class LinearFacade : public Facade {
 public:
  Index rounds() const;
  std::vector<double> theta() const;
  std::vector<double> cholesky() const;  // lower, row-major
  std::vector<double> gram() const;
  double log_det_ratio() const;

  Index select(const Arms& arms, const Filter& filter = {});
  // Best first. If fewer than k are left there are fewer, or the rest are `fill`.
  std::vector<Index> top_k(const Arms& arms, Index k, const Filter& filter = {},
                           std::optional<Index> fill = {});
  // What `select` would pick, with its chance.
  Choice choose(const Arms& arms, const Filter& filter = {}, Index draws = default_draws);
  // The chance of each arm. The random stream does not move.
  void probabilities(const Arms& arms, Span<double> out, const Filter& filter = {},
                     Index draws = default_draws);
  // The same two for `top_k`. The second gives K chances for each place.
  Slates choose_slate(const Arms& arms, const Places& places, const Filter& filter = {},
                      Index draws = default_draws);
  std::vector<double> slate_probabilities(const Arms& arms, const Places& places,
                                          const Filter& filter = {}, Index draws = default_draws);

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

// For the policies with a model for each arm. Arms are named by position in `arms()`.
class PerArmFacade : public Facade {
 public:
  const Labels& arms() const;
  std::vector<Index> rounds() const;
  std::vector<double> theta() const;  // K × d, row-major

  // The best arm of each decision.
  void select(const Contexts& contexts, Span<Index> out, const Filter& filter = {});
  // k arms for each decision, best first. With `fill`, a decision that has fewer is padded with
  // it. Without `fill`, too few arms are an error in a batch.
  std::vector<Index> top_k(const Contexts& contexts, Index k, const Filter& filter = {},
                           std::optional<Index> fill = {});
  // What `select` would pick, and the chance of each pick.
  void choose(const Contexts& contexts, Span<Index> out, Span<double> probabilities,
              const Filter& filter = {}, Index draws = default_draws);
  // What `top_k` would give, with its chances; and K chances for each place of each decision.
  Slates choose_slate(const Contexts& contexts, const Places& places, const Filter& filter = {},
                      Index draws = default_draws);
  std::vector<double> slate_probabilities(const Contexts& contexts, const Places& places,
                                          const Filter& filter = {}, Index draws = default_draws);
  // In these three `out` is count × K, row-major. The random stream does not move.
  void probabilities(const Contexts& contexts, Span<double> out, const Filter& filter = {},
                     Index draws = default_draws);
  void mean(const Contexts& contexts, Span<double> out) const;
  void width(const Contexts& contexts, Span<double> out) const;

  void add_arm(const Label& label);
  // What the arm's rows taught a shared part stays. O(K), as `radius()` is an array.
  void remove_arm(Index arm);

 protected:
  using Facade::Facade;

  // The UCB policies make these public.
  const std::vector<double>& radius() const;
  void ucb(const Contexts& contexts, Span<double> out) const;
};

// For DisjointLinUCB and DisjointLinTS.
class DisjointFacade : public PerArmFacade {
 public:
  using PerArmFacade::choose;
  using PerArmFacade::select;
  Index select(const VectorView& context, const Filter& filter = {});
  Choice choose(const VectorView& context, const Filter& filter = {}, Index draws = default_draws);

  void update(Index arm, const VectorView& context, double reward, double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const VectorView& rewards,
              const VectorView& weights = {});

 protected:
  using PerArmFacade::PerArmFacade;
};

}  // namespace linucb::detail
