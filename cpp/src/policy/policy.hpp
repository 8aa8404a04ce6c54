#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "linucb/detail/vacancies.hpp"
#include "linucb/state.hpp"
#include "policy/decision.hpp"
#include "policy/lineage.hpp"
#include "search/search.hpp"

namespace linucb::detail {

// The one class behind every policy: a bank of models, a way of exploring, a search and random
// streams. It knows members and named arms by position alone. A call that throws changes nothing,
// except while loading.
class Policy {
 public:
  // With `saved`, the policy has room for a state of those sizes, which `load_piece` then fills.
  Policy(Method method, const Shape& shape, const Settings& settings,
         const PriorSettings& prior = {}, const SavedSizes* saved = nullptr);
  // `count` copies of one member, or of a policy with one model, as a vector if there are several.
  // The copies have no seed, and none is young.
  Policy(const Policy& source, Index member, Index count);

  // The three entries, each in a file of its name.

  void decide(const Request& request, Answer& answer);
  void score(Quantity quantity, const Request& request, Output<double>& scores) const;
  void learn(const Observations& rows);
  // Learns rows of which some are for `added` new members of an open vector, numbered from size().
  // The last step that may throw is before_commit().
  void learn(const Observations& rows, Index added, const std::function<void()>& before_commit);

  // Readings, in readings.cpp.

  Method method() const { return method_; }
  const Shape& shape() const { return shape_; }
  Index dim() const { return shape_.dim; }
  // The number of models that have positions.
  Index size() const { return models_.size() - vacancies_.size() - shape_.blanks(); }
  const Settings& settings() const { return settings_; }  // resolved
  bool is_self_tuned() const { return models_.tuning().is_self_tuned(); }
  const Prior& prior() const;  // as tuned so far; for a vector, that of a blank member
  // The bank has a model in each slot, and a removed arm or member may have left one vacant.
  const ModelBank& models() const { return models_; }
  // One model of a policy that is not a vector. A vector's models may be interleaved.
  const Estimator& estimator(Index position) const { return models_[slot_at(position)]; }
  Index slot_at(Index position) const { return vacancies_.slot_at(position + shape_.blanks()); }
  std::vector<Index> rounds() const;
  std::vector<double> radii() const;
  std::vector<double> thetas() const;  // size × d, row-major
  std::vector<double> shared_theta() const;
  // The present values of the settings that may be tuned.
  double ridge() const;                       // for a vector, the least among its members
  std::optional<double> theta_bound() const;  // for a vector, the largest among its members
  std::optional<double> noise() const;
  std::vector<double> prior_means() const;       // d values, or d for each tuned member
  std::vector<double> prior_precisions() const;  // d × d values, or those of each tuned member
  // False if learning these rows, which may be unchecked, is sure to bring no tuning.
  bool may_tune_on(const Observations& rows) const;
  // Whether the policy repeats its choice until it learns.
  bool is_deterministic() const { return exploration().is_argmax(); }
  // False if the next decision among feature vectors must first visit every model.
  bool is_ready_to_decide() const {
    return !models_.storage().interleaved && search_.is_following(models_);
  }
  // Whether several members, on one thread, decide among these arms faster together.
  bool interleaves_on(const ArmSet& arms) const;

  // The confidence ellipsoid of a policy with one model, in ellipsoid.cpp.

  double log_det_ratio() const { return models_.log_det_ratio(0); }
  std::vector<double> cholesky() const { return models_[0].cholesky(); }
  bool contains(const VectorView& theta) const;
  void optimistic_theta(const VectorView& x, Span<double> out) const;
  void best_direction(Span<double> out, double norm) const;
  void sample(Span<double> out);
  // The decision in which every unit vector may be played.
  void decide_on_ball(Span<double> out);

  // Other changes, in policy.cpp.

  void set_alpha(double alpha);
  void set_epsilon(double epsilon);
  void forget(double keep);
  // Adds blank members, or named arms.
  void grow(Index count);
  // Removes a named arm or an open vector's member in O(1), amortised. After
  // make_room_to_remove(n), the next n removals cannot fail for want of memory.
  void remove(Index position);
  void make_room_to_remove(Index count) { vacancies_.make_room(count); }
  // Erases the vacant slots.
  void compact() noexcept;
  // Model targets[i] takes in the other's model sources[i]. Targets past the end are new models, in
  // order. The last step that may throw is before_commit().
  void merge(const Policy& other, std::vector<Index> sources, std::vector<Index> targets,
             const std::function<void()>& before_commit);
  void copy_models(const std::vector<Index>& sources, const std::vector<Index>& targets);
  void reset();
  void reseed(std::uint64_t seed);
  // Gives each model the stream that a policy of its own would have with its seed.
  void reseed_each(Span<const std::uint64_t> seeds) { streams_.reseed_each(seeds); }
  void clear_cache() { search_ = {}; }
  // A copy of one member. If the vector has a seed, the copy has one too, which is new for each
  // `serial` and each row that the member learns. So copies that are made for one choice each do
  // not repeat their draws. `identity` tells the member's lineage from that of any other.
  Policy member(Index i, Index identity, std::uint64_t serial) const;
  // A copy with more features, as if they had been 0 in every row so far.
  Policy widened(Index dim) const;

  // Saving, in saving.cpp. A State's labels are left to the caller.

  State state() const;
  // A new policy takes `saved_arrays` piece by piece, and then the other fields. If either call
  // throws, the policy is of no use.
  void load_piece(SavedArray array, Index first, Span<const double> values) {
    models_.load(array, first, values);
  }
  void finish_loading(const State& state);

 private:
  Policy(Method method, const Shape& shape, const Settings& resolved, ModelBank models);
  Exploration exploration() const {
    return {method_, settings_.ties == Ties::random, settings_.epsilon.value_or(0)};
  }
  void note_growth(Index added) noexcept;
  // The present settings, with the `alpha` and `epsilon` of `source`. No other can be assigned.
  Settings with_assigned(const Settings& source) const;
  template <class Use>
  void for_priors(const Use& use) const;
  void learn_rows(const Observations& rows);

  // The routes of `decide`. Those that return an Index give the number of arms in each decision.
  // Those that return a bool give false, having decided nothing, unless the request suits them.
  bool decide_plainly(const Request& request, Answer& answer);
  void decide_in_full(const Request& request, Answer& answer);
  Index decide_among_vectors(const DecideCall& call);
  bool decide_interleaved(const DecideCall& call);
  Index decide_among_named(const DecideCall& call);
  bool decide_in_blocks(const DecideCall& call);
  bool may_interleave() const;

  // The parts of `decide_plainly`. Each gives an arm, or −1 unless the request suits it.
  Index best_vector(const Request& request);
  Index best_in_set(const ArmSet& set, Objective& objective, const Random& numbers);
  Index best_named(const Request& request) const;
  Index among_ties(Index first, Span<const double> scores, const Random& numbers) const;

  void score_named(Quantity quantity, const CheckedRequest& checked, Output<double>& scores) const;

  Method method_;
  Shape shape_;
  Settings settings_;
  ModelBank models_;
  Vacancies vacancies_;
  Search search_;
  Streams streams_{shape_, settings_.seed};
  Lineage lineage_;
  // Whether any call has decided for only some members. From then on the models are never
  // interleaved, since each change of layout takes O(n).
  bool decides_for_some_ = false;
  // What `reset` returns to.
  Shape initial_shape_ = shape_;
  Settings initial_settings_ = settings_;
};

}  // namespace linucb::detail
