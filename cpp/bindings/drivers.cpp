// Bandits, simulations and replay. The Python layer gives them their public form.
#include "labels.hpp"
#include "policy.hpp"

namespace linucb::bindings {
namespace {

std::optional<Index> read_offer(handle offer) {
  return offer.is_none() ? std::nullopt : std::optional(read_integer(offer, "offer"));
}

void bind_bandit(py::module_& module) {
  py::class_<LinearBandit> cls(module, "Bandit");
  cls.def(py::init([](const NamedSet* arms, handle theta, handle noise, handle offer) {
    const Array truth(theta, "theta", 1, 1, "(d,)");
    const double level = read_number(noise, "noise");
    if (arms == nullptr) return LinearBandit::ball(truth.vector(), level);
    if (!arms->names.empty() && is_reordering(arms->names, truth.names())) {
      throw py::value_error("theta must be in the order of the columns of arms");
    }
    return LinearBandit(arms->set, truth.vector(), level, read_offer(offer));
  }));
  cls.def(py::init([](handle n_arms, handle dim, handle noise, handle seed, handle offer) {
    return LinearBandit::random(read_integer(n_arms, "n_arms"), read_integer(dim, "dim"),
                                read_number(noise, "noise"), read_seed(seed), read_offer(offer));
  }));
  def(cls, "arms", "", [](LinearBandit& self) {
    const std::optional<ArmSet>& arms = self.arms();
    return arms ? std::optional(NamedSet{*arms, {}}) : std::nullopt;
  });
  def(cls, "theta", "", [](LinearBandit& self) { return to_array(self.theta()); });
  def(cls, "noise", "", [](LinearBandit& self) { return self.noise(); });
  def(cls, "offer", "", [](LinearBandit& self) { return self.offer(); });
  def(cls, "max_gap", "", [](LinearBandit& self) { return self.max_gap(); });
}

void bind_episode(py::module_& module) {
  py::class_<Episode> cls(module, "Episode");
  cls.def(py::init([](const LinearBandit& bandit, handle seed, Index run) {
    return Episode(bandit, read_seed(seed), run);
  }));
  def(cls, "policy_seed", "", [](Episode& self) { return self.policy_seed(); });
  def(cls, "regret", "", [](Episode& self) { return self.regret(); });
  def(cls, "offered()", "", [](Episode& self) {
    if (!self.bandit().offer()) throw py::value_error("this bandit makes no offers");
    const MatrixView arms = self.arms().matrix;
    return py::array_t<double>({arms.rows, arms.cols},
                               static_cast<const double*>(arms.values.data));
  });
  def(cls, "pull(choice)", "", [](Episode& self, handle choice) {
    const double reward =
        self.bandit().arms() ? self.pull(read_integer(choice, "the chosen arm"))
                             : self.pull(Array(choice, "the chosen vector", 1, 1, "(d,)").vector());
    self.next_round();
    return reward;
  });
}

template <class Policy>
std::unique_ptr<Simulation> start(Guarded<Policy>& policy, std::vector<LinearBandit> bandits,
                                  std::vector<Index> checkpoints, Index first_run, Index runs,
                                  handle seed) {
  return std::make_unique<Simulation>(
      policy.copy(), std::move(bandits),
      Plan{std::move(checkpoints), runs, read_seed(seed), first_run});
}

void bind_simulation(py::module_& module) {
  py::class_<Simulation> cls(module, "Simulation");
  cls.def(py::init(&start<LinUCB>)).def(py::init(&start<LinTS>));
  def(cls, "rounds_played", "", [](Simulation& self) { return self.rounds_played(); });
  def(cls, "advance(seconds)", "", [](Simulation& self, handle seconds) {
    const double slice = read_number(seconds, "seconds");
    const Released released;
    return self.advance(slice);
  });
  def(cls, "traces()", "", [](Simulation& self) {
    const Traces& traces = self.traces();
    py::dict arrays;
    arrays["regret"] = to_array(traces.regret);
    arrays["potential"] = to_array(traces.potential);
    arrays["log_det_ratio"] = to_array(traces.log_det_ratio);
    if (traces.radius.empty()) return arrays;
    arrays["radius"] = to_array(traces.radius);
    arrays["covered"] = to_array(traces.covered).attr("astype")("bool");
    return arrays;
  });
}

// Trains `self`, which is the caller's copy, and returns (value, low, high, rows).
py::tuple replay_into(Guarded<DisjointLinUCB>& self, handle contexts, handle actions,
                      handle rewards, handle propensities, handle min_propensity, handle seed) {
  const Array x(contexts, "contexts", 2, 2, "(n, d)");
  const Names names = x.names();
  self.columns.check(names, "contexts");
  LabelColumn arms(actions, "actions");
  const Array y(rewards, "rewards", 1, 1, "(n,)");
  Log log{x.matrix(), {}, y.vector()};
  std::optional<Array> chances;
  if (!propensities.is_none()) {
    log.propensities = chances.emplace(propensities, "propensities", 1, 1, "(n,)").vector();
  }
  if (!min_propensity.is_none()) log.min_propensity = read_number(min_propensity, "min_propensity");
  const std::uint64_t coins = read_seed(seed);
  ReplayResult result = self.run(log.contexts.rows, [&](DisjointLinUCB& policy) {
    log.actions = arms.positions(policy.arms());
    ReplayResult played = replay(policy, log, coins);
    std::swap(policy, played.policy);
    return played;
  });
  self.columns.adopt(names);
  return py::make_tuple(result.value, result.low, result.high, to_array(std::move(result.rows)));
}

}  // namespace

void bind_drivers(py::module_& module) {
  bind_bandit(module);
  bind_episode(module);
  bind_simulation(module);
  module.def("replay_into", &replay_into);
}

}  // namespace linucb::bindings
