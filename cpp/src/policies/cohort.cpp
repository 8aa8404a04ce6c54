#include "linucb/detail/cohort.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "linucb/detail/radius.hpp"

namespace linucb::detail {

bool PackedArms::assign(const MatrixView& arms) {
  const Index count = (arms.rows + arms_abreast - 1) / arms_abreast * arms_abreast;
  values_.resize(count * arms.cols);
  matrix_ = {values_.data(), count, arms.cols, 1, count};
  for (Index i = 0; i < count; ++i) {
    const VectorView x = arms.row(std::min(i, arms.rows - 1));
    for (Index j = 0; j < x.size; ++j) values_[j * count + i] = x[j];
  }
  return std::all_of(values_.begin(), values_.end(), [](double x) { return std::abs(x) < 1e40; });
}

Index Cohort::size() { return kernels().lanes; }

bool Cohort::suits(const Settings& settings, Index dim, Index arms) {
  return settings.ties == Ties::first && dim <= 24 && arms > 0 && arms <= block_rows;
}

Cohort::Cohort(const Settings& settings, const Estimator& estimator)
    : settings_(settings),
      dim_(estimator.dim()),
      models_(model_size(dim_) * size_),
      rows_(dim_ * size_, 0.0) {
  for (Index lane = 0; lane < size_; ++lane) assign(lane, estimator);
}

void Cohort::assign(Index lane, const Estimator& estimator) {
  for (Index e = 0; e < model_size(dim_); ++e) models_[e * size_ + lane] = estimator.model()[e];
  totals_[lane] = estimator.totals();
  radii_[lane] = radius_of(settings_, estimator);
}

Estimator Cohort::estimator(Index lane) const {
  return {dim_, settings_.ridge.value(), {&models_[lane], model_size(dim_), size_}, totals_[lane]};
}

double Cohort::log_det_ratio(Index lane) const {
  return detail::log_det_ratio(&models_[lane], size_, dim_, *settings_.ridge, totals_[lane]);
}

Cohort::Each<Index> Cohort::select(const PackedArms& arms) const {
  Each<Index> best{};
  kernels().choose_abreast(models_.data(), arms.matrix(), radii_.data(), best.data());
  return best;
}

Cohort::Each<Step> Cohort::update() {
  Each<Step> steps;
  kernels().rotate_abreast(models_.data(), dim_, rows_.data(), rewards_.data(), steps.data());
  for (Index lane = 0; !settings_.alpha && lane < size_; ++lane) {
    radii_[lane] = radius_of(settings_, dim_, totals_[lane].weight, log_det_ratio(lane));
  }
  return steps;
}

}  // namespace linucb::detail
