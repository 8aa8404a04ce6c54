// Bandits and simulations. The Python layer gives them their public form.
#include "guarded.hpp"
#include "linucb/simulate.hpp"

namespace linucb::bindings {
namespace {

std::unique_ptr<Simulation> start(Guarded& policy, std::vector<LinearBandit> bandits,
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

}  // namespace

void bind_drivers(py::module_& module) {
  py::class_<LinearBandit>(module, "Bandit")
      .def(py::init([](const ArmSet* arms, handle given, double noise, std::optional<Index> offer) {
        const VectorView theta = read<Array<1>>(given).vector();
        if (arms == nullptr) return LinearBandit::ball(theta, noise);
        return result_without_gil([&] { return LinearBandit(*arms, theta, noise, offer); });
      }))
      .def_static("random", released(&LinearBandit::random))
      .def("arms", &LinearBandit::arms, py::return_value_policy::copy)
      .def("theta", [](const LinearBandit& self) { return to_array(self.theta()); })
      .def("noise", &LinearBandit::noise)
      .def("offer", &LinearBandit::offer)
      .def("max_gap", &LinearBandit::max_gap);

  py::class_<Episode>(module, "Episode")
      .def(py::init<const LinearBandit&, std::uint64_t, Index>())
      .def("policy_seed", &Episode::policy_seed)
      .def("regret", &Episode::regret)
      .def("offered",
           [](handle self) { return view_of(self.cast<Episode&>().arms().matrix, self); })
      .def("pull", [](Episode& self, handle choice) {
        const double reward = self.bandit().arms() ? self.pull(read<Integer>(choice).value)
                                                   : self.pull(read<Array<1>>(choice).vector());
        self.next_round();
        return reward;
      });

  py::class_<Simulation>(module, "Simulation")
      .def(py::init(&start))
      .def("rounds_played", &Simulation::rounds_played)
      .def("advance",
           released(+[](Simulation& self, double seconds) { return self.advance(seconds); }))
      .def("traces", &take_traces);
}

}  // namespace linucb::bindings
