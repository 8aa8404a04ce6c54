// A bank as the arrays of a State: its models one after another, and then the shared one.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "linucb/detail/random.hpp"
#include "model/bank.hpp"

namespace linucb::detail {
namespace {

// The values of one model with d features, which has a coupling if `shared_dim` is not 0.
Index saved_size(SavedArray array, Index d, Index shared_dim = 0, Index history = no_history) {
  if (array == &State::totals) return d > 0 ? length(saved_totals) : 0;
  if (array == &State::histories) return std::max<Index>(0, history) * (d + 2);
  if (history != no_history) return 0;
  if (array == &State::factors) return d * (d + 1) / 2;
  return array == &State::thetas ? d : d * shared_dim;
}

Index history_length(const Storage& storage, Index i) {
  return storage.is_young(i) ? length(storage.estimators[i].history()) : no_history;
}

}  // namespace

// The sums are in floating point, since a damaged file may make them overflow.
void ModelBank::require_fit(const SavedSizes& sizes, Index dim, Index count, Index shared_dim) {
  const std::vector<Index>& histories = sizes.history_lengths;
  const auto is_length = [](Index rows) { return rows >= no_history && rows <= limit::max_dim; };
  bool fits = (histories.empty() || length(histories) == count) &&
              std::all_of(histories.begin(), histories.end(), is_length);
  for (Index i = 0; fits && i < length(saved_arrays); ++i) {
    const auto size = [&](auto... shape) {
      return static_cast<double>(saved_size(saved_arrays[i], shape...));
    };
    double sum = histories.empty() ? static_cast<double>(count) * size(dim, shared_dim) : 0;
    for (const Index rows : histories) sum += size(dim, shared_dim, rows);
    fits = sum + size(shared_dim) == static_cast<double>(sizes.arrays[i]);
  }
  if (!fits) fail("impossible state: the shapes disagree");
}

void ModelBank::save(Span<const Index> models, State& state) const {
  for (const SavedArray array : saved_arrays) {
    Index sum = saved_size(array, shared_dim());
    for (const Index i : models) {
      sum += saved_size(array, dim(), shared_dim(), history_length(storage_, i));
    }
    (state.*array).reserve(sum);
  }
  const bool with_histories = has_young();
  for (const Index i : models) {
    storage_.with_estimator(i, [&](const Estimator& one) { one.save(state); });
    if (with_histories) state.history_lengths.push_back(history_length(storage_, i));
    if (!coupling_) continue;
    const Buffer<double>& b = coupling_->regressions[i];
    state.couplings.insert(state.couplings.end(), b.begin(), b.end());
  }
  if (coupling_) coupling_->shared.save(state);
  state.discount_phase = discount_.pooled_phase();
  save_tuning(models, state.tuning);
}

void ModelBank::prepare_to_load(const SavedSizes& sizes) {
  const std::vector<Index>& histories = sizes.history_lengths;
  const auto mature = std::count(histories.begin(), histories.end(), no_history);
  require_memory("the model", bytes(histories.empty() ? size() : mature));
  for (Index i = 0; i < size(); ++i) {
    storage_.estimators[i].prepare_to_load(histories.empty() ? no_history : histories[i]);
  }
}

void ModelBank::load(SavedArray array, Index first, Span<const double> values) {
  if (first == 0) loading_ = loading_start_ = 0;
  while (values.size > 0) {
    const Index i = loading_;
    const Index offset = first - loading_start_;
    if (i > size() || offset < 0) fail("a piece of a state is out of order, or past its end");
    const Index own = i < size()
                          ? saved_size(array, dim(), shared_dim(), history_length(storage_, i))
                          : saved_size(array, shared_dim());
    if (offset >= own) {
      ++loading_;
      loading_start_ += own;
      continue;
    }
    const Index count = std::min(values.size, own - offset);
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

void ModelBank::finish_loading(const State& state) {
  const Index discount_phase = state.discount_phase;
  const Index phases = discount_ && discount_.is_pooled() ? discount_.period() : 1;
  if (discount_phase < 0 || discount_phase >= phases) {
    fail("impossible state: discount_phase is ", discount_phase, ", and not below ", phases);
  }
  discount_.count(discount_phase);
  load_tuning(state.tuning);
  for (const Estimator& model : storage_.estimators) model.require_loaded();
  if (coupling_) {
    coupling_->shared.require_loaded();
    // A ridge regression of s has no coefficient above √(Σc‖s‖²/λ). The rest is room for rounding.
    const double most = 1 +
                        1000 * std::sqrt(coupling_->shared.totals().features / prior().ridge()) +
                        std::sqrt(squared_norm(coupling_->blank_regression));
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
  const auto add_values = [&](Span<const double> values) {
    for (const double value : values) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      sum = Random::mix(sum + bits);
    }
  };
  const auto add = [&](const Estimator& model) {
    rows += model.totals().rows;
    if (!model.is_young()) add_values({model.model(), model_size(model.dim())});
    for (const KeptRow& row : model.history()) {
      add_values({row.x.get(), model.dim()});
      add_values({&row.reward, 1});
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
