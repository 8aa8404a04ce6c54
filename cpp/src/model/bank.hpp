#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/coupling.hpp"
#include "model/discount.hpp"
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

// The length of each of `saved_arrays`.
using SavedSizes = std::array<Index, saved_arrays.size()>;

// The models of a policy: estimators of one size with one prior, and the radius of each.
//
// Every change is all or nothing. Rows are checked first, and learning a row and forgetting
// cannot fail, since their Scratch allocates nothing. Any other change that could fail, or that is
// long enough to be interrupted, is made on copies of the models that it touches.
class ModelBank {
 public:
  // `count` blank models, coupled if `shared_dim` is not 0. The settings are resolved.
  // `pooled` is as in Discount.
  ModelBank(std::shared_ptr<const Prior> prior, Index count, Index shared_dim,
            const Settings& settings, bool pooled);
  // `count` copies of one model of a bank that has no coupling.
  ModelBank(const ModelBank& source, Index model, Index count);

  Index dim() const { return prior_->dim(); }
  Index shared_dim() const { return coupling_ ? coupling_->shared.dim() : 0; }
  Index size() const { return length(radii_); }
  // It changes whenever a model does other than by learning or forgetting.
  Index epoch() const { return epoch_; }
  const Prior& prior() const { return *prior_; }
  const std::shared_ptr<const Prior>& shared_prior() const { return prior_; }
  const Discount& discount() const { return discount_; }
  const std::optional<Coupling>& coupling() const { return coupling_; }
  const std::vector<double>& radii() const { return radii_; }
  const Totals& totals(Index i) const {
    return interleaved_ ? interleaved_->totals(i) : separate_[i].totals();
  }
  double log_det_ratio(Index i) const;
  std::vector<double> thetas() const;  // size × d, row-major
  std::vector<double> shared_theta() const;
  std::vector<Index> rounds() const;

  // The two layouts. Only small models without a coupling or a discount can be interleaved.
  const InterleavedModels& interleave();
  void separate();
  bool is_interleaved() const { return interleaved_.has_value(); }
  const Estimator& operator[](Index i) const { return separate_[i]; }  // if they are separate
  // Returns use(estimator), in either layout.
  template <class Use>
  auto with_model(Index i, const Use& use) const {
    if (!interleaved_) return use(separate_[i]);
    return use(Estimator(prior_, interleaved_->model(i), totals(i)));
  }

  // Learning, in learn.cpp.

  // One model learns all the rows, or model models[i] learns row i.
  void learn(Index model, const Observations& rows);
  void learn(Span<const Index> models, const Observations& rows);
  // Each model learns one row.
  void learn_each(const Observations& rows);
  // The same in place, which an interrupt leaves half done. `steps` may be null.
  void learn_each(const CheckedRows& each, Step* steps);

  // Other changes, in bank.cpp.

  void set_radius(const Radius& radius);
  void forget(double keep);
  // Copies of some models, of which number i has taken in the other's model sources[i]. Targets
  // past the end are new models, in order. Only `replace` completes the change.
  ModelBank merged(const ModelBank& other, Span<const Index> sources, Span<const Index> targets);
  void replace(Span<const Index> targets, ModelBank&& copies) noexcept;
  void require_room_for(Index more) const;
  void add(Index count);
  // Returns a separate model to the prior, and leaves the shared part and the radius.
  void clear(Index model) noexcept;
  // The positions increase.
  void erase(Span<const Index> models) noexcept;
  void copy_models(Span<const Index> sources, Span<const Index> targets);
  // See Estimator::widen_from.
  void widen_from(const ModelBank& narrower);

  // Saving, in saving.cpp. Loading is for a new bank, which is of no use if it throws.

  // Throws unless arrays of these sizes fit such a bank. It allocates nothing.
  static void require_fit(const SavedSizes& sizes, Index dim, Index count, Index shared_dim);
  void save(State& state) const;
  // Takes a piece of an array, from its value number `first` on.
  void load(SavedArray array, Index first, Span<const double> values);
  void finish_loading(Index discount_phase);

 private:
  // The rows of a batch that one model learns.
  struct Group {
    Index model;
    Rows rows;
    Totals totals;
    Index place = model;  // in the bank that does the learning
  };

  // Separate copies of some models, with the shared part. Those past the end are blank.
  ModelBank(const ModelBank& source, Span<const Index> models);
  void put_back(Span<const Index> models, ModelBank&& copies) noexcept;
  void make_room_for(Index more);
  void add_blank();
  double bytes(Index count) const;
  template <class Change>
  void change_copy(const Change& change);

  VectorView model(Index i) const;
  void require_model(Index i) const;
  void require_learnable(Index i, const Totals& more) const {
    totals(i).check_overflow(more, prior_->ridge());
    radius_.require_covered(more);
  }
  void update_radius(Index i) {
    if (!radius_.is_fixed()) radii_[i] = radius_.of(totals(i), log_det_ratio(i));
  }
  void forget_in_place(double keep);

  // A checked batch, with the groups in the order of their models.
  struct Lesson {
    const Observations& rows;
    Span<Group> groups;
    Span<const Index> models;  // of each row, unless there is one group

    Index size() const { return rows.batch.x.rows; }
    Index place_of(Index row) const;
  };

  template <class Copy>
  std::optional<ModelBank> copy_if_long(Index rows, Index models, const Copy& copy) const;
  void require_shared(const Observations& rows) const;
  void learn(const Lesson& lesson);
  // These work in place. The last three are in discount.cpp.
  void learn_row(Index place, const Observations& rows, Index i);
  void learn_without_forgetting(const Lesson& lesson);
  Index forgettings(const Lesson& lesson) const;
  void learn_and_forget_in_turn(const Lesson& lesson);
  void forget_and_learn_reweighted(const Lesson& lesson);

  std::shared_ptr<const Prior> prior_;
  Radius radius_;
  Discount discount_;
  Index epoch_ = 0;
  std::vector<double> radii_;
  std::vector<Estimator> separate_;  // empty while the models are interleaved
  std::optional<InterleavedModels> interleaved_;
  std::optional<Coupling> coupling_;
};

}  // namespace linucb::detail
