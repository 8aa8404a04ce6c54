#include "search/catalogue/shortlists.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/memory.hpp"
#include "kernels/kernels.hpp"
#include "search/norm_bound.hpp"

namespace linucb::detail {
namespace {

using namespace shortlisting;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Index tile = widest_tile;

// score(x) ≤ offset + mean + rho·width, with the cached mean and width of each arm of a level.
struct Bound {
  double offset;
  double rho;
};

// An upper bound on the score of every arm of the level.
double ceiling(const Level& level, const Bound& bound) {
  return bound.offset + level.top + std::max(0.0, bound.rho - level.top_rho) * level.max_width;
}

}  // namespace

// One call of `rank`. An arm goes unscored only if a bound puts it below the ranking's threshold.
class Shortlists::Query {
 public:
  Query(Shortlists& lists, const Estimator& estimator, double radius, Ranking& ranking)
      : cached_(lists.cached_),
        catalogue_(cached_.catalogue),
        estimator_(estimator),
        now_(estimator.movement()),
        radius_(radius),
        ranking_(ranking),
        d_(estimator.dim()),
        guess_(lists.threshold_ - 2 * lists.jitter_),
        slack_(rounding_allowance(d_, now_.steps - lists.first_step_) *
               std::max(catalogue_.max_norm, limit::tiny_norm)),
        prior_width_(estimator.prior().max_width()) {}

  // From the innermost level out, so that the threshold is high before the large ones are tested.
  void visit(Levels& levels, const Cluster& cluster) {
    revisiting_ = false;
    for (Index i = 0, refreshed = -1; i < length(levels); ++i) {
      Level& level = levels[i];
      const std::optional<Bound> bound = certify(level, cluster);
      if (!bound) continue;
      if (i == 0) {
        sweep_innermost(levels, *bound, refreshed < 0);
      } else if (!sweep(level, *bound, -infinity,
                        i > refreshed ? cost_limit(level, cluster) : infinity)) {
        cached_.refresh(levels, refreshed = i, estimator_, radius_);
        revisiting_ = true;
        i = -1;
      }
    }
  }

 private:
  void charge(Level& level, double cycles) {
    cached_.spent += cycles;
    level.cost += cycles;
  }

  double cost_limit(const Level& level, const Cluster& cluster) const {
    return refresh_share * cached_.refresh_cost(level.end - cluster.begin);
  }

  // The margin for rounding, when θ̂ has also moved by `moved` in length.
  double margin(const Level& level, double rho, double moved = 0) const {
    return slack_ * (rho * prior_width_ + level.theta_norm + moved + limit::tiny_norm);
  }

  double path_since(const Level& level) const { return now_.path - level.measured.path; }

  Bound drift_bound(const Level& level) const {
    const auto steps = static_cast<double>(now_.steps - level.measured.steps);
    const double lost = steps * std::numeric_limits<double>::epsilon() * now_.path;
    const double rho = radius_ + level.drift + path_since(level) + lost;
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
    const double drift = level.snapshot ? level.snapshot->distance({estimator_.model(), d_})
                                        : estimator_.distance(level.theta);
    if (!(drift < level.drift + path_since(level))) return;
    level.drift = drift;
    level.measured = now_;
  }

  // Nothing if no arm of the level can enter the ranking; else the best bound for sweeping it.
  // The bounds are tried in order of cost: O(1), O(d), O(d²).
  std::optional<Bound> certify(Level& level, const Cluster& cluster) {
    if (level.begin == level.end) return std::nullopt;
    cached_.spent += bound_cost;
    Bound best{infinity, 0};
    const auto holds = [&](const Bound& bound) {
      const double slope = level.max_width;
      if (bound.offset + bound.rho * slope < best.offset + best.rho * slope) best = bound;
      return ceiling(level, bound) < ranking_.threshold();
    };
    if (holds(drift_bound(level))) return std::nullopt;
    if (level.rolling) return best;
    if (!cluster.centre.empty()) {
      cached_.spent += static_cast<double>(3 * d_);
      if (holds(cluster_bound(level, cluster))) return std::nullopt;
    }
    const double price = distance_cost(d_);
    const double saving = static_cast<double>(level.end - level.begin) * score_cost(d_);
    if (level.measured.steps != now_.steps && saving > 2 * price) {
      charge(level, price);
      measure_drift(level);
      if (holds(drift_bound(level))) return std::nullopt;
    }
    return best;
  }

  // While there is no threshold, a little below the last call's picks out the likely winners. Only
  // if they fall short of it does the level need a second sweep.
  void sweep_innermost(Levels& levels, Bound bound, bool stale) {
    Level& level = levels[0];
    if (!level.rolling && stale) {  // so few arms that scoring them all is the cheapest way
      cached_.refresh(levels, 0, estimator_, radius_);
      bound = drift_bound(level);
    }
    const bool revisiting = revisiting_;
    if (ranking_.threshold() == -infinity) {
      const double guess = level.rolling ? guess_ : level.top;
      sweep(level, bound, guess, infinity);
      if (ranking_.threshold() >= guess) return;
      revisiting_ = true;
    }
    sweep(level, bound, -infinity, infinity);
    revisiting_ = revisiting;
  }

  // Scores each arm whose own bound reaches both the threshold and `least`. Gives up, and returns
  // false, once the level's cost passes `most`.
  bool sweep(Level& level, const Bound& bound, double least, double most) {
    constexpr Index stretch = 512;
    const Kernels& kernel = kernels();
    const double* means = cached_.means.data();
    const double* widths = cached_.widths.data();
    const bool filtered = revisiting_ || !ranking_.allowed().all();
    const auto floor = [&] { return std::max(least, ranking_.threshold()) - bound.offset; };
    std::uint32_t found[stretch];
    std::uint32_t waiting[tile];
    Index count = 0;
    double top = -infinity;
    charge(level, call_cost + static_cast<double>(level.end - level.begin) * sweep_cost);
    for (Index first = level.begin; first < level.end; first += stretch) {
      if (level.cost > most) return false;
      const Index n = std::min(stretch, level.end - first);
      // A rolling level holds the best arms, so its maximum could never rule it out.
      const double highest =
          level.rolling ? infinity : kernel.highest(means + first, widths + first, n, bound.rho);
      double bar = floor();
      top = std::max(top, highest);
      if (highest < bar) continue;
      const Index hits = kernel.reaching(means + first, widths + first, n, bound.rho, bar, found);
      charge(level, hit_cost * static_cast<double>(hits));
      for (const std::uint32_t hit : Span<std::uint32_t>(found, hits)) {
        const Index at = first + hit;
        if (filtered && !wanted(cached_.rows[at])) continue;
        waiting[count] = static_cast<std::uint32_t>(at);
        count += static_cast<Index>(means[at] + bound.rho * widths[at] >= bar);
        if (count < tile) continue;
        score(level, {waiting, std::exchange(count, 0)});
        if (level.cost > most) return false;
        bar = floor();
      }
    }
    if (count > 0) score(level, {waiting, count});
    level.top_rho = bound.rho;
    level.top = top;
    return true;
  }

  std::uint32_t next_duplicate(std::uint32_t row) {
    if (catalogue_.next_duplicate.empty()) return 0;
    cached_.spent += duplicate_cost;
    return catalogue_.next_duplicate[row];
  }

  bool is_new(std::uint32_t row) const {
    return ranking_.allowed()(row) && !(revisiting_ && ranking_.holds(row));
  }

  // Whether this row, or one equal to it, could still be offered.
  bool wanted(std::uint32_t row) {
    while (!is_new(row)) {
      row = next_duplicate(row);
      if (row == 0) return false;
    }
    return true;
  }

  // Scores the arms at these positions and offers them, each with its duplicates.
  void score(Level& level, Span<const std::uint32_t> positions) {
    const Kernels& kernel = kernels();
    const double* model = estimator_.model();
    const Index n = positions.size;
    std::uint32_t picks[tile];
    alignas(64) double mean[tile];
    alignas(64) double width[tile];
    for (Index i = 0; i < n; ++i) picks[i] = cached_.rows[positions[i]];
    kernel.score({&model, 1}, {catalogue_.features, 0, n, picks}, {mean, width});
    charge(level, call_cost + static_cast<double>(n) * score_cost(d_));
    if (level.rolling || level.snapshot_step == now_.steps) {
      const double path = path_since(level);
      for (Index i = 0; i < n; ++i) {
        cached_.means[positions[i]] = mean[i] - path * width[i];
        cached_.widths[positions[i]] = width[i];
      }
    }

    double floor = ranking_.threshold();
    if (ranking_.capacity() == 1) floor = std::max(floor, kernel.highest(mean, width, n, radius_));
    std::uint32_t found[tile];
    const Index hits = kernel.reaching(mean, width, n, radius_, floor, found);
    for (const std::uint32_t i : Span<std::uint32_t>(found, hits)) {
      std::uint32_t row = picks[i];
      do {
        const bool refused = is_new(row) && !ranking_.offer(mean[i] + radius_ * width[i], row);
        if (refused && ranking_.ties_by_position()) break;
        row = next_duplicate(row);
      } while (row != 0);
    }
  }

  CachedScores& cached_;
  const Catalogue& catalogue_;
  const Estimator& estimator_;
  const Movement now_;
  const double radius_;
  Ranking& ranking_;
  const Index d_;
  const double guess_, slack_, prior_width_;
  bool revisiting_ = false;  // whether the ranking may hold arms of the level being swept
};

Shortlists::Shortlists(const Catalogue& catalogue, const Estimator& estimator, double radius)
    : cached_(catalogue), first_step_(estimator.movement().steps) {
  for (const Cluster& cluster : catalogue.clusters) {
    levels_.push_back(cached_.build(cluster, estimator, radius));
  }
}

double Shortlists::rank(const Estimator& estimator, double radius, Ranking& ranking) {
  Query query(*this, estimator, radius, ranking);
  const Index count = length(levels_);
  for (Index visited = 0, c = best_cluster_; visited < count;
       ++visited, c = c + 1 < count ? c + 1 : 0) {
    const double before = ranking.threshold();
    query.visit(levels_[c], cached_.catalogue.clusters[c]);
    if (ranking.threshold() > before) best_cluster_ = c;
  }
  if (std::isfinite(ranking.threshold() - threshold_))
    jitter_ += (std::abs(ranking.threshold() - threshold_) - jitter_) / 8;
  threshold_ = ranking.threshold();
  return std::exchange(cached_.spent, 0);
}

}  // namespace linucb::detail
