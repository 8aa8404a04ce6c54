// The public classes. Each call forwards to the one Policy class.
#include "linucb/disjoint_lin_ts.hpp"
#include "linucb/disjoint_lin_ucb.hpp"
#include "linucb/hybrid_lin_ucb.hpp"
#include "linucb/lin_ts.hpp"
#include "linucb/vector_lin_ucb.hpp"
#include "policy/policy.hpp"

namespace linucb {

using namespace detail;

namespace {

double evaluate_one(const Policy& policy, Quantity quantity, const VectorView& x) {
  double value = 0;
  policy.evaluate(quantity, MatrixView::of_row(x), {&value, 1});
  return value;
}

Chances one_for_each(Span<Index> choices, Span<double> probabilities, Index draws) {
  require_size("probabilities", probabilities.size, choices.size, "values, one for each choice");
  return {probabilities.data, draws};
}

}  // namespace

Facade::Facade(Policy policy) : policy_(std::make_unique<Policy>(std::move(policy))) {}
Facade::Facade(const Facade& other) : Facade(other.core()) {}
Facade::Facade(Facade&& other) : Facade(std::move(other.core())) {}  // NOLINT(*-noexcept-move-*)
Facade::~Facade() = default;
Facade& Facade::operator=(const Facade& other) { return *this = Facade(other); }
// In place, so that references to `settings()`, `arms()` and `radius()` stay valid.
Facade& Facade::operator=(Facade&& other) noexcept {
  if (this != &other) core() = std::move(other.core());
  return *this;
}

Index Facade::dim() const { return core().dim(); }
const Settings& Facade::settings() const { return core().settings(); }
double Facade::ridge() const { return core().models().prior().ridge(); }
PriorSettings Facade::prior() const { return core().settings().prior(); }
void Facade::forget(double keep) { core().models().forget(keep); }
void Facade::reset() { core().reset(); }
void Facade::reseed(std::uint64_t seed) { core().reseed(seed); }
void Facade::clear_cache() { core().clear_cache(); }
State Facade::state() const { return core().state(); }
void Facade::restore(const State& state) { core().restore(state); }
void Facade::set_alpha(double alpha) {
  Settings changes;
  changes.alpha = alpha;
  core().assign(changes);
}
void Facade::set_epsilon(double epsilon) {
  Settings changes;
  changes.epsilon = epsilon;
  core().assign(changes);
}

const Estimator& LinearFacade::estimator() const { return core().models()[0]; }
Index LinearFacade::rounds() const { return static_cast<Index>(estimator().totals().rows); }
std::vector<double> LinearFacade::theta() const { return core().models().thetas(); }
std::vector<double> LinearFacade::cholesky() const { return estimator().cholesky(); }
std::vector<double> LinearFacade::gram() const { return estimator().gram(); }
double LinearFacade::log_det_ratio() const { return core().models().log_det_ratio(0); }

Index LinearFacade::select(const Arms& arms, const Filter& filter) {
  Index best = 0;
  core().select(arms, {&best, 1}, filter);
  return best;
}
std::vector<Index> LinearFacade::top_k(const Arms& arms, Index k, const Filter& filter) {
  return core().top_k(arms, k, filter);
}
Choice LinearFacade::choose(const Arms& arms, const Filter& filter, Index draws) {
  Choice choice{};
  core().select(arms, {&choice.arm, 1}, filter, false, {}, {&choice.probability, draws});
  return choice;
}
void LinearFacade::probabilities(const Arms& arms, Span<double> out, const Filter& filter,
                                 Index draws) {
  core().probabilities(arms, out, filter, draws);
}
double LinearFacade::mean(const VectorView& x) const {
  return evaluate_one(core(), Quantity::mean, x);
}
double LinearFacade::width(const VectorView& x) const {
  return evaluate_one(core(), Quantity::width, x);
}
void LinearFacade::mean(const Arms& arms, Span<double> out) const {
  core().evaluate(Quantity::mean, arms, out);
}
void LinearFacade::width(const Arms& arms, Span<double> out) const {
  core().evaluate(Quantity::width, arms, out);
}
void LinearFacade::update(const VectorView& x, double reward, double weight) {
  core().models().learn(0, {Batch::of_row(x, reward, weight), "x"});
}
void LinearFacade::update(const MatrixView& x, const VectorView& rewards,
                          const VectorView& weights) {
  core().models().learn(0, {{x, rewards, weights}, "x"});
}

LinUCB::LinUCB(Index dim, const Settings& settings, const PriorSettings& prior)
    : LinearFacade({Method::ucb, {dim}, {settings, prior}}) {}
double LinUCB::radius() const { return core().models().radii()[0]; }
void LinUCB::best_direction(Span<double> out, double norm) const {
  core().best_direction(out, norm);
}
double LinUCB::ucb(const VectorView& x) const { return evaluate_one(core(), Quantity::ucb, x); }
void LinUCB::ucb(const Arms& arms, Span<double> out) const {
  core().evaluate(Quantity::ucb, arms, out);
}
bool LinUCB::contains(const VectorView& theta) const { return core().contains(theta); }
void LinUCB::optimistic_theta(const VectorView& x, Span<double> out) const {
  core().optimistic_theta(x, out);
}
void LinUCB::merge(const LinUCB& other) { core().merge(other.core()); }

LinTS::LinTS(Index dim, const Settings& settings, const PriorSettings& prior)
    : LinearFacade({Method::thompson, {dim}, {settings, prior}}) {}
void LinTS::sample(Span<double> out) { core().sample(out); }
void LinTS::merge(const LinTS& other) { core().merge(other.core()); }

VectorLinUCB::VectorLinUCB(Index dim, Index n, const Settings& settings, const PriorSettings& prior)
    : Facade({Method::ucb, {dim, n}, {settings, prior}}) {}
Index VectorLinUCB::size() const { return core().models().size(); }
LinUCB VectorLinUCB::operator[](Index i) const { return LinUCB(Policy(core(), i, 1)); }
std::vector<double> VectorLinUCB::theta() const { return core().models().thetas(); }
std::vector<double> VectorLinUCB::radius() const { return core().models().radii(); }
std::vector<Index> VectorLinUCB::rounds() const { return core().models().rounds(); }
void VectorLinUCB::select(const Arms& arms, Span<Index> out, bool stacked, const Filter& filter,
                          const Members& members) {
  core().select(arms, out, filter, stacked, members);
}
std::vector<Index> VectorLinUCB::top_k(const Arms& arms, Index k, bool stacked,
                                       const Filter& filter, const Members& members) {
  return core().top_k(arms, k, filter, stacked, members);
}
void VectorLinUCB::choose(const Arms& arms, Span<Index> out, Span<double> probabilities,
                          bool stacked, const Filter& filter, const Members& members) {
  core().select(arms, out, filter, stacked, members, one_for_each(out, probabilities, 1));
}
void VectorLinUCB::probabilities(const Arms& arms, Span<double> out, bool stacked,
                                 const Filter& filter, const Members& members) {
  core().probabilities(arms, out, filter, 1, stacked, members);
}
void VectorLinUCB::ucb(const Arms& arms, Span<double> out, bool stacked,
                       const Members& members) const {
  core().evaluate(Quantity::ucb, arms, out, stacked, members);
}
void VectorLinUCB::mean(const Arms& arms, Span<double> out, bool stacked,
                        const Members& members) const {
  core().evaluate(Quantity::mean, arms, out, stacked, members);
}
void VectorLinUCB::width(const Arms& arms, Span<double> out, bool stacked,
                         const Members& members) const {
  core().evaluate(Quantity::width, arms, out, stacked, members);
}
void VectorLinUCB::update(const MatrixView& x, const VectorView& rewards, const VectorView& weights,
                          const Members& members) {
  core().learn({{x, rewards, weights}, "x"}, members);
}
void VectorLinUCB::grow(Index count) { core().grow(count); }
void VectorLinUCB::merge(const VectorLinUCB& other) { core().merge(other.core()); }

const Labels& PerArmFacade::arms() const { return core().arms().labels(); }
std::vector<Index> PerArmFacade::rounds() const { return core().models().rounds(); }
const std::vector<double>& PerArmFacade::radius() const { return core().models().radii(); }
std::vector<double> PerArmFacade::theta() const { return core().models().thetas(); }
void PerArmFacade::add_arm(const Label& label) { core().add_arm(label); }
void PerArmFacade::remove_arm(Index arm) {
  core().remove_arm(arm);
  core().close_up();
}

void PerArmFacade::select(const Contexts& contexts, Span<Index> out, const Filter& filter) {
  core().select(contexts, out, filter);
}
std::vector<Index> PerArmFacade::top_k(const Contexts& contexts, Index k, const Filter& filter,
                                       std::optional<Index> fill) {
  return core().top_k(contexts, k, filter, fill);
}
void PerArmFacade::choose(const Contexts& contexts, Span<Index> out, Span<double> probabilities,
                          const Filter& filter, Index draws) {
  core().select(contexts, out, filter, one_for_each(out, probabilities, draws));
}
void PerArmFacade::probabilities(const Contexts& contexts, Span<double> out, const Filter& filter,
                                 Index draws) {
  core().probabilities(contexts, out, filter, draws);
}
void PerArmFacade::ucb(const Contexts& contexts, Span<double> out) const {
  core().evaluate(Quantity::ucb, contexts, out);
}
void PerArmFacade::mean(const Contexts& contexts, Span<double> out) const {
  core().evaluate(Quantity::mean, contexts, out);
}
void PerArmFacade::width(const Contexts& contexts, Span<double> out) const {
  core().evaluate(Quantity::width, contexts, out);
}

Index DisjointFacade::select(const VectorView& context, const Filter& filter) {
  Index best = 0;
  select(Contexts::one(context), {&best, 1}, filter);
  return best;
}
Choice DisjointFacade::choose(const VectorView& context, const Filter& filter, Index draws) {
  Choice choice{};
  choose(Contexts::one(context), {&choice.arm, 1}, {&choice.probability, 1}, filter, draws);
  return choice;
}
void DisjointFacade::update(Index arm, const VectorView& context, double reward, double weight) {
  core().models().learn(arm, {Batch::of_row(context, reward, weight), "context"});
}
void DisjointFacade::update(Span<const Index> arms, const MatrixView& contexts,
                            const VectorView& rewards, const VectorView& weights) {
  core().models().learn(arms, {{contexts, rewards, weights}, "context"});
}

DisjointLinUCB::DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings,
                               const PriorSettings& prior)
    : DisjointFacade({Method::ucb, {dim, {}, arms}, {settings, prior}}) {}
void DisjointLinUCB::merge(const DisjointLinUCB& other, bool add_arms) {
  core().merge(other.core(), add_arms);
}

DisjointLinTS::DisjointLinTS(Index dim, const Labels& arms, const Settings& settings,
                             const PriorSettings& prior)
    : DisjointFacade({Method::thompson, {dim, {}, arms}, {settings, prior}}) {}
void DisjointLinTS::merge(const DisjointLinTS& other, bool add_arms) {
  core().merge(other.core(), add_arms);
}

HybridLinUCB::HybridLinUCB(Index dim, Index shared_dim, const Labels& arms,
                           const Settings& settings)
    : PerArmFacade({Method::ucb, {dim, {}, arms, shared_dim}, settings}) {}
Index HybridLinUCB::shared_dim() const { return core().models().shared_dim(); }
std::vector<double> HybridLinUCB::shared_theta() const { return core().models().shared_theta(); }
void HybridLinUCB::update(Index arm, const VectorView& context, const VectorView& shared,
                          double reward, double weight) {
  core().models().learn(
      arm, {Batch::of_row(context, reward, weight), "context", MatrixView::of_row(shared)});
}
void HybridLinUCB::update(Span<const Index> arms, const MatrixView& contexts,
                          const MatrixView& shared, const VectorView& rewards,
                          const VectorView& weights) {
  core().models().learn(arms, {{contexts, rewards, weights}, "context", shared});
}
void HybridLinUCB::merge(const HybridLinUCB& other, bool add_arms) {
  core().merge(other.core(), add_arms);
}

}  // namespace linucb
