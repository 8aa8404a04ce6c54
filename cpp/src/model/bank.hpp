#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/coupling.hpp"
#include "model/estimator.hpp"
#include "model/interleaved.hpp"
#include "model/radius.hpp"

namespace linucb::detail {

// Rows to learn, not yet checked. `argument` is what an error calls their features.
struct Observations {
  Batch batch;
  const char* argument;
  MatrixView shared;  // a row for each, if the bank has a coupling

  Observations(const Batch& rows, const char* name, const MatrixView& coupled = {})
      : batch(rows), argument(name), shared(coupled) {}
};

// The models of a policy: estimators of one size with one prior, and the radius of each.
//
// Every change is all or nothing. Rows are checked first, and a rank-one update cannot fail, since
// its Scratch allocates nothing. Any other change that could fail works on a copy, or is undone.
class ModelBank {
 public:
  // `count` blank models, coupled if `shared_dim` is not 0. The settings are resolved.
  ModelBank(Index dim, Index count, Index shared_dim, const Settings& settings);
  // `count` copies of one model of a bank that has no coupling.
  ModelBank(const ModelBank& source, Index model, Index count);

  Index dim() const { return prior_->dim(); }
  Index shared_dim() const { return coupling_ ? coupling_->shared.dim() : 0; }
  Index size() const { return length(radii_); }
  // It changes whenever a model does other than by learning, after which its widths may have grown.
  Index epoch() const { return epoch_; }
  const Prior& prior() const { return *prior_; }
  const std::optional<Coupling>& coupling() const { return coupling_; }
  const std::vector<double>& radii() const { return radii_; }
  const Totals& totals(Index i) const {
    return interleaved_ ? interleaved_->totals(i) : separate_[i].totals();
  }
  double log_det_ratio(Index i) const;
  std::vector<double> thetas() const;  // size × d, row-major
  std::vector<double> shared_theta() const;
  std::vector<Index> rounds() const;

  // The two layouts. Only small models without a coupling can be interleaved.
  const InterleavedModels& interleave();
  void separate();
  const Estimator& operator[](Index i) const { return separate_[i]; }  // if they are separate
  // Returns use(estimator), in either layout.
  template <class Use>
  auto with_model(Index i, const Use& use) const {
    if (!interleaved_) return use(separate_[i]);
    return use(Estimator(prior_, interleaved_->model(i), totals(i)));
  }

  // One model learns all the rows, or model models[i] learns row i.
  void learn(Index model, const Observations& rows);
  void learn(Span<const Index> models, const Observations& rows);
  // Each model learns one row. `steps`, if not null, receives each one's.
  void learn_each(const Observations& rows);
  void learn_each(const CheckedRows& each, Step* steps);

  void set_radius(const Radius& radius);
  void forget(double keep);
  // Model targets[i] takes in the other's model i. A target past the end is a new model.
  void merge(const ModelBank& other, Span<const Index> targets);
  void add();
  void remove(Index i);
  void copy_models(Span<const Index> sources, Span<const Index> targets);
  // See Estimator::widen_from.
  void widen_from(const ModelBank& narrower);

  // Throws unless a state fits a bank of these sizes. It allocates nothing.
  static void require_fit(const State& state, Index dim, Index count, Index shared_dim);
  void save(State& state) const;
  // For a new bank, which is of no use if this throws.
  void load(const State& state);

 private:
  // The rows of a batch that one model learns.
  struct Group {
    Index model;
    Rows rows;
    Totals totals;
  };

  VectorView model(Index i) const;
  void require_model(Index i) const;
  void require_learnable(Index i, const Totals& more) const;
  void update_radius(Index i);
  void grow(Index count);
  template <class Change>
  void change_copy(const Change& change);
  void learn_groups(const Observations& rows, Span<const Group> groups, Span<const Index> models);
  void learn_coupled(const Observations& rows, Span<const Group> groups, Span<const Index> models);

  std::shared_ptr<const Prior> prior_;
  Radius radius_;
  Index epoch_ = 0;
  std::vector<double> radii_;
  std::vector<Estimator> separate_;  // empty while the models are interleaved
  std::optional<InterleavedModels> interleaved_;
  std::optional<Coupling> coupling_;
};

}  // namespace linucb::detail
