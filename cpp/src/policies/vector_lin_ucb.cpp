#include "linucb/vector_lin_ucb.hpp"

#include <algorithm>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/radius.hpp"
#include "memory.hpp"
#include "threads.hpp"

namespace linucb {

using namespace detail;

namespace {

// Calls body(i) for each i < n. One call costs about this many cycles.
template <class Body>
void for_each(Index n, double cycles, const Body& body) {
  parallel_ranges(n, 1, threads_for(static_cast<double>(n) * cycles),
                  [&](Index first, Index count) {
                    for (Index i = first; i < first + count; ++i) body(i);
                  });
}

// Runs work on the arms. If it fails on a NaN, the message says where in the stack that is.
template <class Work>
void blaming(const MatrixView& arms, Index each, const Work& work) {
  try {
    work();
  } catch (const std::invalid_argument&) {
    require_finite("arms", arms, each);
    throw;
  }
}

}  // namespace

VectorLinUCB::VectorLinUCB(Index dim, Index n, const Settings& settings) {
  require_positive("n", n);
  Estimator::require_room(dim, n);
  policies_.assign(n, LinUCB(dim, settings));
  reseed(settings.seed.value_or(policies_[0].random_.key));
  seed_ = settings.seed;
}

Settings VectorLinUCB::settings() const {
  Settings settings = policies_[0].settings();
  settings.seed = seed_;
  return settings;
}

LinUCB VectorLinUCB::operator[](Index i) const {
  LinUCB policy = policies_[i];
  if (!cohorts_.empty()) {
    policy.estimator_ = cohorts_[i / Cohort::size()].estimator(i % Cohort::size());
    policy.rebuilt();
  }
  return policy;
}

template <class Use>
void VectorLinUCB::with_policy(Index i, const Use& use) const {
  cohorts_.empty() ? use(policies_[i]) : use((*this)[i]);
}

void VectorLinUCB::disband() {
  for (Index i = 0; !cohorts_.empty() && i < size(); ++i) policies_[i] = (*this)[i];
  cohorts_.clear();
}

std::vector<double> VectorLinUCB::theta() const {
  std::vector<double> stacked(size() * dim());
  for (Index i = 0; i < size(); ++i) {
    with_policy(i, [&](const LinUCB& policy) {
      std::copy_n(policy.estimator_.model(), dim(), &stacked[i * dim()]);
    });
  }
  return stacked;
}

std::vector<double> VectorLinUCB::radius() const {
  std::vector<double> radii(size());
  for (Index i = 0; i < size(); ++i)
    with_policy(i, [&](const LinUCB& p) { radii[i] = p.radius(); });
  return radii;
}

std::vector<Index> VectorLinUCB::rounds() const {
  std::vector<Index> counts(size());
  for (Index i = 0; i < size(); ++i)
    with_policy(i, [&](const LinUCB& p) { counts[i] = p.rounds(); });
  return counts;
}

void VectorLinUCB::reseed(std::uint64_t seed) {
  seed_ = seed;
  Random seeds = Random::seeded(seed);
  for (LinUCB& policy : policies_) {
    policy.settings_.seed.reset();
    policy.random_ = {seeds.next(), 0};
  }
}

Index VectorLinUCB::arms_each(const Arms& arms, bool stacked) const {
  policies_[0].require_columns(arms.matrix);
  if (!stacked) return arms.matrix.rows;
  if (arms.matrix.rows % size() != 0) {
    fail("arms must stack ", size(), " matrices of one size, got ", arms.matrix.rows, " rows");
  }
  return arms.matrix.rows / size();
}

void VectorLinUCB::select_abreast(const PackedArms& arms, Span<Index> out) {
  const Index lanes = Cohort::size();
  if (cohorts_.empty()) {
    cohorts_.assign((size() + lanes - 1) / lanes,
                    {policies_[0].settings_, policies_[0].estimator_});
    for (Index i = 0; i < size(); ++i)
      cohorts_[i / lanes].assign(i % lanes, policies_[i].estimator_);
  }
  const double cycles = static_cast<double>(lanes * arms.matrix().rows) * score_cost(dim());
  for_each(length(cohorts_), cycles, [&](Index c) {
    const Cohort::Each<Index> best = cohorts_[c].select(arms);
    std::copy_n(best.begin(), std::min(lanes, size() - c * lanes), &out[c * lanes]);
  });
}

void VectorLinUCB::select(const Arms& arms, Span<Index> out, bool stacked) {
  const Index k = arms_each(arms, stacked);
  require_size("out", out.size, size(), "values, one for each policy");
  thread_local PackedArms packed;
  if (!stacked && size() >= Cohort::size() && Cohort::suits(policies_[0].settings_, dim(), k) &&
      packed.assign(arms.matrix)) {
    return select_abreast(packed, out);
  }
  disband();
  const std::uint64_t position = policies_[0].random_.position;  // the same for all
  try {
    blaming(arms.matrix, stacked ? k : 0, [&] {
      for_each(size(), static_cast<double>(k) * score_cost(dim()) + 200, [&](Index i) {
        out[i] = policies_[i].select(stacked ? Arms(arms.matrix.slice(i * k, k)) : arms);
      });
    });
  } catch (...) {
    for (LinUCB& policy : policies_) policy.random_.position = position;
    throw;
  }
}

void VectorLinUCB::ucb(const Arms& arms, Span<double> out, bool stacked) const {
  const Index k = arms_each(arms, stacked);
  require_size("out", out.size, size() * k, "values, one for each policy and arm");
  blaming(arms.matrix, stacked ? k : 0, [&] {
    for_each(size(), static_cast<double>(k) * score_cost(dim()) + 200, [&](Index i) {
      const MatrixView own = arms.matrix.slice(stacked ? i * k : 0, k);
      with_policy(i, [&](const LinUCB& policy) { policy.ucb(own, {out.data + i * k, k}); });
    });
  });
}

void VectorLinUCB::update(const MatrixView& x, const VectorView& rewards,
                          const VectorView& weights) {
  const Batch batch{x, rewards, weights};
  require_size("x", x.rows, size(), "rows, one for each policy");
  require_shapes(batch, dim(), "x");
  if (weights.values.data != nullptr) disband();
  const Index lanes = Cohort::size();
  thread_local Scratch<Totals> space;
  Totals* totals = space.get(size());
  survey_each(batch, "x", totals);
  for (Index first = 0, c = 0; first < size(); first += lanes, ++c) {
    for (Index i = first; i < std::min(size(), first + lanes); ++i) {
      admit(policies_[0].settings_,
            cohorts_.empty() ? policies_[i].estimator_.totals() : cohorts_[c].totals(i - first),
            totals[i]);
    }
  }
  if (!cohorts_.empty()) {
    return for_each(length(cohorts_), 30 * score_cost(dim()) + 300, [&](Index c) {
      for (Index i = c * lanes; i < std::min(size(), (c + 1) * lanes); ++i) {
        cohorts_[c].stage(i - c * lanes, x.row(i), rewards[i], totals[i]);
      }
      cohorts_[c].update();
    });
  }
  for_each(size(), 8 * score_cost(dim()) + 150, [&](Index i) {
    const double reward = rewards[i];
    const double weight = batch.weight(i);
    policies_[i].learn(Batch::of_row(x.row(i), reward, weight), totals[i]);
  });
}

void VectorLinUCB::merge(const VectorLinUCB& other) {
  require_mergeable(this == &other, dim(), other.dim(), policies_[0].ridge(),
                    other.policies_[0].ridge());
  require_size("other", other.size(), size(), "policies");
  disband();
  std::vector<LinUCB> sums = policies_;
  for (Index i = 0; i < size(); ++i) sums[i].merge(other[i]);
  policies_ = std::move(sums);
}

void VectorLinUCB::set_alpha(double alpha) {
  disband();
  for (LinUCB& policy : policies_) policy.set_alpha(alpha);
}

void VectorLinUCB::forget(double keep) {
  disband();
  for (LinUCB& policy : policies_) policy.forget(keep);
}

void VectorLinUCB::reset() {
  cohorts_.clear();
  for (LinUCB& policy : policies_) policy.reset();
}

void VectorLinUCB::clear_cache() {
  disband();
  for (LinUCB& policy : policies_) policy.clear_cache();
}

State VectorLinUCB::state() const {
  State state;
  for (Index i = 0; i < size(); ++i) with_policy(i, [&](const LinUCB& p) { p.save(state); });
  return state;
}

void VectorLinUCB::restore(const State& state) {
  restore_into(*this, state, [](VectorLinUCB& fresh, StateReader& reader) {
    fresh.cohorts_.clear();
    for (LinUCB& policy : fresh.policies_) policy.load(reader);
  });
}

}  // namespace linucb
