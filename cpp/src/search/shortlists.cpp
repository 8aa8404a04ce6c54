#include "search/shortlists.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/kernels.hpp"
#include "memory.hpp"
#include "search/rounding.hpp"
#include "threads.hpp"

#include <cstdlib>
inline double T(const char* n, double v) {
  const char* e = getenv(n);
  return e ? atof(e) : v;
}
namespace linucb::detail {
namespace {

static const Index ratio = T("RATIO", 8);       // of a shortlist's size to the next one in
static const Index innermost = T("INNER", 32);  // the most arms on the last
static const double patience = T("PAT", 0.5), renew = T("RENEW", 4);
constexpr double sweep_cost = 0.4, split_cost = 2,
                 visit_cost = 60;  // cycles, for an arm or a level

// score(x) ≤ offset + mean + rho·width, for the stored figures of each arm of a level.
struct Bound {
  double offset;
  double rho;
};

}  // namespace

// One call of `rank`. `certify` and `sweep` make it exact; `refresh` only makes later ones fast.
class Shortlists::Query {
 public:
  Query(Shortlists& lists, const Estimator& estimator, double radius, Ranking& ranking)
      : lists_(lists),
        catalogue_(lists.catalogue_),
        estimator_(estimator),
        now_(estimator.odometer()),
        radius_(radius),
        ranking_(ranking),
        rows_(lists.rows_.data()),
        means_(lists.means_.data()),
        widths_(lists.widths_.data()),
        d_(estimator.dim()),
        eta_(rounding_allowance(d_, now_.steps - lists.born_)),
        slack_(eta_ * std::max(catalogue_.reach, 1e-60)),
        prior_width_(1 / std::sqrt(estimator.ridge())) {}

  double spent() const { return spent_; }

  void score_all(std::vector<Level>& ladder) { refresh(ladder, length(ladder) - 1, true); }

  // From the innermost level out, so that the threshold is high before the large ones are tested.
  void visit(std::vector<Level>& ladder, const Cluster& cluster) {
    Index refreshed = -1;
    for (Index i = 0; i < length(ladder); ++i) {
      Level& level = ladder[i];
      const std::optional<Bound> bound = certify(level, cluster);
      if (!bound) continue;
      const double limit = i > refreshed ? patience * refresh_cost(level.end - cluster.begin)
                                         : std::numeric_limits<double>::infinity();
      if (sweep(level, *bound, limit, refreshed >= 0)) continue;
      refresh(ladder, refreshed = i, false);
      i = -1;
    }
  }

 private:
  // The margin for rounding, when θ̂ has also moved by `moved` in length.
  double margin(const Level& level, double rho, double moved = 0) const {
    return slack_ * (rho * prior_width_ + level.theta_norm + moved + 1e-60);
  }

  // An upper bound on the score of every arm of the level.
  static double ceiling(const Level& level, const Bound& bound) {
    return bound.offset + level.top + std::max(0.0, bound.rho - level.knot) * level.widest;
  }

  Bound drift_bound(const Level& level) const {
    const auto steps = static_cast<double>(now_.steps - level.measured.steps);
    const double lost = steps * std::numeric_limits<double>::epsilon() * now_.path;
    const double rho = radius_ + level.drift + (now_.path - level.measured.path) + lost;
    return {margin(level, rho), rho};
  }

  Bound cluster_bound(const Level& level, const Cluster& cluster) const {
    double shift = 0;
    double square = 0;
    for (Index j = 0; j < d_; ++j) {
      const double change = estimator_.theta()[j] - level.theta[j];
      shift += cluster.centre[j] * change;
      square += change * change;
    }
    const double moved = std::sqrt(square);
    return {shift + cluster.spread * moved + margin(level, radius_, 4 * moved), radius_};
  }

  void measure_drift(Level& level) {
    const double bound = level.drift + (now_.path - level.measured.path);
    const double norm = level.metric ? level.metric->distance({estimator_.model(), d_}) : estimator_.distance(level.theta);
    spent_ += norm_cost();
    level.debt += norm_cost();
    if (!(norm < bound)) return;
    level.drift = norm;
    level.measured = now_;
  }

  // Nothing if no arm of the level can enter the ranking; else the best bound for sweeping it.
  // The bounds are tried in order of cost: O(1), O(d), O(d²).
  std::optional<Bound> certify(Level& level, const Cluster& cluster) {
    if (level.begin == level.end) return std::nullopt;
    const double threshold = ranking_.threshold();
    Bound best = drift_bound(level);
    spent_ += 10;
    if (ceiling(level, best) < threshold) return std::nullopt;
    const auto try_bound = [&](const Bound& bound) {
      if (bound.offset + bound.rho * level.widest < best.offset + best.rho * level.widest) {
        best = bound;
      }
      return ceiling(level, bound) < threshold;
    };
    if (!cluster.centre.empty()) {
      spent_ += static_cast<double>(3 * d_);
      if (try_bound(cluster_bound(level, cluster))) return std::nullopt;
    }
    const auto size = static_cast<double>(level.end - level.begin);
    if (level.measured.steps != now_.steps && size * score_cost(d_) > 2 * norm_cost()) {
      measure_drift(level);
      if (try_bound(drift_bound(level))) return std::nullopt;
    }
    return best;
  }

  // Scores each arm whose own bound reaches the threshold. Gives up, and returns false, once the
  // level has cost more than `limit`. With `again`, some arms may be in the ranking already.
  bool sweep(Level& level, const Bound& bound, double limit, bool again) {
    constexpr Index stretch = 512;
    constexpr Index tile = 24;
    const Kernels& kernel = kernels();
    std::uint32_t found[stretch];
    std::uint32_t waiting[tile];
    Index count = 0;
    const auto charge = [&](double cycles) {
      spent_ += cycles;
      level.debt += cycles;
    };
    const auto flush = [&] {
      charge(static_cast<double>(count) * score_cost(d_) + visit_cost);
      offer({waiting, std::exchange(count, 0)}, level.taken == now_.steps, again);
    };
    const auto floor = [&] { return ranking_.threshold() - bound.offset; };

    charge(visit_cost + static_cast<double>(level.end - level.begin) * sweep_cost);
    double top = -std::numeric_limits<double>::infinity();
    for (Index first = level.begin; first < level.end; first += stretch) {
      if (level.debt > limit) return false;
      const Index n = std::min(stretch, level.end - first);
      const double highest = kernel.highest(means_ + first, widths_ + first, n, bound.rho);
      top = std::max(top, highest);
      if (highest < floor()) continue;
      const Index hits =
          kernel.reaching(means_ + first, widths_ + first, n, bound.rho, floor(), found);
      charge(2 * static_cast<double>(hits));
      for (const std::uint32_t hit : Span<std::uint32_t>(found, hits)) {
        const Index at = first + hit;
        if (means_[at] + bound.rho * widths_[at] < floor() || !any_allowed(rows_[at])) continue;
        waiting[count++] = static_cast<std::uint32_t>(at);
        if (count < tile) continue;
        flush();
        if (level.debt > limit) return false;
      }
    }
    if (count > 0) flush();
    level.knot = bound.rho;
    level.top = top;
    return true;
  }

  std::uint32_t next_twin(std::uint32_t row) {
    if (catalogue_.twin.empty()) return 0;
    spent_ += 5;
    return catalogue_.twin[row];
  }

  bool any_allowed(std::uint32_t row) {
    while (!ranking_.allowed()(row)) {
      row = next_twin(row);
      if (row == 0) return false;
    }
    return true;
  }

  // Scores the arms at these positions and offers them, each with its duplicates.
  void offer(Span<const std::uint32_t> positions, bool keep_widths, bool again) {
    std::uint32_t picks[24];
    alignas(64) double mean[24];
    alignas(64) double width[24];
    for (Index i = 0; i < positions.size; ++i) picks[i] = rows_[positions[i]];
    const double* model = estimator_.model();
    kernels().score({&model, 1}, {catalogue_.features, 0, positions.size, picks}, {mean, width});
    for (Index i = 0; i < positions.size; ++i) {
      if (keep_widths) widths_[positions[i]] = std::min(widths_[positions[i]], width[i]);
      const double score = mean[i] + radius_ * width[i];
      if (score < ranking_.threshold()) continue;
      std::uint32_t row = picks[i];
      do {
        if (!ranking_.allowed()(row) || (again && ranking_.holds(row))) continue;
        if (!ranking_.offer(score, row) && ranking_.ties_by_position()) break;
      } while ((row = next_twin(row)) != 0);
    }
  }

  double norm_cost() const { return static_cast<double>(d_ * (d_ + 40)) / 3; }
  // The share of a level's widths that a refresh renews.
  double renewed_share() const { return std::min(1.0, renew * dot_cost(d_) / score_cost(d_)); }
  double refresh_cost(Index n) const {
    const double each = dot_cost(d_) + renewed_share() * score_cost(d_) + split_cost;
    return static_cast<double>(n) * each + 10 * visit_cost;
  }

  // Calls body(rows) on blocks of the arms at positions begin, ..., end − 1.
  template <class Body>
  void for_blocks(Index begin, Index end, double cost_each, const Body& body) {
    const double cycles = static_cast<double>(end - begin) * cost_each;
    const int threads = threads_for(cycles);
    spent_ += cycles / threads;
    parallel_ranges(end - begin, block_rows, threads, [&](Index first, Index count) {
      body(Rows{catalogue_.features, begin + first, count, rows_});
    });
  }

  void rescore(Index begin, Index end) {
    for_blocks(begin, end, score_cost(d_), [&](const Rows& rows) {
      // The kernel writes whole vectors, so the last few results go by way of a buffer.
      const Index whole = rows.count / panel * panel;
      const Index tail = rows.first + whole;
      const double* model = estimator_.model();
      double mean[panel];
      double width[panel];
      kernels().score({&model, 1}, {rows.matrix, rows.first, whole, rows_},
                      {means_ + rows.first, widths_ + rows.first});
      kernels().score({&model, 1}, {rows.matrix, tail, rows.count - whole, rows_}, {mean, width});
      std::copy_n(mean, rows.count - whole, means_ + tail);
      std::copy_n(width, rows.count - whole, widths_ + tail);
    });
  }

  // Moves roughly the best `wanted` arms of a range to its front, and returns where they end.
  Index promote(Index begin, Index end, Index wanted) {
    constexpr Index stretch = 1024;
    const Index n = end - begin;
    if (wanted == 0) return begin;
    double sample[256];
    const Index size = std::min({n, std::max<Index>(n / 32, 48), Index{256}});
    for (Index i = 0; i < size; ++i) {
      const Index at = begin + (2 * i + 1) * n / (2 * size);
      sample[i] = means_[at] + radius_ * widths_[at];
    }
    double* pivot = sample + std::min(size - 1, wanted * size / n);
    std::nth_element(sample, pivot, sample + size, std::greater<>());
    spent_ += static_cast<double>(n) * split_cost + static_cast<double>(size) * 15;

    const Index most = std::min(end, begin + 3 * wanted);  // for when many arms tie
    std::uint32_t found[stretch];
    Index front = begin;
    for (Index first = begin; first < end && front < most; first += stretch) {
      const Index hits = kernels().reaching(means_ + first, widths_ + first,
                                            std::min(stretch, end - first), radius_, *pivot, found);
      for (Index i = 0; i < hits && front < most; ++i, ++front) {
        std::swap(rows_[front], rows_[first + found[i]]);
        std::swap(means_[front], means_[first + found[i]]);
        std::swap(widths_[front], widths_[first + found[i]]);
      }
    }
    return front;
  }

  // Takes a new snapshot for a level and those inside it, and splits their arms afresh. Every mean
  // is renewed. Old widths are still upper bounds, so only the promising ones need to be.
  void refresh(std::vector<Level>& ladder, Index outer, bool every_width) {
    const Index begin = ladder[0].begin;
    Index end = ladder[outer].end;
    const Index n = end - begin;
    if (every_width || renewed_share() > 0.5 || n < 256) {
      rescore(begin, end);
    } else {
      for_blocks(begin, end, dot_cost(d_), [&](const Rows& rows) {
        kernels().dots(rows, estimator_.model(), 0, means_ + rows.first);
      });
      rescore(begin,
              promote(begin, end, static_cast<Index>(renewed_share() * static_cast<double>(n))));
    }

    const Span<const double> theta = estimator_.theta();
    const double norm = std::sqrt(std::inner_product(theta.begin(), theta.end(), theta.data, 0.0));
    for (Index i = outer, size = n; i >= 0; --i) {
      Level& level = ladder[i];
      level.end = end;
      size /= ratio;
      level.begin = end = i > 0 ? promote(begin, end, size) : begin;
      level.theta.assign(theta.begin(), theta.end());
      if (level.metric) *level.metric = estimator_;
      level.theta_norm = norm;
      level.taken = now_.steps;
      level.drift = level.debt = 0;
      level.measured = now_;
      level.knot = radius_;
      if (level.begin == level.end) continue;
      const double* width = widths_ + level.begin;
      level.widest = kernels().highest(width, width, level.end - level.begin, 0);
      level.top = kernels().highest(means_ + level.begin, width, level.end - level.begin, radius_);
      spent_ += 2 * visit_cost;
    }
  }

  Shortlists& lists_;
  const Catalogue& catalogue_;
  const Estimator& estimator_;
  const Odometer now_;
  const double radius_;
  Ranking& ranking_;
  std::uint32_t* const rows_;
  double* const means_;
  double* const widths_;
  const Index d_;
  const double eta_, slack_, prior_width_;
  double spent_ = 0;
};

Shortlists::Shortlists(const Catalogue& catalogue, const Estimator& estimator)
    : catalogue_(catalogue),
      born_(estimator.odometer().steps),
      rows_(catalogue.order),
      means_(rows_.size()),
      widths_(rows_.size()) {
  for (const Cluster& cluster : catalogue.clusters) {
    std::vector<Level>& ladder = ladders_.emplace_back();
    for (Index size = cluster.end - cluster.begin;; size /= ratio) {
      Level& level = *ladder.emplace(ladder.begin());
      level.begin = cluster.begin;
      level.end = cluster.end;
      if (size >= 32 * estimator.dim()) level.metric = estimator;
      if (size <= innermost) break;
    }
  }
}

double Shortlists::rank(const Estimator& estimator, double radius, Ranking& ranking) {
  Query query(*this, estimator, radius, ranking);
  if (!std::exchange(scored_, true)) {
    for (std::vector<Level>& ladder : ladders_) query.score_all(ladder);
  }
  const Index count = length(ladders_);
  for (Index visited = 0, c = leader_; visited < count; ++visited, c = c + 1 < count ? c + 1 : 0) {
    const double before = ranking.threshold();
    query.visit(ladders_[c], catalogue_.clusters[c]);
    if (ranking.threshold() > before) leader_ = c;
  }
  return query.spent();
}

}  // namespace linucb::detail
