// An estimator's part of a State.
#include <algorithm>
#include <cmath>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/estimator.hpp"

namespace linucb::detail {

void Estimator::save(State& state) const {
  for (Index i = 0; i < dim_; ++i) {
    for (Index j = 0; j <= i; ++j) state.factors.push_back(model_[entry(dim_, i, j)]);
  }
  state.thetas.insert(state.thetas.end(), theta().begin(), theta().end());
  const auto& [rows, weight, features, rewards, longest] = totals_;
  state.totals.insert(state.totals.end(), {rows, weight, features, rewards, longest});
}

void Estimator::load(StateReader& reader) {
  const double* factor = StateReader::take(reader.factors, dim_ * (dim_ + 1) / 2);
  for (Index i = 0; i < dim_; ++i) {
    for (Index j = 0; j <= i; ++j) model_[entry(dim_, i, j)] = *factor++;
  }
  std::copy_n(StateReader::take(reader.thetas, dim_), dim_, model_.begin());
  const double* sums = StateReader::take(reader.totals, 5);
  totals_ = {sums[0], sums[1], sums[2], sums[3], sums[4]};
  if (const char* cause = defect()) fail("impossible state: ", cause);
  admit({});
}

const char* Estimator::defect() const {
  const double largest = 2 / std::sqrt(ridge_);  // V ⪰ λI, with room for rounding
  for (Index i = 0; i < dim_; ++i) {
    if (!(std::abs(model_[i]) <= 1e100)) return "theta holds a NaN or a huge value";
    for (Index j = 0; j <= i; ++j) {
      const double w = model_[entry(dim_, i, j)];
      if (!std::isfinite(w)) return "the factor holds a NaN or an infinity";
      if (std::abs(w) > largest) return "the factor is less certain than its prior";
    }
    if (!(model_[entry(dim_, i, i)] > 0)) return "the factor's diagonal is not positive";
  }
  const auto& [rows, weight, features, rewards, longest] = totals_;
  for (const double sum : {rows, weight, features, rewards, longest}) {
    if (!(sum >= 0 && std::isfinite(sum))) return "a total is negative, NaN or infinite";
  }
  if (rows != std::floor(rows) || rows > 0x1p62) return "the count of rows is not a whole number";
  return nullptr;
}

void StateReader::fail_shapes() { fail("impossible state: the shapes disagree"); }

}  // namespace linucb::detail
