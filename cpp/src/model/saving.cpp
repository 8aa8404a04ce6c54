// A bank as the arrays of a State: its models one after another, and then the shared one.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "linucb/detail/random.hpp"
#include "model/bank.hpp"

namespace linucb::detail {
namespace {

// The values of one model with d features, which has a coupling if `shared_dim` is not 0.
Index saved_size(SavedArray array, Index d, Index shared_dim = 0) {
  if (array == &State::factors) return d * (d + 1) / 2;
  if (array == &State::thetas) return d;
  if (array == &State::totals) return d > 0 ? length(saved_totals) : 0;
  return d * shared_dim;
}

}  // namespace

void ModelBank::require_fit(const SavedSizes& sizes, Index dim, Index count, Index shared_dim) {
  for (Index i = 0; i < length(sizes); ++i) {
    const Index each = saved_size(saved_arrays[i], dim, shared_dim);
    const Index rest = sizes[i] - saved_size(saved_arrays[i], shared_dim);
    const bool fits = each == 0 ? rest == 0 : rest >= 0 && rest % each == 0 && rest / each == count;
    if (!fits) fail("impossible state: the shapes disagree");
  }
}

void ModelBank::save(Span<const Index> models, State& state) const {
  for (const SavedArray array : saved_arrays) {
    const Index each = saved_size(array, dim(), shared_dim());
    (state.*array).reserve(models.size * each + saved_size(array, shared_dim()));
  }
  for (const Index i : models) {
    storage_.with_estimator(i, [&](const Estimator& one) { one.save(state); });
    if (!coupling_) continue;
    const Buffer<double>& b = coupling_->regressions[i];
    state.couplings.insert(state.couplings.end(), b.begin(), b.end());
  }
  if (coupling_) coupling_->shared.save(state);
  state.discount_phase = discount_.pooled_phase();
}

void ModelBank::load(SavedArray array, Index first, Span<const double> values) {
  const Index each = saved_size(array, dim(), shared_dim());
  const Index end = size() * each + saved_size(array, shared_dim());
  require_between<Index>("the start of a piece", first, 0, end - values.size);
  while (values.size > 0) {
    const Index i = std::min(first / each, size());
    const Index offset = first - i * each;
    const Index count = i < size() ? std::min(values.size, each - offset) : values.size;
    if (array == &State::couplings) {
      std::copy_n(values.data, count, &coupling_->regressions[i][offset]);
    } else {
      (i < size() ? storage_.estimators[i] : coupling_->shared)
          .load(array, offset, {values.data, count});
    }
    first += count;
    values = {values.data + count, values.size - count};
  }
}

void ModelBank::finish_loading(Index discount_phase) {
  const Index phases = discount_ && discount_.is_pooled() ? discount_.period() : 1;
  if (discount_phase < 0 || discount_phase >= phases) {
    fail("impossible state: discount_phase is ", discount_phase, ", and not below ", phases);
  }
  discount_.count(discount_phase);
  for (const Estimator& model : storage_.estimators) model.require_loaded();
  if (coupling_) {
    coupling_->shared.require_loaded();
    // A ridge regression of s has no coefficient above √(Σc‖s‖²/λ). The rest is room for rounding.
    const double most = 1 + 1000 * std::sqrt(coupling_->shared.totals().features / prior().ridge());
    const auto is_possible = [&](double value) { return std::abs(value) <= most; };
    for (const Buffer<double>& b : coupling_->regressions) {
      if (std::all_of(b.begin(), b.end(), is_possible)) continue;
      fail("impossible state: a coupling holds a NaN or a huge value");
    }
  }
  set_radius(radius_);
  ++epoch_;
}

std::optional<std::uint64_t> ModelBank::hash() const {
  std::uint64_t sum = 0;
  double rows = 0;
  const auto add = [&](const Estimator& model) {
    rows += model.totals().rows;
    for (const double value : Span(model.model(), model_size(model.dim()))) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      sum = Random::mix(sum + bits);
    }
  };
  for (const Estimator& model : storage_.estimators) {
    if (model.totals().rows > 0) add(model);
    ++sum;
  }
  if (coupling_) add(coupling_->shared);
  return rows > 0 ? std::optional(sum) : std::nullopt;
}

}  // namespace linucb::detail
