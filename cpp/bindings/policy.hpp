// What every policy's class has: copies, saved state, merging and forgetting.
#pragma once

#include <pybind11/stl.h>

#include <memory>

#include "guarded.hpp"

namespace linucb::bindings {

Settings read_settings(const py::dict& keywords);
py::dict to_python(const Settings& settings);
State read_state(const py::dict& arrays);
py::dict to_python(State state);

void bind_linear(py::module_& module);
void bind_per_arm(py::module_& module);
void bind_drivers(py::module_& module);

// Defines a property whose getter takes the policy.
template <class Policy, class Getter>
void def_value(py::class_<Guarded<Policy>>& cls, const char* name, const char* doc, Getter get) {
  def(cls, name, doc, [get](Guarded<Policy>& self) { return self.run(0.0, get); });
}

template <class Policy>
void def_alpha(py::class_<Guarded<Policy>>& cls) {
  def(cls, "_set_alpha(alpha)", "", [](Guarded<Policy>& self, handle alpha) {
    const double value = read_number(alpha, "alpha");
    self.run(0.0, [&](Policy& policy) { policy.set_alpha(value); });
  });
}

template <class Policy>
void def_cache(py::class_<Guarded<Policy>>& cls) {
  def(cls, "clear_cache()", "Free the search state. No answer changes.",
      [](Guarded<Policy>& self) { self.run(0.0, [](Policy& policy) { policy.clear_cache(); }); });
}

template <class Policy>
py::class_<Guarded<Policy>> bind_policy(py::module_& module, const char* name) {
  using Self = Guarded<Policy>;
  py::class_<Self> cls(module, name);
  cls.def(py::init([](Self& other) {
    auto self = std::make_unique<Self>(other.copy());
    self->columns = other.columns;
    self->shared_columns = other.shared_columns;
    return self;
  }));

  def(cls, "dim", "The number of features, d.", [](Self& self) { return self.dim; });

  def(cls, "merge(other)",
      "Add the observations of another policy of the same class, size and ridge.\n\n"
      "The prior is counted once, and `other` is left as it is. O(d³) for each model.",
      [name](Self& self, handle other) {
        if (!is_a<Self>(other)) {
          throw py::type_error(std::string("other must be a ") + name + ", got " +
                               type_name(other));
        }
        Self& source = unwrap<Self>(other);
        self.columns.check(source.columns.names, "other");
        self.shared_columns.check(source.shared_columns.names, "other");
        const Policy theirs = source.copy();  // so that no thread holds two locks
        self.run_cubic([&](Policy& policy) { policy.merge(&source == &self ? policy : theirs); });
        self.columns.adopt(source.columns.names);
        self.shared_columns.adopt(source.shared_columns.names);
      });

  def(cls, "forget(keep)",
      "Scale all past observations by `keep` in [0, 1], and leave the prior as it is.\n\n"
      "O(d³) for each model. It ends the guarantee that holds over all rounds.",
      [](Self& self, handle keep) {
        const double share = read_number(keep, "keep");
        self.run_cubic([&](Policy& policy) { policy.forget(share); });
      });

  def(cls, "reset()", "Return to the state at construction, random stream included.",
      [](Self& self) {
        self.run(1.0, [](Policy& policy) { policy.reset(); });
        self.columns = self.shared_columns = {};
      });

  def(cls, "_reseed(seed)", "", [](Self& self, handle seed) {
    const std::uint64_t value = read_seed(seed);
    self.run(0.0, [&](Policy& policy) { policy.reseed(value); });
  });

  def(cls, "_settings()", "", [](Self& self) {
    return to_python(self.run(0.0, [](Policy& policy) -> Settings { return policy.settings(); }));
  });

  def(cls, "_state()", "", [](Self& self) {
    py::dict state = to_python(self.run(1.0, [](Policy& policy) { return policy.state(); }));
    state["columns"] = self.columns.names;
    state["shared_columns"] = self.shared_columns.names;
    return state;
  });

  def(cls, "_restore(state)", "", [](Self& self, handle arrays) {
    const State state = read_state(arrays.cast<py::dict>());
    auto columns = arrays["columns"].cast<Names>();
    auto shared_columns = arrays["shared_columns"].cast<Names>();
    self.run(1.0, [&](Policy& policy) { policy.restore(state); });
    self.columns.names = std::move(columns);
    self.shared_columns.names = std::move(shared_columns);
  });
  return cls;
}

}  // namespace linucb::bindings
