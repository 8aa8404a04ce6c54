// The calls that the public policies inherit. Below, d is the number of features, K the number of
// arms, and m the number of decisions in a batch. A call that writes to a Span throws unless that
// has exactly the size of the result. Matrices are returned row-major.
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

// A chosen arm, and the chance that it had of being chosen: the pair to write into a log.
struct Choice {
  Index arm;
  double probability;
};

// The length k of a slate. If fewer arms are left, the slate is padded with `fill`, if that is set.
struct Places {
  Index k;
  std::optional<Index> fill{};
};

// The slate of each decision in turn, best arm first. `probabilities` has, for each place, the
// chance that the arm in it had of standing there. For a padded place that is 0.
struct Slates {
  std::vector<Index> arms;
  std::vector<double> probabilities;
};

}  // namespace linucb

namespace linucb::detail {

// Thompson sampling estimates its chances from `draws` draws, by default this many. The chances of
// other policies are exact, and do not depend on `draws`.
constexpr Index default_draws = 1000;

class Policy;

// The calls of every policy. A copy of a policy continues its random stream only if it has a seed.
class Facade {
 public:
  Index dim() const;
  // The settings, with their defaults filled in. `discount` is empty if it is 1, `epsilon` if it is
  // 0, and `ridge` if the prior has a precision. Any setting that the policy tunes is empty too.
  const Settings& settings() const;
  // These four give the present values, whether they were given or have been tuned. The ridge is λ,
  // or the least eigenvalue of the prior's precision. A VectorLinUCB gives its members' least ridge
  // and largest bound, and the prior of a member that has learned nothing.
  double ridge() const;
  std::optional<double> theta_bound() const;
  std::optional<double> noise() const;
  PriorSettings prior() const;
  // Sets ε, the chance in [0, 1] that a choice is uniform among the arms on offer.
  void set_epsilon(double epsilon);

  // Scales all past observations by `keep` in [0, 1]. A prior that was given stays as it is.
  void forget(double keep);
  // Returns to the state at construction, with its arms, `alpha` and `epsilon`. A policy that has a
  // seed starts that seed's random stream again.
  void reset();
  // Sets the seed, and starts its random stream.
  void reseed(std::uint64_t seed);
  // Frees the memory that speeds up the search of an ArmSet. No answer changes.
  void clear_cache();

  // A copy of all that the policy has learned.
  State state() const;
  // Takes up a state. Throws unless it is of a policy with the same sizes, ridge, prior and arms.
  void restore(const State& state);

 protected:
  explicit Facade(LabelledPolicy policy);
  Facade(const Facade& other);
  Facade(Facade&& other);  // NOLINT(*-noexcept-move-*): it leaves a policy in `other`
  Facade& operator=(const Facade& other);
  Facade& operator=(Facade&& other) noexcept;
  ~Facade();

  // Fixes the radius. Throws if the policy takes its radius from `noise`. The UCB policies make
  // this call public.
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

// The calls of LinUCB and LinTS, which have one parameter vector. Their arms are feature vectors,
// and are known by their row numbers.
class LinearFacade : public Facade {
 public:
  Index rounds() const;                  // the number of rows learned
  std::vector<double> theta() const;     // the estimate θ̂
  std::vector<double> gram() const;      // V, d × d: the prior's precision plus Σ weight·xxᵀ
  std::vector<double> cholesky() const;  // the lower triangular L with V = LLᵀ, d × d
  double log_det_ratio() const;          // log det V, less its value before any data

  // The arm to play. Throws if the filter leaves none.
  Index select(const Arms& arms, const Filter& filter = {});
  // The k arms to play, best first. If fewer are left, the result is padded with `fill`, or without
  // that is shorter.
  std::vector<Index> top_k(const Arms& arms, Index k, const Filter& filter = {},
                           std::optional<Index> fill = {});
  // As `select`, with the chance that the arm had.
  Choice choose(const Arms& arms, const Filter& filter = {}, Index draws = default_draws);
  // Writes the chance that `select` picks each of the K arms. The random stream does not move.
  void probabilities(const Arms& arms, Span<double> out, const Filter& filter = {},
                     Index draws = default_draws);
  // As `top_k`, with the chance that each arm had of its place.
  Slates choose_slate(const Arms& arms, const Places& places, const Filter& filter = {},
                      Index draws = default_draws);
  // The chance that `top_k` puts each arm in each place, k × K. The random stream does not move.
  std::vector<double> slate_probabilities(const Arms& arms, const Places& places,
                                          const Filter& filter = {}, Index draws = default_draws);

  // The mean ⟨x, θ̂⟩ and the width √(xᵀV⁻¹x), of one arm or of each of K arms.
  double mean(const VectorView& x) const;
  double width(const VectorView& x) const;
  void mean(const Arms& arms, Span<double> out) const;
  void width(const Arms& arms, Span<double> out) const;

  // Learns one row, or a batch of rows. Without `weights`, each row has the weight 1.
  void update(const VectorView& x, double reward, double weight = 1);
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {});

 protected:
  using Facade::Facade;
};

// The calls of the policies that have a model for each arm. Arms are known by their positions in
// `arms()`. Each deciding call makes m = `contexts.count` decisions.
class PerArmFacade : public Facade {
 public:
  const Labels& arms() const;
  std::vector<Index> rounds() const;  // the number of rows that each arm has learned
  std::vector<double> theta() const;  // each arm's estimate θ̂, K × d

  // Writes the arm to play in each decision. Throws if the filter leaves a decision no arm.
  void select(const Contexts& contexts, Span<Index> out, const Filter& filter = {});
  // The k arms to play in each decision, best first. If fewer are left, a slate is padded with
  // `fill`. Without `fill`, a single decision's slate is shorter, and a batch throws.
  std::vector<Index> top_k(const Contexts& contexts, Index k, const Filter& filter = {},
                           std::optional<Index> fill = {});
  // As `select`, and writes the chance that each chosen arm had.
  void choose(const Contexts& contexts, Span<Index> out, Span<double> probabilities,
              const Filter& filter = {}, Index draws = default_draws);
  // Writes the chance that `select` picks each arm, m × K. The random stream does not move.
  void probabilities(const Contexts& contexts, Span<double> out, const Filter& filter = {},
                     Index draws = default_draws);
  // As `top_k`, with the chance that each arm had of its place.
  Slates choose_slate(const Contexts& contexts, const Places& places, const Filter& filter = {},
                      Index draws = default_draws);
  // The chance that `top_k` puts each arm in each place, m × k × K. The stream does not move.
  std::vector<double> slate_probabilities(const Contexts& contexts, const Places& places,
                                          const Filter& filter = {}, Index draws = default_draws);
  // These write each arm's estimated reward, and the width of that estimate, m × K.
  void mean(const Contexts& contexts, Span<double> out) const;
  void width(const Contexts& contexts, Span<double> out) const;

  // Adds an arm that has learned nothing, in the last position. Throws if the label is in use.
  void add_arm(const Label& label);
  // Removes the arm at this position, in O(K). Later arms move up by one. In the hybrid model, the
  // shared part keeps what it learned from the arm's rows.
  void remove_arm(Index arm);

 protected:
  using Facade::Facade;

  // Each arm's radius, and the upper bounds mean + radius·width, m × K. The UCB policies make these
  // calls public.
  const std::vector<double>& radius() const;
  void ucb(const Contexts& contexts, Span<double> out) const;
};

// The further calls of DisjointLinUCB and DisjointLinTS.
class DisjointFacade : public PerArmFacade {
 public:
  using PerArmFacade::choose;
  using PerArmFacade::select;
  // One decision, for one context.
  Index select(const VectorView& context, const Filter& filter = {});
  Choice choose(const VectorView& context, const Filter& filter = {}, Index draws = default_draws);

  // Learns one row, or a batch with an arm for each row. Without `weights`, each has the weight 1.
  void update(Index arm, const VectorView& context, double reward, double weight = 1);
  void update(Span<const Index> arms, const MatrixView& contexts, const VectorView& rewards,
              const VectorView& weights = {});

 protected:
  using PerArmFacade::PerArmFacade;
};

}  // namespace linucb::detail
