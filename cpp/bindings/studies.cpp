// Bandits, simulations and replay. The Python layer gives them their public form.
#include "bindings.hpp"
#include "linucb/replay.hpp"
#include "linucb/simulate.hpp"
#include "studies/interval.hpp"

namespace linucb::bindings {
namespace {

using namespace py::literals;
using Positions = Span<const Index>;

void bind_linear_bandit(py::module_& module) {
  const auto construct = [](const ArmSet* arms, VectorView theta, double noise,
                            std::optional<Index> offer) {
    return arms != nullptr ? LinearBandit(*arms, theta, noise, offer)
                           : LinearBandit::ball(theta, noise);
  };
  py::class_<LinearBandit>(module, "Bandit")
      .def(py::init(construct), WithoutGil())
      .def_static("random", &LinearBandit::random, WithoutGil())
      .def_static("random_bernoulli", &LinearBandit::random_bernoulli, WithoutGil())
      .def("varied", &LinearBandit::with, WithoutGil())
      .def("arms", &LinearBandit::arms, py::return_value_policy::copy)
      .def("theta", [](const LinearBandit& self) { return to_array(self.theta()); })
      .def("noise", &LinearBandit::noise)
      .def("offer", &LinearBandit::offer)
      .def("feedback", &LinearBandit::feedback)
      .def("changes", &LinearBandit::changes)
      .def("count_changes", [](const LinearBandit& self) { return self.changes().size(); })
      .def("max_gap", &LinearBandit::max_gap);

  py::class_<Episode, EpisodeBase>(module, "Episode")
      .def(py::init<const LinearBandit&, std::uint64_t, Index>())
      .def("offered",
           [](handle self) { return view_of(self.cast<Episode&>().arms().matrix, self); })
      .def("pull", [](Episode& self, handle choice) {
        const double reward = self.bandit().arms() ? self.pull(native<Index>(choice))
                                                   : self.pull(native<VectorView>(choice));
        self.next_round();
        return reward;
      });
}

void bind_contextual_bandit(py::module_& module) {
  using Bandit = ContextualBandit;
  py::class_<Bandit>(module, "ContextualBandit")
      .def(py::init<MatrixView, MatrixView, double, const Feedback&>(), WithoutGil())
      .def_static("from_labels", &Bandit::from_labels, WithoutGil())
      .def("with_arm_noise", &Bandit::with_arm_noise)
      .def("without_replacement", &Bandit::without_replacement)
      .def("contexts", [](handle self) { return view_of(self.cast<Bandit&>().contexts(), self); })
      .def("means", [](handle self) { return view_of(self.cast<Bandit&>().means(), self); })
      .def("labels", [](const Bandit& self) { return copy_to_array(self.labels()); })
      .def("noise", &Bandit::noise)
      .def("arm_noise", [](const Bandit& self) { return copy_to_array(self.arm_noise()); })
      .def("replace", &Bandit::replace)
      .def("feedback", &Bandit::feedback)
      .def("require_rounds", &Bandit::require_rounds);

  py::class_<ContextualEpisode, EpisodeBase>(module, "ContextualEpisode")
      .def(py::init<const Bandit&, std::uint64_t, Index>())
      .def("row", &ContextualEpisode::row)
      .def("pull", [](ContextualEpisode& self, Index arm) {
        const double reward = self.pull(arm);
        self.next_round();
        return reward;
      });
}

template <class Bandit>
std::unique_ptr<Simulation> start(SharedPolicy& shared, const std::vector<Bandit>& bandits,
                                  const std::vector<Index>& checkpoints, Index first_run,
                                  Index runs, std::uint64_t seed) {
  return with_policy(shared, Effort::quadratic, [&](const LabelledPolicy& p) {
    return std::make_unique<Simulation>(p.policy(), bandits,
                                        Plan{checkpoints, runs, seed, first_run});
  });
}

py::dict take_traces(Simulation& self) {
  auto [regret, potential, log_det_ratio, radius, covered] = self.take_traces();
  return py::dict(
      "regret"_a = to_array(std::move(regret)), "potential"_a = to_array(std::move(potential)),
      "log_det_ratio"_a = to_array(std::move(log_det_ratio)),
      "radius"_a = to_array(std::move(radius)), "covered"_a = to_array(std::move(covered)));
}

void check_outcomes(Index rows, Index arms, Positions actions, VectorView rewards,
                    std::optional<VectorView> propensities) {
  Log log{{}, actions, rewards, 1.0};
  if (propensities) log.propensities = *propensities;
  require_outcomes(log, rows, arms);
}

py::tuple replay_log(SharedPolicy& self, const MatrixView& contexts,
                     const std::optional<MatrixView>& shared, handle items, Positions actions,
                     VectorView rewards, VectorView propensities,
                     std::optional<double> min_propensity, std::uint64_t seed,
                     const py::kwargs& offers) {
  Log log{contexts, actions, rewards, propensities, min_propensity, shared.value_or(MatrixView())};
  const auto offer = native<std::optional<Features>>(items);
  if (offer) log.items = offer->arms;
  LabelledRequest filter;
  if (!read_filter(arguments_of({}, offers), filter)) fail_not_native();
  ArmNames(nullptr).resolve(filter);
  log.offers = filter.request.filter;
  const auto replay = [&](LabelledPolicy& p) { return replay_into(p.policy(), log, seed); };
  auto [value, low, high, rows] = with_policy(self, Effort::unbounded, replay);
  return py::make_tuple(value, low, high, to_array(std::move(rows)));
}

std::pair<double, double> interval_of(VectorView rewards, double level, double mean,
                                      double variance, double unseen,
                                      std::optional<std::pair<double, double>> replaced) {
  return interval(rewards, {mean, variance, unseen, replaced}, level);
}

}  // namespace

void bind_studies(py::module_& module) {
  py::enum_<Feedback::Reward>(module, "Reward")
      .value("normal", Feedback::Reward::normal)
      .value("bernoulli", Feedback::Reward::bernoulli);
  py::class_<Feedback>(module, "Feedback")
      .def(py::init<Feedback::Reward, Index>())
      .def_readonly("reward", &Feedback::reward)
      .def_readonly("delay", &Feedback::delay);
  py::class_<EpisodeBase>(module, "EpisodeBase")
      .def("policy_seed", &EpisodeBase::policy_seed)
      .def("regret", &EpisodeBase::regret);
  bind_linear_bandit(module);
  bind_contextual_bandit(module);
  py::class_<Simulation>(module, "Simulation")
      .def(py::init(&start<LinearBandit>))
      .def(py::init(&start<ContextualBandit>))
      .def("rounds_played", &Simulation::rounds_played)
      .def("advance", &Simulation::advance, WithoutGil())
      .def("traces", &take_traces);
  py::register_local_exception<LogError>(module, "LogError", PyExc_ValueError).doc() =
      "A log is shown not to support the answer. The message names the cause and the cure.";
  module.def("student_quantile", student_quantile)
      .def("check_outcomes", check_outcomes)
      .def("replay", replay_log)
      .def("interval", interval_of);
}

}  // namespace linucb::bindings
