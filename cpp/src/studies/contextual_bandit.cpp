#include "linucb/contextual_bandit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/errors.hpp"
#include "base/sparse.hpp"

namespace linucb {

using namespace detail;

namespace {

// Checked, and dense in row-major order.
Buffer<double> copy_of(const char* name, const MatrixView& matrix) {
  Buffer<double> values(matrix.rows * matrix.cols);
  require_finite(name, matrix);
  const RowReader rows(matrix);
  for (Index i = 0; i < matrix.rows; ++i) {
    copy(rows(i), &values[i * matrix.cols]);
  }
  return values;
}

void prefetch(const double* first, Index count) {
  constexpr Index line = 8;  // doubles in a cache line
  for (Index j = 0; j < count; j += line) __builtin_prefetch(first + j);
  __builtin_prefetch(first + count - 1);
}

}  // namespace

struct ContextualBandit::Table {
  Index rows, dim, arms;
  double noise;
  Feedback feedback;
  Buffer<double> contexts;
  // The means or the labels, so that labels do not take n × K values.
  Buffer<double> means;
  std::vector<Index> labels;
  std::vector<double> best_means{};  // of each row, beside `means`

  Table(const MatrixView& given, Index n_arms, double deviation, const Feedback& how)
      : rows(given.rows),
        dim(require_dim("the number of features in contexts", given.cols)),
        arms(n_arms),
        noise(require_between("noise", deviation, 0.0, limit::max_scale)),
        feedback(how),
        contexts(copy_of("contexts", given)) {
    require_positive("the number of contexts", rows);
    require_positive("the number of arms", arms);
  }
};

ContextualBandit::ContextualBandit(Table table)
    : table_(std::make_shared<Table>(std::move(table))) {}

ContextualBandit::ContextualBandit(const MatrixView& contexts, const MatrixView& means,
                                   double noise, const Feedback& feedback)
    : ContextualBandit([&] {
        require_size("means", means.rows, contexts.rows, "rows, one for each context");
        Table table(contexts, means.cols, noise, feedback);
        table.means = copy_of("means", means);
        const auto [worst, best] = std::minmax_element(table.means.begin(), table.means.end());
        if (!std::isfinite(*best - *worst)) fail("means are too large: their gaps overflow");
        require_payable(feedback, *worst, *best);
        for (auto row = table.means.begin(); row != table.means.end(); row += table.arms) {
          table.best_means.push_back(*std::max_element(row, row + table.arms));
        }
        return table;
      }()) {}

ContextualBandit ContextualBandit::from_labels(const MatrixView& contexts, Span<const Index> labels,
                                               Index n_arms, double noise,
                                               const Feedback& feedback) {
  require_size("labels", labels.size, contexts.rows, "values, one for each context");
  Table table(contexts, n_arms, noise, feedback);
  for (const Index label : labels) require_between<Index>("each label", label, 0, n_arms - 1);
  table.labels.assign(labels.begin(), labels.end());
  require_payable(feedback, 0, 1);
  return ContextualBandit(std::move(table));
}

ContextualBandit ContextualBandit::with_arm_noise(const VectorView& noise) const {
  if (feedback().reward == Feedback::Reward::bernoulli) {
    fail("noise has no effect with reward='bernoulli'; leave it out");
  }
  require_size("noise", noise.size, n_arms(), "values, one for each arm");
  ContextualBandit bandit = *this;
  bandit.arm_noise_.resize(noise.size);
  for (Index arm = 0; arm < noise.size; ++arm) {
    bandit.arm_noise_[arm] = require_between("each arm's noise", noise[arm], 0.0, limit::max_scale);
  }
  return bandit;
}

ContextualBandit ContextualBandit::without_replacement() const {
  ContextualBandit bandit = *this;
  bandit.replace_ = false;
  return bandit;
}

Index ContextualBandit::n_arms() const { return table_->arms; }
Span<const Index> ContextualBandit::labels() const { return table_->labels; }
const Feedback& ContextualBandit::feedback() const { return table_->feedback; }

double ContextualBandit::noise() const {
  if (arm_noise_.empty()) return noise_scale(feedback(), table_->noise);
  return *std::max_element(arm_noise_.begin(), arm_noise_.end());
}

MatrixView ContextualBandit::contexts() const {
  return {table_->contexts.data(), table_->rows, table_->dim};
}

MatrixView ContextualBandit::means() const {
  return {table_->means.data(), length(table_->means) / table_->arms, table_->arms};
}

void ContextualBandit::require_rounds(Index rounds) const {
  if (replace_ || rounds <= table_->rows) return;
  fail("rounds must be at most ", table_->rows,
       ", since a bandit with replace=False shows each of its rows once, got ", rounds);
}

Index ContextualEpisode::Shuffle::next(Random& random) {
  constexpr Index rows_per_step = 64;  // that `fill_order` writes in the time of a step on the map
  if (drawn_ == rows_) return no_row;
  if (drawn_ == rows_ / rows_per_step) fill_order();
  const Index first = drawn_++;
  return std::exchange(at(first + random.below(rows_ - first)), at(first));
}

Index& ContextualEpisode::Shuffle::at(Index place) {
  return order_.empty() ? touched_.try_emplace(place, place).first->second : order_[place];
}

void ContextualEpisode::Shuffle::fill_order() {
  order_.resize(rows_);
  std::iota(order_.begin(), order_.end(), Index{0});
  for (const auto& [place, row] : std::exchange(touched_, {})) order_[place] = row;
}

ContextualEpisode::ContextualEpisode(const ContextualBandit& bandit, std::uint64_t seed, Index run)
    : EpisodeBase(bandit.feedback(), seed, run),
      bandit_(bandit),
      shuffle_(bandit.table_->rows),
      next_row_(draw_row()) {
  next_round();
}

Index ContextualEpisode::draw_row() {
  return bandit_.replace_ ? offer_stream_.below(bandit_.table_->rows)
                          : shuffle_.next(offer_stream_);
}

void ContextualEpisode::fail_after_pass() const {
  fail("the episode is over: it has shown each of the bandit's ", bandit_.table_->rows, " rows");
}

void ContextualEpisode::next_round() {
  const ContextualBandit::Table& table = *bandit_.table_;
  row_ = std::exchange(next_row_, draw_row());
  if (next_row_ == no_row) return;
  prefetch(&table.contexts[next_row_ * table.dim], table.dim);
  if (!table.labels.empty()) return __builtin_prefetch(&table.labels[next_row_]);
  prefetch(&table.means[next_row_ * table.arms], table.arms);
  __builtin_prefetch(&table.best_means[next_row_]);
}

double ContextualEpisode::pull(Index arm) {
  const ContextualBandit::Table& table = *bandit_.table_;
  require_between<Index>("the chosen arm", arm, 0, table.arms - 1);
  const double noise = bandit_.arm_noise_.empty() ? table.noise : bandit_.arm_noise_[arm];
  if (!table.labels.empty()) return pay(static_cast<double>(arm == table.labels[row()]), noise, 1);
  return pay(table.means[row() * table.arms + arm], noise, table.best_means[row()]);
}

}  // namespace linucb
