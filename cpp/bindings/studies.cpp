// Bandits, simulations and replay. The Python layer gives them their public form.
#include "bindings.hpp"
#include "linucb/replay.hpp"
#include "linucb/simulate.hpp"
#include "studies/interval.hpp"

namespace linucb::bindings {
namespace {

using namespace py::literals;
using WithoutGil = py::call_guard<ReleasedGil>;
using Positions = py::array_t<Index, py::array::c_style>;

void bind_linear_bandit(py::module_& module) {
  py::class_<LinearBandit>(module, "Bandit")
      .def(py::init([](const ArmSet* arms, handle given, double noise, std::optional<Index> offer) {
        const auto theta = native<Array>(given);
        const ReleasedGil released;
        return arms != nullptr ? LinearBandit(*arms, theta.vector(), noise, offer)
                               : LinearBandit::ball(theta.vector(), noise);
      }))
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
                                                   : self.pull(native<Array>(choice).vector());
        self.next_round();
        return reward;
      });
}

void bind_contextual_bandit(py::module_& module) {
  using Bandit = ContextualBandit;
  const auto from_means = [](handle contexts, handle means, double noise,
                             const Feedback& feedback) {
    const auto x = native<Array>(contexts), y = native<Array>(means);
    const ReleasedGil released;
    return Bandit(x.matrix(), y.matrix(), noise, feedback);
  };
  const auto from_labels = [](handle contexts, const Positions& labels, Index arms, double noise,
                              const Feedback& feedback) {
    const auto x = native<Array>(contexts);
    const Span<const Index> y(labels.data(), labels.size());
    const ReleasedGil released;
    return Bandit::from_labels(x.matrix(), y, arms, noise, feedback);
  };
  py::class_<Bandit>(module, "ContextualBandit")
      .def(py::init(from_means))
      .def_static("from_labels", from_labels)
      .def("contexts", [](handle self) { return view_of(self.cast<Bandit&>().contexts(), self); })
      .def("means", [](handle self) { return view_of(self.cast<Bandit&>().means(), self); })
      .def("labels",
           [](const Bandit& self) { return copy_to_array(self.labels(), {self.labels().size}); })
      .def("noise", &Bandit::noise)
      .def("feedback", &Bandit::feedback);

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

// A Log without its features, with the arguments that it borrows.
struct Outcomes {
  Array rewards;
  std::optional<Array> propensities;
  Log log{};

  Outcomes(const Positions& actions, handle y, handle p, std::optional<double> min_propensity)
      : rewards(native<Array>(y)), propensities(native<std::optional<Array>>(p)) {
    log.actions = {actions.data(), actions.size()};
    log.rewards = rewards.vector();
    if (propensities) log.propensities = propensities->vector();
    log.min_propensity = min_propensity;
  }
};

double check_outcomes(Index rows, Index arms, const Positions& actions, handle rewards,
                      handle propensities, std::optional<double> min_propensity) {
  return require_outcomes(Outcomes(actions, rewards, propensities, min_propensity).log, rows, arms);
}

py::tuple replay_log(SharedPolicy& self, handle contexts, handle shared, handle items,
                     const Positions& actions, handle rewards, handle propensities,
                     std::optional<double> min_propensity, std::uint64_t seed) {
  Outcomes outcomes(actions, rewards, propensities, min_propensity);
  Log& log = outcomes.log;
  const auto x = native<Array>(contexts);
  const auto z = native<std::optional<Array>>(shared);
  const auto offer = native<std::optional<Features>>(items);
  log.contexts = x.matrix();
  if (z) log.shared = z->matrix();
  if (offer) log.items = offer->arms;
  Replayed result = with_policy(self, Effort::unbounded, [&](LabelledPolicy& p) {
    return replay_into(p.policy(), log, seed);
  });
  return py::make_tuple(result.value, result.low, result.high, to_array(std::move(result.rows)));
}

std::pair<double, double> interval_of(handle given, double level, double mean, double variance,
                                      double unseen,
                                      std::optional<std::pair<double, double>> replaced) {
  const auto rewards = native<Array>(given);
  require_positive("the number of rewards", rewards.vector().size);
  return interval(rewards.vector(), {mean, variance, unseen, replaced}, level);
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
  module.def("student_quantile", student_quantile)
      .def("check_outcomes", check_outcomes)
      .def("replay", replay_log)
      .def("interval", interval_of);
}

}  // namespace linucb::bindings
