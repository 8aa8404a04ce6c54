#include "search/catalogue/shortlists.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "search/catalogue/candidates.hpp"

namespace linucb::detail {
namespace {

// A level is refreshed once sweeping it has cost this share of a refresh.
constexpr double refresh_share = 0.15;
// A refresh drops retired arms once they may be one in `retired_ratio` of its arms. If a set in
// which they are live is then searched, they are taken back, and none is dropped for
// `retired_patience` calls.
constexpr Index retired_ratio = 8, retired_patience = 256;
// Cycles: for a level's bound, and for each arm swept.
constexpr double bound_cost = 10, sweep_cost = 0.4;
constexpr double distance_cost(Index d) { return static_cast<double>(d * (d + 40)) / 3; }

constexpr double infinity = std::numeric_limits<double>::infinity();

// score(x) ≤ margin + mean + rho·width, with the stored mean and width of any arm of a level.
struct Bound {
  double margin;  // for rounding
  double rho;
  double drift;  // the mean alone has risen by at most drift·width
};

// An upper bound on the score of every arm of the level.
double ceiling(const Level& level, const Bound& bound) {
  return bound.margin + level.top + std::max(0.0, bound.rho - level.top_rho) * level.max_width;
}

}  // namespace

// One call of `rank`. An arm goes unexamined only if a bound puts it below the ranking's threshold.
class Shortlists::Traversal {
 public:
  Traversal(Shortlists& lists, const Query& query, const std::shared_ptr<const Retired>& retired)
      : lists_(lists),
        levels_(lists.levels_),
        query_(query),
        now_(query.estimator.movement()),
        ranking_(query.ranking),
        retired_(retired),
        candidates_(levels_, lists.widths_, query) {}

  void refresh(Index outer) {
    const bool drops = should_drop(outer);
    if (drops) lists_.dropped_ = retired_;
    levels_.refresh(outer, query_.estimator, query_.radius, lists_.widths_,
                    drops ? retired_.get() : nullptr);
  }

  // Visits the levels from the innermost out, so that the threshold is high before the large ones
  // are tested. A level that is too dear to sweep is refreshed, and the visit starts again.
  void visit() {
    for (Index i = 0, refreshed = -1; i <= levels_.outermost(); ++i) {
      Level& level = levels_[i];
      const std::optional<Bound> bound = bound_to_sweep(level);
      if (!bound) continue;
      if (i == 0) {
        sweep_innermost(level, *bound);
      } else if (!sweep(level, *bound, -infinity, i > refreshed ? cost_limit(i) : infinity)) {
        refresh(refreshed = i);
        candidates_.revisiting = true;
        i = -1;
      }
    }
  }

 private:
  void charge(Level& level, double cycles) {
    levels_.spent += cycles;
    level.cost += cycles;
  }

  bool should_drop(Index outer) const {
    if (!retired_ || lists_.patience_ > 0) return false;
    const Index known = levels_.restarts(outer) ? 0 : levels_[outer].retired;
    return retired_ratio * (retired_->count() - known) > levels_.arms_within(outer);
  }

  // What sweeps of level i may cost before it is refreshed. There is no limit if a refresh could
  // not improve it.
  double cost_limit(Index i) const {
    const bool has_retired = retired_ && retired_->count() > levels_[i].retired && should_drop(i);
    if (levels_[i].taken.steps == now_.steps && !has_retired) return infinity;
    return refresh_share * levels_.refresh_cost(i);
  }

  // How much one of Movement's sums has grown since `then`, plus what its rounding may have lost.
  double since(const Movement& then, double Movement::* sum) const {
    const auto steps = static_cast<double>(now_.steps - then.steps);
    return now_.*sum - then.*sum + steps * std::numeric_limits<double>::epsilon() * now_.*sum;
  }

  // Bounds 4 and 5 of PROOF.md. A mean that rises by a·width leaves at most √(1 − a²/Z²) of the
  // width, where Z² is the `surprise`, and a is at most the drift.
  Bound bound_of(const Level& level) const {
    const double r = query_.radius;
    const double drift = level.drift + since(level.measured, &Movement::path);
    const double surprise = since(level.taken, &Movement::surprise);
    const double joint = std::sqrt(r * r + surprise + limit::underflow);
    const double rho =
        drift * joint < surprise ? drift + r * std::sqrt(1 - drift * drift / surprise) : joint;
    return {query_.margin(r + drift, level.theta_norm), std::min(r + drift, rho), drift};
  }

  // Bound 6 of PROOF.md: the innermost level adds up how far its scores can rise in each call.
  Bound roll(Level& level) {
    const double path = since(level.measured, &Movement::path);
    const double joint = since(level.measured, &Movement::surprise) / (2 * level.radius);
    level.rise += joint < path ? joint : path;
    level.measured = now_;
    const double rho = query_.radius + level.rise;
    return {query_.margin(rho + since(level.taken, &Movement::path), level.theta_norm), rho,
            infinity};
  }

  // Whether measuring the drift, in O(d²), is likely to give a tighter bound. That guess takes the
  // steps of θ̂ to be in random directions, so that their squares add up.
  bool is_worth_measuring(const Level& level, const Bound& bound) const {
    const Index d = query_.estimator.dim();
    const auto steps = static_cast<double>(now_.steps - level.measured.steps);
    const double saving = static_cast<double>(level.end - level.begin) * levels_.mean_cost();
    if (steps < 2 || saving < 2 * distance_cost(d)) return false;
    const double path = now_.path - level.measured.path;
    const double rise = bound.rho - query_.radius;
    return level.drift * level.drift + path * path / steps < rise * rise;
  }

  void measure_drift(Level& level) {
    const Estimator& estimator = query_.estimator;
    charge(level, distance_cost(estimator.dim()));
    const double drift = estimator.distance(level.theta);
    if (!(drift < level.drift + since(level.measured, &Movement::path))) return;
    level.drift = drift;
    level.measured = now_;
  }

  // The bound with which to sweep a level, or nothing if none of its arms can enter the ranking.
  // The bound that takes O(1) is tried before the one that takes O(d²).
  std::optional<Bound> bound_to_sweep(Level& level) {
    if (level.begin == level.end) return std::nullopt;
    levels_.spent += bound_cost;
    const auto rules_out = [&](const Bound& bound) {
      return ceiling(level, bound) < ranking_.threshold();
    };
    Bound bound = level.rolling ? roll(level) : bound_of(level);
    if (!rules_out(bound) && !level.rolling && is_worth_measuring(level, bound)) {
      measure_drift(level);
      bound = bound_of(level);
    }
    return rules_out(bound) ? std::nullopt : std::optional(bound);
  }

  // While the ranking has no threshold, a first sweep uses a guess: a little below the threshold of
  // the last call. The level needs a second sweep only if the threshold ends below that guess.
  void sweep_innermost(Level& level, const Bound& bound) {
    const bool revisiting = candidates_.revisiting;
    if (ranking_.threshold() == -infinity) {
      const double guess = lists_.threshold_ - 2 * lists_.jitter_;
      sweep(level, bound, guess, infinity);
      if (ranking_.threshold() >= guess) return;
      candidates_.revisiting = true;
    }
    sweep(level, bound, -infinity, infinity);
    candidates_.revisiting = revisiting;
  }

  // Examines each arm whose own bound reaches both the threshold and `least`. It gives up, and
  // returns false, once Level::cost is on course to pass `most`.
  bool sweep(Level& level, const Bound& bound, double least, double most) {
    constexpr Index stretch = 512;
    const Kernels& kernel = kernels();
    const double* means = levels_.means.data();
    const double* widths = levels_.widths.data();
    const Widths& latest = lists_.widths_;
    const double candidate_cost = levels_.mean_cost() + candidate_overhead;
    const bool filtered = candidates_.revisiting || !ranking_.allowed().all();
    const auto floor = [&] { return std::max(least, ranking_.threshold()) - bound.margin; };
    const auto size = static_cast<double>(level.end - level.begin);
    // The first level to be swept holds the best arms, so its maximum could never rule it out.
    const bool holds_best = level.rolling && ranking_.threshold() == -infinity;
    std::uint32_t found[stretch];
    double top = -infinity;
    double hits_cost = 0;
    charge(level, call_cost + size * sweep_cost);
    if (level.cost > most) return false;
    for (Index first = level.begin; first < level.end; first += stretch) {
      const Index n = std::min(stretch, level.end - first);
      const double highest =
          holds_best ? infinity : kernel.highest(means + first, widths + first, n, bound.rho);
      double bar = floor();
      top = std::max(top, highest);
      if (highest < bar) continue;
      const Index hits = kernel.reaching(means + first, widths + first, n, bound.rho, bar, found);
      levels_.spent += hit_cost * static_cast<double>(hits);
      hits_cost += candidate_cost * static_cast<double>(hits);
      if (level.cost + hits_cost * size / static_cast<double>(first + n - level.begin) > most) {
        candidates_.clear();
        return false;
      }
      for (const std::uint32_t hit : Span<std::uint32_t>(found, hits)) {
        const Index at = first + hit;
        if (filtered && !candidates_.wanted(levels_.rows[at])) continue;
        // The threshold may have risen since the hit. Bounding the mean and the width apart may
        // also be tighter, since that can use the arm's latest width.
        const double apart = bound.drift * widths[at] + query_.radius * latest[levels_.rows[at]];
        candidates_.add(at, means[at] + std::min(bound.rho * widths[at], apart) >= bar);
        if (!candidates_.is_full()) continue;
        candidates_.examine(level);
        bar = floor();
      }
    }
    candidates_.examine(level);
    if (most < infinity) level.cost += hits_cost;
    level.top_rho = bound.rho;
    level.top = top;
    return true;
  }

  Shortlists& lists_;
  Levels& levels_;
  const Query& query_;
  const Movement& now_;
  Ranking& ranking_;
  const std::shared_ptr<const Retired>& retired_;
  Candidates candidates_;
};

Shortlists::Shortlists(const Segment& segment, const Estimator& estimator, double max_width,
                       std::shared_ptr<const Gains> gains)
    : reservation_(bytes(segment)),
      widths_(segment, estimator, max_width, std::move(gains)),
      levels_(segment, estimator) {}

double Shortlists::bytes(const Segment& segment) {
  return static_cast<double>(segment.size() * Widths::bytes_per_row) + Levels::bytes(segment);
}

// Takes the dropped arms back unless they are all in `retired`, and returns whether it did.
bool Shortlists::follow(const std::shared_ptr<const Retired>& retired) {
  if (patience_ > 0) --patience_;
  if (!dropped_ || dropped_ == retired) return false;
  const Segment& segment = levels_.segment;
  const bool covered = retired && retired->covers(*dropped_, segment.first, segment.end());
  dropped_ = covered ? retired : nullptr;
  if (covered) return false;
  levels_.take_back_dropped();
  patience_ = retired_patience;
  return true;
}

double Shortlists::rank(const Estimator& estimator, double radius,
                        const std::shared_ptr<const Retired>& retired, Ranking& ranking) {
  const bool widened = widths_.follow(estimator);
  const bool restored = follow(retired);
  const Query query{estimator, radius, widths_.slack(), ranking};
  Traversal traversal(*this, query, retired);
  if (std::exchange(is_new_, false) || widened || restored) {
    traversal.refresh(levels_.outermost());
  } else if (radius < levels_[0].radius) {
    traversal.refresh(0);
  }
  traversal.visit();
  if (std::isfinite(ranking.threshold() - threshold_)) {
    jitter_ += (std::abs(ranking.threshold() - threshold_) - jitter_) / 8;
  }
  threshold_ = ranking.threshold();
  return std::exchange(levels_.spent, 0) + std::exchange(widths_.spent, 0);
}

}  // namespace linucb::detail
