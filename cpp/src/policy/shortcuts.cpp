// Shortcuts for small decisions that want only the best of all the arms. The checks and plans of
// `decide_in_full` would take much of their time. Each shortcut gives the same answer as that
// function, and draws the same random numbers.
#include "arms/catalogue.hpp"
#include "base/counts.hpp"
#include "policy/policy.hpp"
#include "search/catalogue/segment_search.hpp"

namespace linucb::detail {
namespace {

constexpr Index max_dim = 40;  // wider arms may be screened, however few they are
constexpr Index undecided = -1;

// Whether a scan of a set's packed arms beats a search.
bool is_scanned(const ArmSet& arms, Method method) {
  const double cycles = static_cast<double>(arms.size()) * score_cost(arms.dim());
  return arms.catalogue()->packed &&
         (method == Method::thompson || cycles <= SegmentSearch::min_scan);
}

}  // namespace

// One decision of a policy that is not a vector. A faulty request is left to `decide_in_full`,
// which words the error.
bool Policy::decide_plainly(const Request& request, Answer& answer) {
  const Arms& features = request.features;
  const bool is_plain = request.wants_best_of_all() && !request.is_slate &&
                        !request.filter.epsilon && !request.members.one && !request.members.each &&
                        features.matrix.cols == dim() && !features.is_crossed();
  const Exploration own = exploration();
  if (!is_plain || shape_.members || own.epsilon > 0 || dim() > max_dim) return false;

  if (!own.is_argmax()) streams_.start_if_unseeded();
  const Index best = shape_.arms ? best_named(request) : best_vector(request);
  if (best == undecided) return false;
  *answer.arms.allocate(1, 1) = best;
  if (!own.is_argmax()) ++streams_[0].position;
  ++counts.batch_choices;
  return true;
}

// The arm to play, given the first arm that has the highest score.
Index Policy::among_ties(Index first, Span<const double> scores, const Random& numbers) const {
  if (settings_.ties != Ties::random ||
      std::count(&scores[first], scores.end(), scores[first]) == 1) {
    return first;
  }
  Ranking ranking(1, scores.size, {}, &numbers);
  ranking.offer_block(scores.data, 0, scores.size, nullptr, false);
  return ranking.finish()[0].arm;
}

// The best of a few feature vectors, or of a set.
Index Policy::best_vector(const Request& request) {
  const MatrixView& arms = request.features.matrix;
  const ArmSet* set = request.features.set;
  const bool are_few = set != nullptr ? is_scanned(*set, method_) : arms.rows <= block_rows;
  if (request.axes.ndim != 2 || arms.rows == 0 || (set == nullptr && !are_few)) return undecided;

  const Estimator& estimator = models_[0];
  const double radius = models_.radii()[0];
  Objective objective{{estimator.model()}, radius};
  if (radius != 0) objective.model = {estimator.model(), estimator.model(), estimator.is_blank()};
  Random numbers = exploration().numbers_for(streams_[0], 0);
  double drawn[max_dim];
  if (method_ == Method::thompson) {
    Exploration::sample(estimator, radius, numbers, drawn);
    objective = {{drawn}, 0};
  }
  if (!are_few) return best_in_set(*set, objective, numbers);

  alignas(64) double scores[block_rows];
  if (set == nullptr) objective.scorer(arms).score(0, arms.rows, scores);
  const double top = set != nullptr
                         ? kernels().score_packed(objective.model, radius,
                                                  set->catalogue()->packed->matrix, scores)
                         : kernels().highest(scores, scores, arms.rows, 0);
  // This branches on purpose: where one arm keeps winning, the CPU goes on with it at once.
  const Index first = std::find(scores, scores + arms.rows, top) - scores;
  return first < arms.rows ? among_ties(first, {scores, arms.rows}, numbers) : undecided;
}

// The best arm of a set that is too large to scan.
Index Policy::best_in_set(const ArmSet& set, Objective& objective, const Random& numbers) {
  search_.follow(models_);
  objective.estimator = &models_[0];
  if (method_ == Method::ucb) objective.norm = &search_.bounds()[0];
  Ranking ranking(1, set.size(), {}, settings_.ties == Ties::random ? &numbers : nullptr);
  if (objective.is_draw() || search_.meets_set(models_, 0, false)) {
    search_.rank(0, objective, *set.catalogue(), ranking);
  } else {
    rank_rows(objective, set, ranking);
  }
  const Span<const Ranking::Entry> best = ranking.finish();
  return best.size > 0 ? best[0].arm : undecided;
}

// The best of a few named arms, for one context.
Index Policy::best_named(const Request& request) const {
  const MatrixView& context = request.features.matrix;
  const Index n = models_.size();
  const bool is_one_context = request.axes.ndim == 1 && context.rows == 1 && !request.per_arm &&
                              request.features.set == nullptr && request.shared.cols == 0;
  if (!is_one_context || n == 0 || n > block_rows || !vacancies_.empty() || models_.coupling())
    return undecided;

  poll(static_cast<double>(n) * score_cost(dim()));
  const double* models[block_rows];
  alignas(64) double means[block_rows];
  alignas(64) double widths[block_rows];
  double normals[block_rows];
  for (Index i = 0; i < n; ++i) models[i] = models_[i].model();
  kernels().score({models, n}, {context, 0, 1}, {means, widths, 1});
  const bool draws = method_ == Method::thompson;
  Random numbers = exploration().numbers_for(streams_[0], 0);
  if (draws) numbers.fill_normal({normals, n});

  // The loop has no branch, since the winner changes with the context. `check` stays 0 if every
  // score s is finite, since 0·s is otherwise NaN.
  double top = -HUGE_VAL, check = 0;
  Index first = 0;
  for (Index i = 0; i < n; ++i) {
    const double bonus = models_.radii()[i] * widths[i];
    means[i] += draws ? bonus * normals[i] : bonus;
    first = means[i] > top ? i : first;
    top = std::max(top, means[i]);
    check += 0 * means[i];
  }
  return check == 0 ? among_ties(first, {means, n}, numbers) : undecided;
}

bool Policy::may_interleave() const {
  const Exploration own = exploration();
  return !own.has_random_ties && own.epsilon == 0 && !models_.discount() && !is_self_tuned() &&
         !decides_for_some_ && !shape_.is_open;
}

bool Policy::interleaves_on(const ArmSet& arms) const {
  return is_scanned(arms, method_) && may_interleave();
}

// A decision for each member, with one member in each vector lane.
bool Policy::decide_interleaved(const DecideCall& call) {
  const Request& request = call.request;
  const Arms& arms = request.features;
  const bool for_all = !request.is_stacked() && !request.members.each;
  const bool is_plain = request.wants_best_of_all() && call.exploration.epsilon == 0;
  if (!for_all || !is_plain || !may_interleave() || !InterleavedModels::fills_lanes(size()) ||
      arms.is_crossed() || !PackedArms::suits(arms.matrix)) {
    return false;
  }
  const Scratch<> space(arms.set != nullptr ? 0 : PackedArms::room(arms.matrix));
  const auto packed = arms.set != nullptr ? arms.set->catalogue()->packed
                                          : PackedArms::pack(arms.matrix, space.data());
  if (!packed) return false;
  const bool draws = method_ == Method::thompson;
  const Scratch<> normals(draws ? size() * dim() : 0);
  for (Index i = 0; draws && i < size(); ++i) {
    exploration().numbers_for(streams_[i], 0).fill_normal({&normals[i * dim()], dim()});
  }
  models_.interleave().select(*packed, models_.radii(), draws ? normals.data() : nullptr,
                              call.chosen);
  return true;
}

}  // namespace linucb::detail
