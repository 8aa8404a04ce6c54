#include "policy.hpp"

#include <array>

#include "labels.hpp"

namespace linucb::bindings {
namespace {

constexpr std::array rules{"mixture", "log_det", "worst_case"};
constexpr std::array ties{"first", "random"};

constexpr std::array<std::pair<const char*, std::optional<double> Settings::*>, 6> numbers{{
    {"alpha", &Settings::alpha},
    {"noise", &Settings::noise},
    {"ridge", &Settings::ridge},
    {"theta_bound", &Settings::theta_bound},
    {"arm_bound", &Settings::arm_bound},
    {"delta", &Settings::delta},
}};

constexpr std::array<std::pair<const char*, std::vector<double> State::*>, 4> arrays{{
    {"factors", &State::factors},
    {"thetas", &State::thetas},
    {"totals", &State::totals},
    {"couplings", &State::couplings},
}};

template <class Enum, std::size_t N>
Enum read_choice(handle value, const char* name, const std::array<const char*, N>& choices) {
  for (std::size_t i = 0; PyUnicode_Check(value.ptr()) && i < N; ++i) {
    if (value.equal(py::str(choices[i]))) return static_cast<Enum>(i);
  }
  const std::string message =
      py::str("{} must be one of {}, got {!r}").format(name, choices, value);
  if (PyUnicode_Check(value.ptr())) throw py::value_error(message);
  throw py::type_error(message);
}

template <class T>
std::vector<T> read_vector(handle array) {
  const auto values = array.cast<py::array_t<T, py::array::c_style>>();
  return {values.data(), values.data() + values.size()};
}

}  // namespace

Settings read_settings(const py::dict& keywords) {
  const auto given = [&](const char* name) {
    return keywords.contains(name) && !keywords[name].is_none();
  };
  Settings settings;
  for (const auto& [name, field] : numbers) {
    if (given(name)) settings.*field = read_number(keywords[name], name);
  }
  if (given("rule")) settings.rule = read_choice<Rule>(keywords["rule"], "rule", rules);
  if (keywords.contains("ties")) settings.ties = read_choice<Ties>(keywords["ties"], "ties", ties);
  if (given("seed")) settings.seed = read_seed(keywords["seed"]);
  return settings;
}

py::dict to_python(const Settings& settings) {
  py::dict keywords;
  for (const auto& [name, field] : numbers) {
    if (settings.*field) keywords[name] = settings.*field;
  }
  if (settings.rule) keywords["rule"] = rules.at(static_cast<std::size_t>(*settings.rule));
  if (settings.ties == Ties::random) keywords["ties"] = "random";
  if (settings.seed) keywords["seed"] = settings.seed;
  return keywords;
}

State read_state(const py::dict& saved) {
  State state;
  for (const auto& [name, field] : arrays) state.*field = read_vector<double>(saved[name]);
  state.streams = read_vector<std::uint64_t>(saved["streams"]);
  if (!saved["first_alpha"].is_none()) {
    state.first_alpha = read_number(saved["first_alpha"], "first_alpha");
  }
  state.first_arms = read_labels(saved["first_arms"], "first_arms");
  return state;
}

py::dict to_python(State state) {
  py::dict saved;
  for (const auto& [name, field] : arrays) saved[name] = to_array(std::move(state.*field));
  saved["streams"] = to_array(std::move(state.streams));
  saved["first_alpha"] = state.first_alpha;
  saved["first_arms"] = state.first_arms;
  return saved;
}

}  // namespace linucb::bindings
