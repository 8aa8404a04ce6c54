// What every policy has: settings, saved state, copies and readings.
#include <memory>
#include <type_traits>

#include "guarded.hpp"

namespace linucb::bindings {
namespace {

using Positions = std::vector<Index>;

// A vector of numbers travels as an array. pybind11 converts every other setting and saved field.
template <class T>
constexpr bool is_array = false;
template <class T>
constexpr bool is_array<std::vector<T>> = std::is_arithmetic_v<T>;

template <class T>
object to_python(T value) {
  if constexpr (is_array<T>) return to_array(std::move(value));
  return py::cast(value);
}

// Read-only, and without a copy, since every reading of a setting fetches them all.
object to_python(const std::optional<SharedArray>& given) {
  const SharedArray& array = given.value();
  const py::capsule owner(new SharedArray(array),
                          [](void* own) { delete static_cast<SharedArray*>(own); });
  const py::array view = view_of(array.matrix(), owner);
  view.attr("setflags")(false);
  return array.is_matrix() ? object(view) : view[py::int_(0)];
}

void from_python(handle given, std::optional<SharedArray>& value) {
  const auto array = read<Array<1, 2>>(given);
  value = array.ndim == 1 ? SharedArray(array.vector()) : SharedArray(array.matrix);
}

template <class T>
void from_python(handle given, T& value) {
  if constexpr (is_array<T>) {
    const auto array = given.cast<py::array_t<typename T::value_type, py::array::c_style>>();
    value.assign(array.data(), array.data() + array.size());
  } else {
    value = given.cast<T>();
  }
}

AllSettings read_settings(const py::dict& given) {
  AllSettings settings;
  for_each_setting([&](const char* name, auto member) {
    if (given.contains(name)) from_python(given[name], settings.*member);
  });
  return settings;
}

std::unique_ptr<Guarded> construct(Method method, const py::dict& given,
                                   const std::optional<SavedSizes>& saved, Index dim,
                                   std::optional<Index> n, std::optional<Index> shared_dim,
                                   std::optional<std::variant<Index, std::vector<Label>>> arms) {
  const auto make = [&, settings = read_settings(given)] {
    Shape shape{dim, n, {}, shared_dim};
    if (arms) shape.arms = std::visit([](const auto& names) { return Labels(names); }, *arms);
    return std::make_unique<Guarded>(
        Policy(method, std::move(shape), settings, saved ? &*saved : nullptr));
  };
  const bool is_small =
      !n && !arms && dim <= interrupts::detached_dim && !given.contains("prior_precision");
  return is_small ? make() : result_without_gil(make);
}

// A method that returns reading(policy). `rows` is as in Work, and `cubic` stands for
// O(d³).
constexpr Index cubic = -1;
template <class Reading>
auto reader(Reading reading, Index rows = 0) {
  return [=](Guarded& self) {
    return to_python(self.run(rows == cubic ? self.cubic() : rows, reading));
  };
}

// A method that calls one of Policy's.
template <class... Arguments>
auto locked(void (Policy::*change)(Arguments...), Index rows = 0) {
  return [=](Guarded& self, Arguments... given) {
    self.run(rows, [&](Policy& policy) { (policy.*change)(given...); });
  };
}

}  // namespace

PolicyClass bind_policy(py::module_& module) {
  py::enum_<Method>(module, "Method").value("ucb", Method::ucb).value("thompson", Method::thompson);
  py::enum_<Ties>(module, "Ties").value("first", Ties::first).value("random", Ties::random);
  py::enum_<Rule>(module, "Rule")
      .value("mixture", Rule::mixture)
      .value("log_det", Rule::log_det)
      .value("worst_case", Rule::worst_case);

  PolicyClass cls(module, "Policy");
  cls.attr("fast_calls") = py::dict();
  cls.def(py::init(&construct))
      .def("address", Linked<Guarded>::capsule)
      .def_readonly("dim", &Guarded::dim)
      .def_readonly("ridge", &Guarded::ridge)
      .def_readonly("shared_dim", &Guarded::shared_dim)
      .def("arms", reader([](const Policy& p) { return p.arms().labels().list(); }))
      .def("rounds", reader([](const Policy& p) { return p.models().rounds(); }))
      .def("radii", reader([](const Policy& p) { return p.models().radii(); }))
      .def("thetas", reader([](const Policy& p) { return p.models().thetas(); }, 1))
      .def("shared_theta", reader([](const Policy& p) { return p.models().shared_theta(); }))
      .def("log_det_ratio", reader([](const Policy& p) { return p.models().log_det_ratio(0); }))
      .def("cholesky", reader([](const Policy& p) { return p.models()[0].cholesky(); }, cubic))
      .def("gram", reader([](const Policy& p) { return p.models()[0].gram(); }, cubic))
      .def("reseed", locked(&Policy::reseed))
      .def("reset", locked(&Policy::reset, 1))
      .def("clear_cache", locked(&Policy::clear_cache));

  cls.def("settings", [](Guarded& self) {
    const AllSettings own =
        self.run_with_vacancies(0, [](const Policy& p) { return p.settings(); });
    py::dict given;  // those that differ from an empty AllSettings
    for_each_setting([&](const char* name, auto member) {
      if (own.*member != AllSettings().*member) given[name] = to_python(own.*member);
    });
    return given;
  });
  cls.def("assign", [](Guarded& self, const py::dict& given) {
    self.run(0, [changes = read_settings(given)](Policy& policy) { policy.assign(changes); });
  });
  cls.def("state", [](Guarded& self) {
    State state = self.run(1, [](const Policy& policy) { return policy.state(); });
    py::dict saved;
    for_each_saved_field(
        [&](const char* name, auto member) { saved[name] = to_python(std::move(state.*member)); });
    return py::make_tuple(saved, state.arms);
  });
  cls.def("load", [](Guarded& self, Index number, Index first, handle given) {
    const auto piece = read<Contiguous<double, 1>>(given).array;
    const Span<const double> values(piece.data(), piece.size());
    self.run(0, [&](Policy& p) { p.models().load(saved_arrays.at(number), first, values); });
  });
  cls.def("finish_loading", [](Guarded& self, const py::dict& saved) {
    State state;
    for_each_saved_field([&](const char* name, auto member) {
      if (saved.contains(name)) from_python(saved[name], state.*member);
    });
    self.run(1, [&](Policy& policy) { policy.finish_loading(state); });
  });
  cls.def("copy", [](Guarded& self) { return std::make_unique<Guarded>(self.copy()); });
  cls.def("widened", [](Guarded& self, Index dim) {
    return std::make_unique<Guarded>(
        self.run(1, [&](const Policy& own) { return own.widened(dim); }));
  });
  cls.def("merge", [](Guarded& self, Guarded& other, bool add_arms) {
    Policy theirs = other.copy();  // so that no thread holds two locks
    const Index rows = self.cubic() * theirs.models().size();
    self.run_with_vacancies(rows, [&](Policy& policy) {
      policy.merge(&other == &self ? policy : theirs, add_arms);
      discard(std::move(theirs));
    });
  });
  cls.def("forget", [](Guarded& self, double keep) {
    self.run(self.cubic(), [&](Policy& policy) { policy.models().forget(keep); });
  });
  cls.def("copy_arms", [](Guarded& self, const Positions& sources, const Positions& targets) {
    self.run(1, [&](Policy& policy) { policy.models().copy_models(sources, targets); });
  });
  return cls;
}

}  // namespace linucb::bindings
