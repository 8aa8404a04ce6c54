#pragma once

#include <cstdint>
#include <vector>

#include "linucb/contexts.hpp"
#include "linucb/detail/estimator.hpp"
#include "linucb/detail/norm_bound.hpp"
#include "linucb/detail/random.hpp"
#include "linucb/labels.hpp"
#include "linucb/settings.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

struct Scores;
enum class Quantity : std::uint8_t;

// The calls that DisjointLinUCB and HybridLinUCB share. Arms are named by position in `arms()`.
// A filter's `available` has K flags, or K for each decision.
class PerArmModel {
 public:
  virtual ~PerArmModel() = default;

  Index dim() const { return dim_; }
  const Settings& settings() const { return settings_; }
  const Labels& arms() const { return labels_; }
  std::vector<Index> rounds() const;
  const std::vector<double>& radius() const { return radii_; }
  void set_alpha(double alpha);

  // The best arm of each decision.
  void select(const Contexts& contexts, Span<Index> out, const Filter& filter = {});
  // k arms for each decision, best first. Only a single decision may come up short.
  std::vector<Index> top_k(const Contexts& contexts, Index k, const Filter& filter = {});
  // `out` is count × K, row-major.
  void ucb(const Contexts& contexts, Span<double> out) const;
  void mean(const Contexts& contexts, Span<double> out) const;
  void width(const Contexts& contexts, Span<double> out) const;

  void reseed(std::uint64_t seed);

 protected:
  PerArmModel(Index dim, const Labels& arms, const Settings& settings, Index shared_dim);
  PerArmModel(const PerArmModel&) = default;
  PerArmModel(PerArmModel&&) = default;
  PerArmModel& operator=(const PerArmModel&) = default;
  PerArmModel& operator=(PerArmModel&&) = default;

  // The means and widths of every arm for decisions first, ..., first + count − 1.
  virtual void score(const Contexts& contexts, Index first, Index count, const Scores& out) const;

  // The rows of a checked batch, arm by arm.
  struct Groups {
    struct Group {
      Index arm;
      Index first;  // in `rows`
      Totals totals;
    };
    std::vector<std::uint32_t> rows;
    std::vector<Group> groups;
  };
  Groups check(Span<const Index> arms, const Batch& batch) const;
  Totals check(Index arm, const Batch& row) const;

  void add_model(const Label& label);
  void remove_model(Index arm);
  void reset_models();
  void require_mergeable_with(const PerArmModel& other) const;
  void learned(Index arm);
  void rebuilt();  // after any change to the models other than learning
  void save(State& state) const;
  void load(StateReader& reader);

  Index dim_;
  Index shared_dim_;
  Settings settings_;
  Labels labels_;
  std::vector<Estimator> models_;
  std::vector<double> radii_;
  std::vector<NormBound> bounds_;  // a cache
  Random random_;

 private:
  std::optional<double> first_alpha_;
  std::vector<Label> first_arms_;

  void require_arm(Index arm) const;
  void require_contexts(const Contexts& contexts) const;
  template <class Use>
  void for_scores(const Contexts& contexts, bool widths, const Use& use) const;
  void evaluate(const Contexts& contexts, Quantity quantity, Span<double> out) const;
  Index rank_screened(const VectorView& context, Index k, const Filter& filter, Index* out);
  Index rank(const Contexts& contexts, Index k, const Filter& filter, Index* out);
};

}  // namespace linucb::detail
