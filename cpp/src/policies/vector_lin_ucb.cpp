#include "linucb/vector_lin_ucb.hpp"

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/radius.hpp"
#include "memory.hpp"
#include "threads.hpp"

namespace linucb {

using namespace detail;

namespace {

// Calls body(i) for each of n policies, which costs about this many cycles.
template <class Body>
void for_policies(Index n, double cycles, const Body& body) {
  parallel_ranges(n, 1, threads_for(static_cast<double>(n) * cycles),
                  [&](Index first, Index count) {
                    for (Index i = first; i < first + count; ++i) body(i);
                  });
}

// Runs work on the arms. If it fails on a NaN, the message gives the row of the whole stack.
template <class Work>
void blaming(const MatrixView& arms, const Work& work) {
  try {
    work();
  } catch (const std::invalid_argument&) {
    require_finite("arms", arms);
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

std::vector<double> VectorLinUCB::theta() const {
  std::vector<double> stacked;
  for (const LinUCB& policy : policies_) {
    const Span<const double> own = policy.estimator().theta();
    stacked.insert(stacked.end(), own.begin(), own.end());
  }
  return stacked;
}

std::vector<double> VectorLinUCB::radius() const {
  std::vector<double> radii(size());
  for (Index i = 0; i < size(); ++i) radii[i] = policies_[i].radius();
  return radii;
}

std::vector<Index> VectorLinUCB::rounds() const {
  std::vector<Index> counts(size());
  for (Index i = 0; i < size(); ++i) counts[i] = policies_[i].rounds();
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

// The arms are packed once for a whole group of policies.
void VectorLinUCB::select_together(const MatrixView& arms, Span<Index> out) const {
  constexpr Index group = 16;
  const Index stride = padded(arms.rows);
  const double cycles = static_cast<double>(size() * arms.rows) * score_cost(dim());
  parallel_ranges(size(), group, threads_for(cycles), [&](Index begin, Index count) {
    const Kernels& kernel = kernels();
    thread_local Scratch<> space;
    double* means = space.get(2 * group * stride);
    double* widths = means + group * stride;
    const double* models[group];
    std::uint32_t found[block_rows];
    for (Index first = begin; first < begin + count; first += group) {
      const Index n = std::min(group, begin + count - first);
      for (Index m = 0; m < n; ++m) models[m] = policies_[first + m].estimator_.model();
      kernel.score({models, n}, {arms, 0, arms.rows}, {means, widths, stride});
      for (Index m = 0, at = 0; m < n; ++m, at += stride) {
        const double radius = policies_[first + m].radius_;
        const double top = kernel.highest(means + at, widths + at, arms.rows, radius);
        if (std::isnan(top)) fail_not_finite("arms", arms);
        kernel.reaching(means + at, widths + at, arms.rows, radius, top, found);
        out[first + m] = found[0];
      }
    }
  });
}

void VectorLinUCB::select(const Arms& arms, Span<Index> out, bool stacked) {
  const Index k = arms_each(arms, stacked);
  require_size("out", out.size, size(), "values, one for each policy");
  if (!stacked && k > 0 && k <= block_rows && policies_[0].settings_.ties == Ties::first) {
    return select_together(arms.matrix, out);
  }
  const std::uint64_t position = policies_[0].random_.position;  // the same for all
  try {
    blaming(arms.matrix, [&] {
      for_policies(size(), static_cast<double>(k) * score_cost(dim()) + 200, [&](Index i) {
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
  blaming(arms.matrix, [&] {
    for_policies(size(), static_cast<double>(k) * score_cost(dim()) + 200, [&](Index i) {
      policies_[i].ucb(arms.matrix.slice(stacked ? i * k : 0, k), {out.data + i * k, k});
    });
  });
}

void VectorLinUCB::update(const MatrixView& x, const VectorView& rewards,
                          const VectorView& weights) {
  const Batch batch{x, rewards, weights};
  require_size("x", x.rows, size(), "rows, one for each policy");
  require_shapes(batch, dim(), "x");
  thread_local Scratch<Totals> space;
  Totals* totals = space.get(size());
  for (Index i = 0; i < size(); ++i) {
    totals[i] = survey_row(batch, i, "x");
    admit(policies_[i].settings_, policies_[i].estimator_, totals[i]);
  }
  for_policies(size(), 8 * score_cost(dim()) + 150, [&](Index i) {
    const double reward = rewards[i];
    const double weight = batch.weight(i);
    policies_[i].learn(Batch::of_row(x.row(i), reward, weight), totals[i]);
  });
}

void VectorLinUCB::merge(const VectorLinUCB& other) {
  require_mergeable(this == &other, dim(), other.dim(), policies_[0].ridge(), other[0].ridge());
  require_size("other", other.size(), size(), "policies");
  std::vector<LinUCB> sums = policies_;
  for (Index i = 0; i < size(); ++i) sums[i].merge(other[i]);
  policies_ = std::move(sums);
}

void VectorLinUCB::set_alpha(double alpha) {
  for (LinUCB& policy : policies_) policy.set_alpha(alpha);
}

void VectorLinUCB::forget(double keep) {
  for (LinUCB& policy : policies_) policy.forget(keep);
}

void VectorLinUCB::reset() {
  for (LinUCB& policy : policies_) policy.reset();
}

void VectorLinUCB::clear_cache() {
  for (LinUCB& policy : policies_) policy.clear_cache();
}

State VectorLinUCB::state() const {
  State state;
  for (const LinUCB& policy : policies_) policy.save(state);
  return state;
}

void VectorLinUCB::restore(const State& state) {
  restore_into(*this, state, [](VectorLinUCB& fresh, StateReader& reader) {
    for (LinUCB& policy : fresh.policies_) policy.load(reader);
  });
}

}  // namespace linucb
