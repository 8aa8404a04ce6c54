#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/errors.hpp"
#include "linucb/state.hpp"
#include "policy/decisions.hpp"
#include "policy/exploration.hpp"
#include "policy/roster.hpp"

namespace linucb::detail {

// What a policy's models are for. With none of the options, it has one, and arms are feature
// vectors.
struct Shape {
  Index dim;
  std::optional<Index> members{};     // that many such policies
  std::optional<Roster> arms{};       // a model for each arm
  std::optional<Index> shared_dim{};  // and a part that they share
};

// The arms of a decision in which every unit vector may be played.
struct UnitBall {};

// Every policy: a bank of models, a way of exploring, a search and random streams. The public
// classes of both languages are facades over it. A call that throws changes nothing.
//
// After `remove_arm`, call `close_up` before anything but learning, choosing, `add_arm`,
// `remove_arm`, `upper_bounds`, or merging into this policy. See Roster.
class Policy {
 public:
  // With `saved`, the bank is then to be loaded, and `finish_loading` called. `prior` is that of
  // the settings, if it is at hand.
  Policy(Method method, Shape shape, const AllSettings& settings, const SavedSizes* saved = nullptr,
         std::shared_ptr<const Prior> prior = nullptr);
  // `count` copies of one member, or of a policy with one model.
  Policy(const Policy& source, Index member, Index count);

  Index dim() const { return shape_.dim; }
  Method method() const { return method_; }
  const AllSettings& settings() const { return settings_; }
  const ModelBank& models() const { return models_; }
  ModelBank& models() { return models_; }  // to learn and forget; the search follows by itself
  bool draws_from(const Random& source) const {
    return !exploration().is_argmax() && streams_[0].key == source.key;
  }
  // Whether it makes the same choice again if it has learned nothing in between.
  bool is_deterministic() const { return exploration().is_argmax(); }
  bool is_vector() const { return shape_.members.has_value(); }
  bool has_named_arms() const { return shape_.arms.has_value(); }
  const Roster& arms() const { return shape_.arms.value(); }

  // Choosing, in choose.cpp.

  // An arm, or k arms, for each of the Decisions. All come up short alike, but that is an error if
  // each has its own flags, or with `needs_k`.
  void select(const Arms& arms, Span<Index> out, const Filter& filter = {}, bool stacked = false,
              const Members& members = {}, const Chances& chances = {});
  std::vector<Index> top_k(const Arms& arms, Index k, const Filter& filter, bool stacked = false,
                           const Members& members = {}, bool needs_k = false);
  // The same for each context. Without `fill`, only a single decision may come up short.
  void select(const Contexts& contexts, Span<Index> out, const Filter& filter = {},
              const Chances& chances = {});
  std::vector<Index> top_k(const Contexts& contexts, Index k, const Filter& filter,
                           std::optional<Index> fill = {});
  // The chance that `select` would pick each arm, in a row for each decision. No stream moves.
  void probabilities(const Arms& arms, Span<double> out, const Filter& filter, Index draws,
                     bool stacked = false, const Members& members = {});
  void probabilities(const Contexts& contexts, Span<double> out, const Filter& filter, Index draws);
  void select(UnitBall ball, Span<double> out);
  void sample(Span<double> out);
  // False if the next choice among feature vectors must first visit every model.
  bool is_ready_to_choose() const {
    return !models_.is_interleaved() && search_.is_following(models_);
  }
  // How many members, on one thread, choose among these arms faster together than one by one.
  Index lanes_for(const ArmSet& arms) const;

  // Scores and the ellipsoid, in evaluate.cpp. `out` has a row for each member or decision.

  void evaluate(Quantity quantity, const Arms& arms, Span<double> out, bool stacked = false,
                const Members& members = {}) const;
  void evaluate(Quantity quantity, const Contexts& contexts, Span<double> out) const;
  // The upper bounds of one decision, for the models in these slots.
  std::vector<double> upper_bounds(const VectorView& context, Span<const Index> slots) const;
  void best_direction(Span<double> out, double norm) const;
  bool contains(const VectorView& theta) const;
  void optimistic_theta(const VectorView& x, Span<double> out) const;

  // Changes other than the bank's own, in policy.cpp.

  // Each member learns its row.
  void learn(const Observations& rows, const Members& members);
  void assign(const Settings& changes);
  void grow(Index count);
  void add_arm(const Label& label);
  void remove_arm(Index slot);
  void close_up() noexcept;
  void merge(const Policy& other, bool add_arms = true);
  void reset();
  void reseed(std::uint64_t seed);
  void clear_cache() { search_ = {}; }
  State state() const;
  void restore(const State& state);
  // Takes the fields that are not among `saved_arrays`, and checks what the bank has loaded.
  void finish_loading(const State& state);
  // A copy with more features, as if they had been 0 in every row so far.
  Policy widened(Index dim) const;

 private:
  Exploration exploration() const { return {method_, settings_}; }
  void start_streams(Random source);
  // A policy without a seed gets a key from the system only once it needs one.
  bool has_random_key() const;
  bool may_interleave() const {
    return exploration().is_argmax() && !models_.discount() && !chooses_for_some_;
  }
  bool select_interleaved(const Arms& arms, Span<Index> out);
  Index choose(const Decisions& decisions, Index k, const Filter& filter, bool needs_k, Index* out,
               const Chances& chances = {});
  Index choose(Index member, const Arms& arms, Index k, const Filter& filter, Random& stream,
               Index* out, const Chances& chances);
  Index choose(const Contexts& contexts, Index k, const Filter& filter, std::optional<Index> fill,
               Index* out, const Chances& chances = {});
  Index choose(const PerArmScorer& scorer, Index k, const Filter& filter, Index* out,
               const Chances& chances);
  bool streams_advance(const Chances& chances) const;

  Method method_;
  Shape shape_;
  AllSettings settings_;
  ModelBank models_;
  Search search_;
  std::vector<Random> streams_;  // one for each member
  // Whether it has chosen for only some members. The models then stay separate, since changing
  // their layout takes O(n).
  bool chooses_for_some_ = false;
  // What `reset` returns to.
  Settings first_settings_;  // the assignable ones
  std::vector<Label> first_arms_;
  std::optional<Index> first_members_ = shape_.members;
};

}  // namespace linucb::detail
