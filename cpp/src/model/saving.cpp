// A bank as the arrays of a State: its models one after another, and then the shared one.
#include <algorithm>
#include <cstring>

#include "linucb/detail/random.hpp"
#include "model/bank.hpp"

namespace linucb::detail {
namespace {

constexpr Index no_history = -1;  // the length that a State gives to the history of a mature model

// How many values one model of d features has in an array. It is coupled unless `shared_dim` is 0.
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

template <class Self, class Visit>
void Estimator::for_saved_runs(Self& self, SavedArray array, const Visit& visit) {
  const Index d = self.dim_;
  if (array == &State::totals) {
    for (const auto field : saved_totals) visit(&(self.totals_.*field), 1, 1);
  } else if (array == &State::histories) {
    for (auto& row : self.history_) {
      visit(row.x.get(), d, 1);
      visit(&row.reward, 1, 1);
      visit(&row.weight, 1, 1);
    }
  } else if (array == &State::thetas && !self.is_young()) {
    visit(self.model_.data(), d, 1);
  } else if (array == &State::factors && !self.is_young()) {
    for (Index i = 0; i < d; ++i) visit(&self.model_[entry(d, i, 0)], i + 1, panel);
  }
}

void Estimator::prepare_to_load(Index history_length) {
  if (history_length == no_history) return mature();
  if (!stays_young(history_length, {})) fail("impossible state: a history is too long");
  history_.resize(history_length);
  for (KeptRow& row : history_) row.x = KeptRow::room(dim_);
}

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
  const auto append = [&](const Estimator& model) {
    for (const SavedArray array : saved_arrays) {
      std::vector<double>& out = state.*array;
      Estimator::for_saved_runs(model, array, [&](const double* run, Index count, Index stride) {
        for (Index j = 0; j < count; ++j) out.push_back(run[j * stride]);
      });
    }
  };
  const bool with_histories = has_young();
  for (const Index i : models) {
    storage_.with_estimator(i, append);
    if (with_histories) state.history_lengths.push_back(history_length(storage_, i));
    if (!coupling_) continue;
    const Buffer<double>& b = coupling_->regressions[i];
    state.couplings.insert(state.couplings.end(), b.begin(), b.end());
  }
  if (coupling_) append(coupling_->shared);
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

// A piece may begin and end anywhere, so each run takes the values that it has in common with it.
void ModelBank::load(SavedArray array, Index first, Span<const double> values) {
  if (first == 0) loading_ = {};
  const Index end = first + values.size;
  Index start = loading_.start;  // of the next run, in the array
  const auto fill = [&](double* run, Index count, Index stride) {
    for (Index at = std::max(start, first); at < std::min(start + count, end); ++at) {
      run[(at - start) * stride] = values[at - first];
    }
    start += count;
  };
  if (first < start) fail("a piece of a state is out of order");
  Index i = loading_.model;
  while (start < end) {  // `fill` moves `start` on
    if (i >= size() + (coupling_ ? 1 : 0)) fail("a piece of a state is past its end");
    loading_ = {i, start};
    Estimator::for_saved_runs(i < size() ? storage_.estimators[i] : coupling_->shared, array, fill);
    if (array == &State::couplings && coupling_ && i < size()) {
      fill(coupling_->regressions[i].data(), dim() * shared_dim(), 1);
    }
    ++i;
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
  if (coupling_) coupling_->require_loaded(prior());
  set_radius(radius_);
  ++epoch_;
}

std::optional<std::uint64_t> ModelBank::hash() const {
  std::uint64_t sum = 0;
  double rows = 0;
  const auto mix = [&](const double* run, Index count, Index stride) {
    for (Index j = 0; j < count; ++j) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &run[j * stride], sizeof bits);
      sum = Random::mix(sum + bits);
    }
  };
  const auto add = [&](const Estimator& model) {
    rows += model.totals().rows;
    for (const SavedArray array : saved_arrays) Estimator::for_saved_runs(model, array, mix);
  };
  for (const Estimator& model : storage_.estimators) {
    if (model.totals().rows > 0) add(model);
    ++sum;
  }
  if (coupling_) add(coupling_->shared);
  return rows > 0 ? std::optional(sum) : std::nullopt;
}

}  // namespace linucb::detail
