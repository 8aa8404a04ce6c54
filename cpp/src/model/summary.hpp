#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"

namespace linucb::detail {

// What a self-tuned model knows of its rows besides V and θ̂: where each feature and the reward lie,
// and how widely they vary. It does not depend on the order of the rows, so shards add up to the
// summary of one fit. Rows of weight 0 are left out.
class Summary {
 public:
  // The statistics of one feature, or of the reward.
  struct Column {
    double low, high;  // the range, which forgetting does not narrow
    double mean;
    double magnitude;  // the mean of those absolute values that are not 0
    double deviation;  // the standard deviation, over the root of the share of nonzero values

    bool is_constant() const { return deviation <= limit::least_spread * std::abs(mean); }
  };

  // An empty summary has no dimension. It holds no memory, and can take no row.
  Summary() = default;
  explicit Summary(Index dim) : values_(saved_size(dim)) { clear(); }
  // Throws if no summary could have saved these values.
  explicit Summary(Span<const double> saved);

  static Index saved_size(Index dim) { return sums + statistics * (dim + 1); }
  const std::vector<double>& saved() const { return values_; }

  explicit operator bool() const { return !values_.empty(); }
  Index dim() const { return (length(values_) - sums) / statistics - 1; }
  double rows() const { return *this ? values_[rows_at] : 0; }
  double count() const { return values_[count_at]; }  // what forgetting has left of the rows
  double weight() const { return values_[weight_at]; }
  double mean_weight() const { return weight() > 0 && count() > 0 ? weight() / count() : 1; }
  Column feature(Index j) const {
    const double nonzero = weight() > 0 ? read(nonzeros, j) : 0;
    if (nonzero == 0) return {};
    return {read(lows, j), read(highs, j), read(means, j), read(sizes, j) / nonzero,
            std::sqrt(read(squares, j) / nonzero)};
  }
  Column reward() const { return feature(dim()); }
  bool has_two_rewards() const { return read(lows, dim()) < read(highs, dim()); }
  // If most of the weight has one reward, the lowest or the highest: the rest of the weight, and
  // its Σc|y − that reward|. Otherwise zeros.
  std::pair<double, double> beside_usual_reward() const;
  // Σc(y − level)².
  double squares_about(double level) const;

  // These changes allocate nothing. If a discount has already scaled a row's weight, its `share` is
  // that factor, and the row adds only so much to `count`.
  void add(const VectorView& x, double y, double weight, double share = 1);
  void add(const Batch& batch, const Rows& rows, const VectorView& shares = {});
  void add(const Summary& more);
  void scale(double keep);

 private:
  // The values are these sums, and then each statistic for every feature and the reward.
  static constexpr Index rows_at = 0, count_at = 1, weight_at = 2;
  // The weights of the rows with the lowest reward, and with the highest.
  static constexpr Index lowest_at = 3, highest_at = 4, sums = 5;
  // The statistics. The last three are Σc(v − mean)², Σc|v|, and Σc where v is not 0.
  static constexpr Index lows = 0, highs = 1, means = 2, squares = 3, sizes = 4, nonzeros = 5;
  static constexpr Index statistics = 6;

  Index start(Index statistic) const { return sums + statistic * (dim() + 1); }
  double read(Index statistic, Index j) const { return values_[start(statistic) + j]; }
  template <class Statistics>
  void absorb(double more_weight, double at_low, double at_high, const Statistics& more);
  void clear();

  std::vector<double> values_;
};

}  // namespace linucb::detail
