// Replay, and what `evaluate` shares with it. The Python layer gives them their public form.
#include "arms_array.hpp"
#include "drivers/interval.hpp"
#include "guarded.hpp"
#include "linucb/replay.hpp"

namespace linucb::bindings {
namespace {

// A log without its features. It borrows the arrays.
Log outcomes_of(handle actions, handle rewards, handle propensities,
                std::optional<double> min_propensity) {
  const auto positions = read<Contiguous<Index, 1>>(actions).array;
  Log log{{}, {positions.data(), positions.size()}, read<Array<1>>(rewards).vector()};
  if (!propensities.is_none()) log.propensities = read<Array<1>>(propensities).vector();
  log.min_propensity = min_propensity;
  return log;
}

double check_outcomes(Index rows, Index arms, handle actions, handle rewards, handle propensities,
                      std::optional<double> min_propensity) {
  return require_outcomes(outcomes_of(actions, rewards, propensities, min_propensity), rows, arms);
}

// Trains `self`, and returns (value, low, high, rows).
py::tuple replay_log(Guarded& self, handle contexts, handle shared, handle items, handle actions,
                     handle rewards, handle propensities, std::optional<double> min_propensity,
                     std::uint64_t seed) {
  Log log = outcomes_of(actions, rewards, propensities, min_propensity);
  log.contexts = read<Array<2, 3>>(contexts).matrix;
  log.shared = matrix_of(read<Maybe<Array<3>>>(shared));
  const auto offer = read<Maybe<ArmsArray<2, 2>>>(items);
  if (offer) log.items = offer->arms;
  const Work work(log.contexts.rows * (offer ? offer->each : 1), {}, log.actions.size);
  Replayed result = self.run(work, [&](Policy& policy) { return replay_into(policy, log, seed); });
  return py::make_tuple(result.value, result.low, result.high, to_array(std::move(result.rows)));
}

std::pair<double, double> interval_of(handle rewards, double level, double mean, double variance,
                                      double unseen,
                                      std::optional<std::pair<double, double>> replaced) {
  const VectorView values = read<Array<1>>(rewards).vector();
  require_positive("the number of rewards", values.size);
  return interval(values, {mean, variance, unseen, replaced}, level);
}

}  // namespace

void bind_logs(py::module_& module) {
  module.def("check_outcomes", check_outcomes)
      .def("replay", replay_log)
      .def("interval", interval_of);
}

}  // namespace linucb::bindings
