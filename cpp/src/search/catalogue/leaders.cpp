#include "search/catalogue/leaders.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cfloat>

#include "search/passes.hpp"

namespace linucb::detail {
namespace {

constexpr Index pack_rows = 2 * widest_tile;  // in one block
constexpr Index sample_size = 128;  // rows from which the least mean of a leader is estimated

// One row in `ratio` is a leader: so few that the leaders take no more memory than shortlists.
constexpr Index bytes_each(Index d) { return d * sizeof(double) + sizeof(std::uint32_t); }
constexpr Index ratio(Index d) { return std::clamp<Index>(bytes_each(d) / 32 + 1, 5, sample_size); }

auto as_vector(const double* values, Index d) { return Eigen::VectorXd::Map(values, d); }

}  // namespace

Leaders::Leaders(const Segment& segment, Span<const double> theta)
    : segment_(segment), theta_(theta.begin(), theta.end()) {
  const Index n = segment.size(), d = theta.size;
  const Scratch<> means(n);
  parallel_pass({segment.features, 0, n}, static_cast<double>(n) * dot_cost(d),
                [&](const Rows& some) { kernels().dots(some, theta.data, 0, &means[some.first]); });
  double sample[sample_size];
  const double cut = sample_quantile({sample, sample_size}, sample_size / ratio(d), n,
                                     [&](Index row) { return means[row]; });
  const Scratch<std::uint32_t> rows(padded(n));
  const Index found = kernels().reaching(means.data(), means.data(), n, 0,
                                         std::nextafter(cut, HUGE_VAL), rows.data());
  std::sort(rows.data(), rows.data() + found,
            [&](Index a, Index b) { return means[a] > means[b]; });

  const Index count = found - found % pack_rows;
  reservation_.emplace(static_cast<double>(count * bytes_each(d)));
  rows_.assign(rows.data(), rows.data() + count);
  packed_.resize(count * d);
  for (Index i = 0; i < count; ++i) {
    poll_at_row(i);
    copy(segment.features.row(rows[i]), &packed_[(i - i % pack_rows) * d + i % pack_rows],
         pack_rows);
  }
  for (Index i = 0; i <= count; i += pack_rows) tops_.push_back(i < found ? means[rows[i]] : cut);
}

double Leaders::bytes(const Segment& segment) {
  const Index d = segment.features.cols;
  const Index count = segment.size() / ratio(d);
  return static_cast<double>(count * bytes_each(d));
}

double Leaders::cost(const Segment& segment) {
  constexpr double sample_cost = 3000, sort_cost = 100;
  const Index d = segment.features.cols;
  const double each = (sort_cost + static_cast<double>(2 * d)) / static_cast<double>(ratio(d));
  return sample_cost + static_cast<double>(segment.size()) * (dot_cost(d) + each);
}

// No mean is above X‖θ̂‖, where X = max ‖x‖. So once ‖θ̃ − θ̂‖ reaches ‖θ̂‖/2, the bound rules few out.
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
  if (ranking.has_offsets() || k > pack_rows || rows_.empty()) return std::nullopt;
  // score(x) ≤ mean + reach. Its last term covers the rounding of both means and of the norms.
  const Index d = length(theta_);
  const auto drawn = as_vector(objective.model.theta, d), earlier = as_vector(theta_.data(), d);
  const double rounding = 4 * static_cast<double>(d + 4) * DBL_EPSILON;
  const double reach = segment_.max_norm * ((drawn - earlier).norm() + limit::tiny_norm +
                                            rounding * (drawn.norm() + earlier.norm()));
  if (!std::isfinite(reach)) return std::nullopt;

  alignas(64) double scores[pack_rows];
  const auto score_block = [&](Index i) {  // returns the block's highest score
    poll(pack_rows * dot_cost(d));
    const MatrixView arms(&packed_[i * pack_rows * d], pack_rows, d, 1, pack_rows);
    return kernels().score_packed(objective.model, 0, arms, scores);
  };

  // `rest` bounds the score of every row that is no leader. The first block must show that the
  // threshold will be above it.
  const double rest = tops_.back() + reach;
  score_block(0);
  Index above = 0;
  for (Index i = 0; i < pack_rows && above < k; ++i) {
    above += static_cast<Index>(scores[i] > rest && ranking.allowed()(rows_[i]));
  }
  if (above < k && !(ranking.threshold() > rest)) return std::nullopt;

  ranking.offer_block(scores, 0, pack_rows, rows_.data(), false);
  Index next = 1;
  // The threshold ends this loop before the blocks run out, unless another thread changes the mask.
  for (; next * pack_rows < length(rows_) && tops_[next] + reach >= ranking.threshold(); ++next) {
    if (score_block(next) < ranking.threshold()) continue;
    ranking.offer_block(scores, next * pack_rows, pack_rows, rows_.data(), false);
  }
  return 2 * call_cost + static_cast<double>(next * pack_rows) * dot_cost(d);
}

}  // namespace linucb::detail
