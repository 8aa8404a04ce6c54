#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "model/coupling.hpp"
#include "model/discount.hpp"
#include "model/grouped_batch.hpp"
#include "model/radius.hpp"
#include "model/storage.hpp"
#include "model/tuning.hpp"

namespace linucb::detail {

// What a bank must know of a State before it takes the arrays.
struct SavedSizes {
  std::array<Index, saved_arrays.size()> arrays;  // the length of each of `saved_arrays`
  std::vector<Index> history_lengths;
};

// The models of a policy: estimators of one size, and the radius of each.
//
// Every change is all or nothing. A mature model can forget, or learn a checked row of ordinary
// size, in place: neither can fail, since their Scratch allocates nothing. Any change that could
// fail, or that is long enough to be interrupted, is made on copies of the models that it touches.
class ModelBank {
 public:
  // `count` blank models, coupled if `shared_dim` is not 0. The settings are resolved.
  ModelBank(Storage empty, Index count, Index shared_dim, const Settings& settings,
            const Tuning& tuning);
  // Separate copies of some models, with the shared part. Those past the end are blank.
  ModelBank(const ModelBank& source, Span<const Index> models);

  Index dim() const { return prior().dim(); }
  Index shared_dim() const { return coupling_ ? coupling_->shared.dim() : 0; }
  Index size() const { return length(radii_); }
  // A count of the changes to models other than by learning, forgetting and tuning.
  Index epoch() const { return epoch_; }
  const Prior& prior() const { return *storage_.prior(); }  // of a new model
  const Prior& prior(Index i) const { return *storage_.prior(i); }
  const SharedPrior& first_prior() const { return first_prior_; }  // before any tuning
  const Tuning& tuning() const { return tuning_; }
  const Storage& storage() const { return storage_; }
  // The models must not be interleaved.
  const Estimator& operator[](Index i) const { return storage_.estimators[i]; }
  const Totals& totals(Index i) const { return storage_.totals(i); }
  const Discount& discount() const { return discount_; }
  const std::optional<Coupling>& coupling() const { return coupling_; }
  const std::vector<double>& radii() const { return radii_; }
  bool has_young() const;  // in O(n)
  double log_det_ratio(Index i) const;
  void theta(Index i, double* out) const;

  // The layout. Only small models without a coupling, a discount or a fit can be interleaved.
  const InterleavedModels& interleave();
  void separate();
  // Matures every model. New ones then start mature too.
  void mature();

  // Learning, in learn.cpp. Only Policy::learn calls these.

  // `shared` has features for each row, if there is a coupling. `rows` is of no use afterwards.
  void learn(GroupedBatch& rows, const MatrixView& shared);
  // The usual call has one row, which needs no copy and brings no forgetting or tuning. This learns
  // such a row with no planning, and returns false for any other. `step` may be null.
  bool try_plain_row(Index i, const VectorView& x, double y, const Totals& more, Step* step);
  // Model i learns row i. None may be young.
  void learn_each(const Batch& batch, const CheckedRows& each);

  // Whether a refit or a test of the bound falls due as a model learns these rows, whose values may
  // be unchecked. A refit counts every model, so no slot may then be vacant.
  bool is_due(Index model, const Batch& batch, const Rows& rows, const MatrixView& shared) const;

  // Merging, in merge.cpp.

  // Copies of some models, of which number i has taken in the other's model sources[i]. Targets
  // past the end are new models, in order. If the remaining models must forget or be tuned, they
  // are appended to `targets`. Only `replace` completes the change.
  ModelBank merged(const ModelBank& other, Span<const Index> sources, std::vector<Index>& targets);

  // Other changes, in bank.cpp.

  void set_radius(const Radius& radius);
  void forget(double keep);
  // Model targets[i] becomes copy number i. Targets past the end need `make_room_for` first.
  void replace(Span<const Index> targets, ModelBank&& copies) noexcept;
  // As `replace`, for copies that have only learned since they were made. The epoch stays.
  void put_back(Span<const Index> models, ModelBank&& copies) noexcept;
  void make_room_for(Index more);
  void add(Index count);
  // Returns a separate model to the prior, and leaves the shared part and the radius.
  void clear(Index model) noexcept;
  // `models` are in increasing order.
  void erase(Span<const Index> models) noexcept;
  // Model i of a new bank takes the state of the narrower one's model models[i].
  void widen_from(const ModelBank& narrower, Span<const Index> models);

  // Saving, in saving.cpp. Loading is for a new bank, which is of no use if it throws.

  // Throws unless arrays of these sizes fit such a bank. It allocates nothing.
  static void require_fit(const SavedSizes& sizes, Index dim, Index count, Index shared_dim);
  void save(Span<const Index> models, State& state) const;
  void prepare_to_load(const SavedSizes& sizes);
  // Takes a piece of an array, from its value number `first` on. An array's pieces come in order.
  void load(SavedArray array, Index first, Span<const double> values);
  void finish_loading(const State& state);
  // A hash of what the models have learned, or nothing if none has a row. They must be separate.
  std::optional<std::uint64_t> hash() const;

 private:
  using Group = GroupedBatch::Group;
  // The rows of a batch that bring a tuning.
  struct Due {
    Index group;  // in the GroupedBatch
    Rows rows;
    double rows_before;  // how many the group's model had learned
  };
  // What learning a batch involves.
  struct Plan {
    Index forgettings = 0;     // that the discount calls for, once for each model that forgets
    bool reweights = false;    // whether to forget once for the whole batch, and scale its weights
    std::vector<Due> due{};    // the tunings
    bool changes_all = false;  // whether models that learn no row change too
    bool needs_copy = false;   // whether it could fail half done
  };

  // In bank.cpp.
  double bytes(Index count, bool young = false) const;
  void require_room_to_mature(Index count) const;
  void add_blank();
  double radius_of(Index i) const;
  void renew_radius(Index i) {
    if (!radius_.fixed()) radii_[i] = radius_of(i);
  }
  void forget_in_place(double keep);

  // In learn.cpp.
  void require_learnable(Index i, const Totals& more) const {
    totals(i).check_overflow(more, prior(i).ridge());
    radius_.require_covered(more);
  }
  Plan plan_for(GroupedBatch& rows, const MatrixView& shared) const;
  Index count_forgettings(GroupedBatch& rows) const;
  template <class Copy>
  std::optional<ModelBank> copy_if_long(Index updates, Index models, const Copy& copy) const;
  void commit_learned(Span<const Index> models, ModelBank&& copies);
  void learn_in_place(GroupedBatch& rows, const MatrixView& shared, const Plan& plan);
  void learn_row(const GroupedBatch& rows, const MatrixView& shared, Index i);
  void learn_without_forgetting(GroupedBatch& rows, const MatrixView& shared);
  void learn_and_forget_in_turn(GroupedBatch& rows, const MatrixView& shared);
  void forget_and_reweight(GroupedBatch& rows, Buffer<double>& weights);
  void learn_each_in_place(const Batch& batch, const CheckedRows& each);

  // In merge.cpp.
  void forget_before_merging(ModelBank& other, Index pooled_rows);
  void take_in(const ModelBank& other, Span<const Index> sources);

  // In tuning/tune.cpp. `model` stands for its pool: the models that share its prior, which are all
  // the named arms, or one member. A change may fail half done, and leaves the radii to its caller.
  bool needs_tuning(Index model, const Batch& batch, const Rows& rows, const Totals& more,
                    const MatrixView& shared) const;
  std::vector<Due> due_among(GroupedBatch& rows, const MatrixView& shared) const;
  void rescale_prior(Index model, const Batch& batch, const Rows& rows, const MatrixView& shared);
  void rescale_prior(Index model, Summary rows, Summary shared_rows);
  void align_priors(ModelBank& other, Index model);
  void tune(Index model, double rows_before = 0);
  void tune_all();
  void set_prior(Index model, const SharedPrior& prior, const SharedPrior& of_shared = nullptr);
  Span<Estimator> pool_of(Index model);
  const SharedPrior& prior_of_pool(Index model) const;
  void for_pools(Index count, const std::function<void(Index)>& body) const;

  // In tuning/saving.cpp.
  void save_tuning(Span<const Index> models, std::vector<double>& out) const;
  void load_tuning(Span<const double> saved);

  Storage storage_;
  Radius radius_;
  Discount discount_;
  Tuning tuning_;
  SharedPrior first_prior_;
  double pooled_rows_ = 0;  // the rows of all the named arms, to compare with a Fit's `due`
  Index epoch_ = 0;
  std::vector<double> radii_;
  std::optional<Coupling> coupling_;
  // The model in which the last piece of an array ended, and where its values start in that array.
  struct {
    Index model = 0, start = 0;
  } loading_;
};

}  // namespace linucb::detail
