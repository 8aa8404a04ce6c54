// The public classes. Each call forwards to a Policy, most of them to one of its three entries.
#include "api/labelled_policy.hpp"
#include "linucb/disjoint_lin_ts.hpp"
#include "linucb/disjoint_lin_ucb.hpp"
#include "linucb/hybrid_lin_ucb.hpp"
#include "linucb/lin_ts.hpp"
#include "linucb/vector_lin_ucb.hpp"

namespace linucb {

using namespace detail;

namespace {

Request request_for(const Arms& arms, const Filter& filter) {
  return Request(arms).filtered(filter, 1, 0);
}

Request request_for(const Policy& policy, const Contexts& contexts, const Filter& filter = {}) {
  return Request(contexts, policy.size()).filtered(filter, contexts.count, policy.size());
}

Request request_for(const Policy& vector, const Arms& arms, bool stacked, const Members& members,
                    const Filter& filter = {}) {
  Request request(arms);
  const Index m = members ? members->size : vector.size();
  const Index each = stacked ? arms.matrix.rows / std::max<Index>(1, m) : arms.matrix.rows;
  if (stacked) request.axes = {3, m, each};
  request.members.each = members;
  return request.filtered(filter, m, each);
}

void decide(Policy& policy, Request request, Wanted wanted, Answer&& answer, Index draws = 1) {
  request.wanted = wanted;
  request.draws = draws;
  policy.decide(request, answer);
}

// Decides on slates. The results are allocated first, so that nothing can fail once the random
// streams have moved on.
Slates slates(Policy& policy, Request request, Wanted wanted, const Places& places,
              Index draws = 1) {
  request.wanted = wanted;
  request.is_slate = true;
  request.k = places.k;
  request.fill = places.fill;
  request.draws = draws;
  const Vacancies none;
  const CheckedRequest checked(request, policy.shape(), none);
  const Index size = array_size(checked.decisions, checked.places());
  const Index each = wanted == Wanted::chances ? checked.arms : wanted == Wanted::arm ? 0 : 1;
  require_memory("the result", 8 * static_cast<double>(size) * static_cast<double>(1 + each));
  Slates found{std::vector<Index>(size), std::vector<double>(size * each)};
  Answer answer{Span<Index>(found.arms), Span<double>(found.probabilities)};
  policy.decide(request, answer);
  found.arms.resize(answer.arms.values.size);
  found.probabilities.resize(answer.chances.values.size);
  return found;
}

void score(const Policy& policy, Quantity quantity, const Request& request, Span<double> out) {
  Output<double> scores(out);
  policy.score(quantity, request, scores);
}

double score(const Policy& policy, Quantity quantity, const VectorView& x) {
  double value = 0;
  score(policy, quantity, Arms(MatrixView::of_row(x)), {&value, 1});
  return value;
}

}  // namespace

Facade::Facade(LabelledPolicy policy)
    : policy_(std::make_unique<LabelledPolicy>(std::move(policy))) {}
Facade::Facade(const Facade& other) : Facade(other.labelled()) {}
// NOLINTNEXTLINE(*-noexcept-move-*): it allocates
Facade::Facade(Facade&& other) : Facade(std::move(other.labelled())) {}
Facade::~Facade() = default;
Facade& Facade::operator=(const Facade& other) { return *this = Facade(other); }
// This assigns in place, so that references to `settings()`, `arms()` and `radius()` stay valid.
Facade& Facade::operator=(Facade&& other) noexcept {
  if (this != &other) labelled() = std::move(other.labelled());
  return *this;
}

Policy& Facade::core() { return labelled().policy(); }
const Policy& Facade::core() const { return labelled().policy(); }
Index Facade::dim() const { return core().dim(); }
const Settings& Facade::settings() const { return core().settings(); }
double Facade::ridge() const { return core().ridge(); }
std::optional<double> Facade::theta_bound() const { return core().theta_bound(); }
std::optional<double> Facade::noise() const { return core().noise(); }
PriorSettings Facade::prior() const {
  const Prior& own = core().prior();
  if (!own.fit()) return own.given();
  return {own.mean(), MatrixView(own.precision().data(), dim(), dim())};
}
void Facade::forget(double keep) { core().forget(keep); }
void Facade::reset() { labelled().reset(); }
void Facade::reseed(std::uint64_t seed) { core().reseed(seed); }
void Facade::clear_cache() { core().clear_cache(); }
State Facade::state() const { return labelled().state(); }
void Facade::restore(const State& state) { labelled().restore(state); }
void Facade::set_alpha(double alpha) { core().set_alpha(alpha); }
void Facade::set_epsilon(double epsilon) { core().set_epsilon(epsilon); }

Index LinearFacade::rounds() const { return static_cast<Index>(core().models().totals(0).rows); }
std::vector<double> LinearFacade::theta() const { return core().thetas(); }
std::vector<double> LinearFacade::cholesky() const { return core().cholesky(); }
std::vector<double> LinearFacade::gram() const { return core().estimator(0).gram(); }
double LinearFacade::log_det_ratio() const { return core().log_det_ratio(); }

Index LinearFacade::select(const Arms& arms, const Filter& filter) {
  Index best = 0;
  decide(core(), request_for(arms, filter), Wanted::arm, {Span(&best, 1)});
  return best;
}
std::vector<Index> LinearFacade::top_k(const Arms& arms, Index k, const Filter& filter,
                                       std::optional<Index> fill) {
  return slates(core(), request_for(arms, filter), Wanted::arm, {k, fill}).arms;
}
Slates LinearFacade::choose_slate(const Arms& arms, const Places& places, const Filter& filter,
                                  Index draws) {
  return slates(core(), request_for(arms, filter), Wanted::arm_and_chance, places, draws);
}
std::vector<double> LinearFacade::slate_probabilities(const Arms& arms, const Places& places,
                                                      const Filter& filter, Index draws) {
  return slates(core(), request_for(arms, filter), Wanted::chances, places, draws).probabilities;
}
Choice LinearFacade::choose(const Arms& arms, const Filter& filter, Index draws) {
  Choice choice{};
  decide(core(), request_for(arms, filter), Wanted::arm_and_chance,
         {Span(&choice.arm, 1), Span(&choice.probability, 1)}, draws);
  return choice;
}
void LinearFacade::probabilities(const Arms& arms, Span<double> out, const Filter& filter,
                                 Index draws) {
  decide(core(), request_for(arms, filter), Wanted::chances, {{}, out}, draws);
}
double LinearFacade::mean(const VectorView& x) const { return score(core(), Quantity::mean, x); }
double LinearFacade::width(const VectorView& x) const { return score(core(), Quantity::width, x); }
void LinearFacade::mean(const Arms& arms, Span<double> out) const {
  score(core(), Quantity::mean, arms, out);
}
void LinearFacade::width(const Arms& arms, Span<double> out) const {
  score(core(), Quantity::width, arms, out);
}
void LinearFacade::update(const VectorView& x, double reward, double weight) {
  core().learn({Batch::of_row(x, reward, weight)});
}
void LinearFacade::update(const MatrixView& x, const VectorView& rewards,
                          const VectorView& weights) {
  core().learn({{x, rewards, weights}});
}

LinUCB::LinUCB(Index dim, const Settings& settings, const PriorSettings& prior)
    : LinearFacade({Method::ucb, {dim}, {}, settings, prior}) {}
double LinUCB::radius() const { return core().models().radii()[0]; }
void LinUCB::best_direction(Span<double> out, double norm) const {
  core().best_direction(out, norm);
}
double LinUCB::ucb(const VectorView& x) const { return score(core(), Quantity::ucb, x); }
void LinUCB::ucb(const Arms& arms, Span<double> out) const {
  score(core(), Quantity::ucb, arms, out);
}
bool LinUCB::contains(const VectorView& theta) const { return core().contains(theta); }
void LinUCB::optimistic_theta(const VectorView& x, Span<double> out) const {
  core().optimistic_theta(x, out);
}
void LinUCB::merge(const LinUCB& other) { labelled().merge(other.labelled()); }

LinTS::LinTS(Index dim, const Settings& settings, const PriorSettings& prior)
    : LinearFacade({Method::thompson, {dim}, {}, settings, prior}) {}
void LinTS::sample(Span<double> out) { core().sample(out); }
void LinTS::merge(const LinTS& other) { labelled().merge(other.labelled()); }

VectorLinUCB::VectorLinUCB(Index dim, Index n, const Settings& settings, const PriorSettings& prior)
    : Facade({Method::ucb, {dim, n}, {}, settings, prior}) {}
Index VectorLinUCB::size() const { return core().size(); }
const LinUCB VectorLinUCB::operator[](Index i) const {  // NOLINT(*-const-return-type)
  return LinUCB(LabelledPolicy(core().member(i, i, 0)));
}
std::vector<double> VectorLinUCB::theta() const { return core().thetas(); }
std::vector<double> VectorLinUCB::radius() const { return core().radii(); }
std::vector<Index> VectorLinUCB::rounds() const { return core().rounds(); }
void VectorLinUCB::select(const Arms& arms, Span<Index> out, bool stacked, const Filter& filter,
                          const Members& members) {
  decide(core(), request_for(core(), arms, stacked, members, filter), Wanted::arm, {out});
}
std::vector<Index> VectorLinUCB::top_k(const Arms& arms, Index k, bool stacked,
                                       const Filter& filter, const Members& members,
                                       std::optional<Index> fill) {
  return slates(core(), request_for(core(), arms, stacked, members, filter), Wanted::arm, {k, fill})
      .arms;
}
Slates VectorLinUCB::choose_slate(const Arms& arms, const Places& places, bool stacked,
                                  const Filter& filter, const Members& members) {
  const Request request = request_for(core(), arms, stacked, members, filter);
  return slates(core(), request, Wanted::arm_and_chance, places);
}
std::vector<double> VectorLinUCB::slate_probabilities(const Arms& arms, const Places& places,
                                                      bool stacked, const Filter& filter,
                                                      const Members& members) {
  const Request request = request_for(core(), arms, stacked, members, filter);
  return slates(core(), request, Wanted::chances, places).probabilities;
}
void VectorLinUCB::choose(const Arms& arms, Span<Index> out, Span<double> probabilities,
                          bool stacked, const Filter& filter, const Members& members) {
  decide(core(), request_for(core(), arms, stacked, members, filter), Wanted::arm_and_chance,
         {out, probabilities});
}
void VectorLinUCB::probabilities(const Arms& arms, Span<double> out, bool stacked,
                                 const Filter& filter, const Members& members) {
  decide(core(), request_for(core(), arms, stacked, members, filter), Wanted::chances, {{}, out});
}
void VectorLinUCB::ucb(const Arms& arms, Span<double> out, bool stacked,
                       const Members& members) const {
  score(core(), Quantity::ucb, request_for(core(), arms, stacked, members), out);
}
void VectorLinUCB::mean(const Arms& arms, Span<double> out, bool stacked,
                        const Members& members) const {
  score(core(), Quantity::mean, request_for(core(), arms, stacked, members), out);
}
void VectorLinUCB::width(const Arms& arms, Span<double> out, bool stacked,
                         const Members& members) const {
  score(core(), Quantity::width, request_for(core(), arms, stacked, members), out);
}
void VectorLinUCB::update(const MatrixView& x, const VectorView& rewards, const VectorView& weights,
                          const Members& members) {
  core().learn({{x, rewards, weights}, {{}, members}});
}
void VectorLinUCB::grow(Index count) { core().grow(count); }
void VectorLinUCB::merge(const VectorLinUCB& other) { labelled().merge(other.labelled()); }

const Labels& PerArmFacade::arms() const { return labelled().labels(); }
std::vector<Index> PerArmFacade::rounds() const { return core().rounds(); }
const std::vector<double>& PerArmFacade::radius() const { return core().models().radii(); }
std::vector<double> PerArmFacade::theta() const { return core().thetas(); }
void PerArmFacade::add_arm(const Label& label) { labelled().add_arm(label); }
void PerArmFacade::remove_arm(Index arm) {
  labelled().remove(arm);
  core().compact();  // since radius() gives the bank's own array, which must have no vacant slot
}

void PerArmFacade::select(const Contexts& contexts, Span<Index> out, const Filter& filter) {
  decide(core(), request_for(core(), contexts, filter), Wanted::arm, {out});
}
std::vector<Index> PerArmFacade::top_k(const Contexts& contexts, Index k, const Filter& filter,
                                       std::optional<Index> fill) {
  return slates(core(), request_for(core(), contexts, filter), Wanted::arm, {k, fill}).arms;
}
Slates PerArmFacade::choose_slate(const Contexts& contexts, const Places& places,
                                  const Filter& filter, Index draws) {
  return slates(core(), request_for(core(), contexts, filter), Wanted::arm_and_chance, places,
                draws);
}
std::vector<double> PerArmFacade::slate_probabilities(const Contexts& contexts,
                                                      const Places& places, const Filter& filter,
                                                      Index draws) {
  const Request request = request_for(core(), contexts, filter);
  return slates(core(), request, Wanted::chances, places, draws).probabilities;
}
void PerArmFacade::choose(const Contexts& contexts, Span<Index> out, Span<double> probabilities,
                          const Filter& filter, Index draws) {
  decide(core(), request_for(core(), contexts, filter), Wanted::arm_and_chance,
         {out, probabilities}, draws);
}
void PerArmFacade::probabilities(const Contexts& contexts, Span<double> out, const Filter& filter,
                                 Index draws) {
  decide(core(), request_for(core(), contexts, filter), Wanted::chances, {{}, out}, draws);
}
void PerArmFacade::ucb(const Contexts& contexts, Span<double> out) const {
  score(core(), Quantity::ucb, request_for(core(), contexts), out);
}
void PerArmFacade::mean(const Contexts& contexts, Span<double> out) const {
  score(core(), Quantity::mean, request_for(core(), contexts), out);
}
void PerArmFacade::width(const Contexts& contexts, Span<double> out) const {
  score(core(), Quantity::width, request_for(core(), contexts), out);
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
  core().learn({Batch::of_row(context, reward, weight), {arm}});
}
void DisjointFacade::update(Span<const Index> arms, const MatrixView& contexts,
                            const VectorView& rewards, const VectorView& weights) {
  core().learn({{contexts, rewards, weights}, {{}, arms}});
}

DisjointLinUCB::DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings,
                               const PriorSettings& prior)
    : DisjointFacade({Method::ucb, {dim}, arms, settings, prior}) {}
void DisjointLinUCB::merge(const DisjointLinUCB& other, bool add_arms) {
  labelled().merge(other.labelled(), add_arms);
}

DisjointLinTS::DisjointLinTS(Index dim, const Labels& arms, const Settings& settings,
                             const PriorSettings& prior)
    : DisjointFacade({Method::thompson, {dim}, arms, settings, prior}) {}
void DisjointLinTS::merge(const DisjointLinTS& other, bool add_arms) {
  labelled().merge(other.labelled(), add_arms);
}

HybridLinUCB::HybridLinUCB(Index dim, Index shared_dim, const Labels& arms,
                           const Settings& settings)
    : PerArmFacade({Method::ucb, {dim, {}, {}, shared_dim}, arms, settings}) {}
Index HybridLinUCB::shared_dim() const { return core().models().shared_dim(); }
std::vector<double> HybridLinUCB::shared_theta() const { return core().shared_theta(); }
void HybridLinUCB::update(Index arm, const VectorView& context, const VectorView& shared,
                          double reward, double weight) {
  core().learn({Batch::of_row(context, reward, weight), {arm}, MatrixView::of_row(shared)});
}
void HybridLinUCB::update(Span<const Index> arms, const MatrixView& contexts,
                          const MatrixView& shared, const VectorView& rewards,
                          const VectorView& weights) {
  core().learn({{contexts, rewards, weights}, {{}, arms}, shared});
}
void HybridLinUCB::merge(const HybridLinUCB& other, bool add_arms) {
  labelled().merge(other.labelled(), add_arms);
}

}  // namespace linucb
