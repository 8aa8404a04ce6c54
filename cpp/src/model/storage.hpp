#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/estimator.hpp"
#include "model/interleaved.hpp"

namespace linucb::detail {

static_assert(max_interleaved_dim < min_young_dim);

// Models of one size, in either of two layouts that give the same bits: separate Estimators, or
// small models interleaved, with one in each vector lane. Changing the layout takes O(n).
class Storage {
 public:
  // With `young`, new models start young.
  Storage(SharedPrior prior, bool young)
      : blank(young ? std::make_shared<Estimator>(prior) : nullptr), prior_(std::move(prior)) {}

  // The prior of a new model.
  const SharedPrior& prior() const { return prior_; }
  void set_prior(SharedPrior prior) noexcept { prior_ = std::move(prior); }

  // These read model i in either layout.

  const Totals& totals(Index i) const {
    return interleaved ? interleaved->totals(i) : estimators[i].totals();
  }
  const SharedPrior& prior(Index i) const {
    return interleaved ? interleaved->prior(i) : estimators[i].shared_prior();
  }
  bool is_young(Index i) const { return blank && estimators[i].is_young(); }
  YoungModel young_model(Index i) const { return {*blank, estimators[i]}; }
  // A mature model's θ̂, then W, laid out as an Estimator's but for the stride.
  VectorView values(Index i) const {
    return interleaved ? interleaved->model(i)
                       : VectorView(estimators[i].model(), model_size(prior_->dim()));
  }
  Estimator copy(Index i) const {
    if (interleaved) return {prior(i), values(i), totals(i)};
    return estimators[i];
  }
  // Returns use(estimator), which is a copy only if the models are interleaved.
  template <class Use>
  auto with_estimator(Index i, const Use& use) const {
    if (!interleaved) return use(estimators[i]);
    return use(Estimator(prior(i), values(i), totals(i)));
  }

  // Moves model i out. Its place is then of no use until `put` fills it.
  Estimator take(Index i) { return interleaved ? copy(i) : std::move(estimators[i]); }
  // Replaces model i, or appends one for which `estimators` has room.
  void put(Index i, Estimator&& model) noexcept {
    if (interleaved) return interleaved->set(i, model);
    put_or_append(estimators, i, std::move(model));
  }

  void interleave() {
    if (!interleaved) interleaved.emplace(estimators);
    estimators.clear();
  }
  void separate() {
    if (!interleaved) return;
    std::vector<Estimator> models;
    models.reserve(interleaved->size());
    for (Index i = 0; i < interleaved->size(); ++i) models.push_back(copy(i));
    estimators = std::move(models);
    interleaved.reset();
  }

  // The models are in one of these two.
  std::vector<Estimator> estimators;
  std::optional<InterleavedModels> interleaved;
  // The first prior as a mature model, which the young ones share. Null if none can be young.
  std::shared_ptr<const Estimator> blank;

 private:
  SharedPrior prior_;
};

}  // namespace linucb::detail
