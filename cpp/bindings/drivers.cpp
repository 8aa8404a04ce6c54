// Bandits and simulations. The Python layer gives them their public form.
#include "drivers/interval.hpp"
#include "guarded.hpp"
#include "linucb/simulate.hpp"

namespace linucb::bindings {
namespace {

template <class Bandit>
std::unique_ptr<Simulation> start(Guarded& policy, std::vector<Bandit> bandits,
                                  std::vector<Index> checkpoints, Index first_run, Index runs,
                                  std::uint64_t seed) {
  return std::make_unique<Simulation>(policy.copy(), std::move(bandits),
                                      Plan{std::move(checkpoints), runs, seed, first_run});
}

py::dict take_traces(Simulation& self) {
  using namespace py::literals;
  auto [regret, potential, log_det_ratio, radius, covered] = self.take_traces();
  return py::dict(
      "regret"_a = to_array(std::move(regret)), "potential"_a = to_array(std::move(potential)),
      "log_det_ratio"_a = to_array(std::move(log_det_ratio)),
      "radius"_a = to_array(std::move(radius)), "covered"_a = to_array(std::move(covered)));
}

// A function that runs without the GIL.
template <class Result, class... Arguments>
auto released(Result (*function)(Arguments...)) {
  return [=](Arguments... given) { return result_without_gil([&] { return function(given...); }); };
}

// An episode's `pull` also ends the round.
void bind_linear_bandit(py::module_& module) {
  py::class_<LinearBandit>(module, "Bandit")
      .def(py::init([](const ArmSet* arms, handle given, double noise, std::optional<Index> offer) {
        const VectorView theta = read<Array<1>>(given).vector();
        if (arms == nullptr) return LinearBandit::ball(theta, noise);
        return result_without_gil([&] { return LinearBandit(*arms, theta, noise, offer); });
      }))
      .def_static("random", released(&LinearBandit::random))
      .def_static("random_bernoulli", released(&LinearBandit::random_bernoulli))
      .def("varied", released(+[](const LinearBandit& self, const Feedback& feedback,
                                  const LinearBandit::Changes& changes) {
             return self.with(feedback, changes);
           }))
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
        const double reward = self.bandit().arms() ? self.pull(read<Integer>(choice).value)
                                                   : self.pull(read<Array<1>>(choice).vector());
        self.next_round();
        return reward;
      });
}

void bind_contextual_bandit(py::module_& module) {
  using Bandit = ContextualBandit;
  py::class_<Bandit>(module, "ContextualBandit")
      .def(py::init([](handle contexts, handle means, double noise, const Feedback& feedback) {
        const MatrixView x = read<Array<2>>(contexts).matrix;
        const MatrixView y = read<Array<2>>(means).matrix;
        return result_without_gil([&] { return Bandit(x, y, noise, feedback); });
      }))
      .def_static(
          "from_labels",
          [](handle contexts, handle labels, Index arms, double noise, const Feedback& feedback) {
            const MatrixView x = read<Array<2>>(contexts).matrix;
            const auto positions = read<Contiguous<Index, 1>>(labels).array;
            const Span<const Index> y(positions.data(), positions.size());
            return result_without_gil(
                [&] { return Bandit::from_labels(x, y, arms, noise, feedback); });
          })
      .def("contexts", [](handle self) { return view_of(self.cast<Bandit&>().contexts(), self); })
      .def("means", [](handle self) { return view_of(self.cast<Bandit&>().means(), self); })
      .def("labels",
           [](const Bandit& self) {
             return to_array(std::vector<Index>(self.labels().begin(), self.labels().end()));
           })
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

}  // namespace

void bind_drivers(py::module_& module) {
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
      .def("advance",
           released(+[](Simulation& self, double seconds) { return self.advance(seconds); }))
      .def("traces", &take_traces);
  module.def("student_quantile", student_quantile);
}

}  // namespace linucb::bindings
