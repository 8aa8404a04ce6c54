#include "search/catalogue/leaders.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cfloat>
#include <functional>

#include "search/catalogue/widths.hpp"

namespace linucb::detail {
namespace {

constexpr Index ratio = 16;        // about one row in so many is a leader
constexpr Index max_sample = 512;  // rows that set the cut
constexpr Index spare_rows = 7;    // that are scored at first, beside the k that are wanted

auto as_vector(const double* values, Index d) { return Eigen::VectorXd::Map(values, d); }

// A mean that about one row in `ratio` exceeds.
double cut_of(Span<const double> means) {
  double sample[max_sample];
  const Index size = std::min(means.size, max_sample);
  for (Index i = 0; i < size; ++i) sample[i] = means[i * means.size / size];
  std::nth_element(sample, sample + size / ratio, sample + size, std::greater<>());
  return sample[size / ratio];
}

}  // namespace

Leaders::Leaders(const Segment& segment, Span<const double> theta)
    : segment_(segment), theta_(theta.begin(), theta.end()) {
  const Index n = segment.size();
  const Scratch<> means(n);
  share_out({segment.features, 0, n}, static_cast<double>(n) * dot_cost(theta.size),
            [&](const Rows& some) { kernels().dots(some, theta.data, 0, &means[some.first]); });
  rest_ = cut_of({means.data(), n});
  const auto leads = [&](double mean) { return mean > rest_; };
  const Index count = std::count_if(means.data(), means.data() + n, leads);
  reservation_.emplace(static_cast<double>(count * sizeof(Leader) + theta.size * sizeof(double)));
  leaders_.reserve(count);
  for (std::uint32_t row = 0; row < n; ++row) {
    if (leads(means[row])) leaders_.push_back({means[row], row});
  }
  std::sort(leaders_.begin(), leaders_.end(),
            [](const Leader& a, const Leader& b) { return a.mean > b.mean; });
}

double Leaders::cost(const Segment& segment) {
  constexpr double sample_cost = 8000, sort_cost = 10;  // the latter for each row of the segment
  const double each = 2 * dot_cost(segment.features.cols) + sort_cost;
  return sample_cost + static_cast<double>(segment.size()) * each;
}

// No mean is above X‖θ̂‖, where X = max ‖x‖. A bound that adds half of that rules few rows out.
bool Leaders::suit(const Objective& objective, const Segment& segment) {
  const Index d = segment.features.cols;
  const auto estimate = as_vector(objective.estimator->model(), d);
  return 2 * (as_vector(objective.model.theta, d) - estimate).norm() < estimate.norm();
}

bool Leaders::are_of(Span<const double> theta) const {
  return std::equal(theta.begin(), theta.end(), theta_.begin());
}

std::optional<double> Leaders::rank(const Objective& objective, Ranking& ranking) const {
  const Index k = ranking.capacity();
  if (ranking.has_offsets() || k + spare_rows > block_rows) return std::nullopt;
  // score(x) ≤ mean + reach. The second term covers the rounding of both means and of the norms.
  const Index d = length(theta_);
  const auto drawn = as_vector(objective.model.theta, d), earlier = as_vector(theta_.data(), d);
  const double rounding = 4 * static_cast<double>(d + 4) * DBL_EPSILON;
  const double reach = segment_.max_norm * ((drawn - earlier).norm() + limit::tiny_norm +
                                            rounding * (drawn.norm() + earlier.norm()));

  const RowScorer scorer = objective.scorer(segment_.features);
  alignas(64) double scores[block_rows];
  std::uint32_t picks[block_rows];
  auto next = leaders_.begin();
  // Scores up to `most` more of the allowed leaders that could reach the floor.
  const auto score_next = [&](Index most, double floor) {
    Index count = 0;
    for (; count < most && next != leaders_.end() && !(next->mean + reach < floor); ++next) {
      picks[count] = next->row;
      count += static_cast<Index>(ranking.allowed()(next->row));
    }
    if (count > 0) scorer.score({segment_.features, 0, count, picks}, scores);
    return count;
  };

  // The first few show how high the threshold will be, at the least.
  Index count = score_next(k + spare_rows, ranking.threshold());
  const auto beats_the_rest = [&](double score) { return score > rest_ + reach; };
  if (!beats_the_rest(ranking.threshold()) &&
      std::count_if(scores, scores + count, beats_the_rest) < k) {
    return std::nullopt;
  }
  for (Index most = widest_tile; count > 0; most = std::min(2 * most, block_rows)) {
    ranking.offer_block(scores, 0, count, picks, false);
    count = score_next(most, ranking.threshold());
  }
  return call_cost + static_cast<double>(next - leaders_.begin()) * 2 * scorer.cost();
}

}  // namespace linucb::detail
