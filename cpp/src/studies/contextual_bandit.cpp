#include "linucb/contextual_bandit.hpp"

#include <algorithm>
#include <cmath>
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

Index ContextualBandit::n_arms() const { return table_->arms; }
Span<const Index> ContextualBandit::labels() const { return table_->labels; }
double ContextualBandit::noise() const { return noise_scale(feedback(), table_->noise); }
const Feedback& ContextualBandit::feedback() const { return table_->feedback; }

MatrixView ContextualBandit::contexts() const {
  return {table_->contexts.data(), table_->rows, table_->dim};
}

MatrixView ContextualBandit::means() const {
  return {table_->means.data(), length(table_->means) / table_->arms, table_->arms};
}

ContextualEpisode::ContextualEpisode(const ContextualBandit& bandit, std::uint64_t seed, Index run)
    : EpisodeBase(bandit.feedback(), bandit.noise(), seed, run),
      bandit_(bandit),
      next_row_(offer_stream_.below(bandit.table_->rows)) {
  next_round();
}

void ContextualEpisode::next_round() {
  const ContextualBandit::Table& table = *bandit_.table_;
  row_ = std::exchange(next_row_, offer_stream_.below(table.rows));
  prefetch(&table.contexts[next_row_ * table.dim], table.dim);
  if (table.labels.empty()) return prefetch(&table.means[next_row_ * table.arms], table.arms);
  __builtin_prefetch(&table.labels[next_row_]);
}

double ContextualEpisode::pull(Index arm) {
  const ContextualBandit::Table& table = *bandit_.table_;
  require_between<Index>("the chosen arm", arm, 0, table.arms - 1);
  if (!table.labels.empty()) return pay(static_cast<double>(arm == table.labels[row_]), 1);
  const double* means = &table.means[row_ * table.arms];
  return pay(means[arm], *std::max_element(means, means + table.arms));
}

}  // namespace linucb
