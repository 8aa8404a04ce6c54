// A policy's methods other than the three entries.
#include <memory>

#include "bindings.hpp"
#include "fields.hpp"

namespace linucb::bindings {
namespace {

using namespace py::literals;
using Positions = std::vector<Index>;

constexpr std::array model_arrays{"factors", "thetas", "totals", "couplings"};  // `saved_arrays`

std::unique_ptr<SharedPolicy> share(LabelledPolicy policy) {
  return std::make_unique<SharedPolicy>(std::move(policy));
}

std::unique_ptr<SharedPolicy> construct(Method method, const py::dict& keywords, Index dim,
                                        std::optional<Index> n, std::optional<Index> shared_dim,
                                        std::optional<std::variant<Index, std::vector<Label>>> arms,
                                        const std::optional<SavedSizes>& saved) {
  py::dict rest = keywords.attr("copy")();
  const auto settings = from_dict<Settings>(rest);
  const auto prior = from_dict<PriorSettings>(rest);
  for (const auto [name, value] : rest)
    throw py::type_error("there is no setting " + std::string(py::repr(name)));
  std::optional<ReleasedGil> released;
  if (n || arms || prior.precision || dim > 256) released.emplace();
  std::optional<Labels> labels;
  if (arms) labels = std::visit([](const auto& names) { return Labels(names); }, *arms);
  return share({method,
                {dim, n, {}, shared_dim},
                std::move(labels),
                settings,
                prior,
                saved ? &*saved : nullptr});
}

// Makes a method of a function whose first parameter is a Policy or a LabelledPolicy, which is
// const if the function only reads. The function runs under the lock. Vectors of numbers become
// arrays.
template <class Self, class Result, class... Parameters>
auto locked(Effort effort, Result (*function)(Self&, Parameters...)) {
  using Labelled = std::conditional_t<std::is_const_v<Self>, const LabelledPolicy, LabelledPolicy>;
  return [=](SharedPolicy& self, Parameters... given) {
    const auto call = [&](Labelled& policy) {
      if constexpr (std::is_same_v<Self, Labelled>)
        return function(policy, given...);
      else
        return function(policy.policy(), given...);
    };
    if constexpr (is_numbers<Result>)
      return to_array(with_policy(self, effort, call));
    else
      return with_policy(self, effort, call);
  };
}

// The same for a method whose result is a matrix with a column for each feature.
template <class Method>
auto in_rows(Method method) {
  return [=](SharedPolicy& self) { return method(self).reshape({Index{-1}, self.shape.dim}); };
}

// The model of a named arm, or without one the only model. Neither is ever interleaved.
const Estimator& model_of(const LabelledPolicy& labelled, const std::optional<Label>& arm) {
  const Policy& policy = labelled.policy();
  if (policy.shape().members || labelled.has_named_arms() != arm.has_value())
    fail("there is no such model");
  return policy.models()[arm ? policy.slot_at(labelled.arms().position(*arm)) : 0];
}

std::vector<double> copy_of(Span<const double> values) { return {values.begin(), values.end()}; }

void bind_readings(PolicyClass& cls) {
  using Arm = const std::optional<Label>&;
  cls.def_property_readonly("dim", [](const SharedPolicy& self) { return self.shape.dim; });
  cls.def_property_readonly(
      "shared_dim", [](const SharedPolicy& self) { return self.shape.shared_dim.value_or(0); });
  cls.def("ridge", locked(Effort::constant, +[](const Policy& p) { return p.prior().ridge(); }));
  cls.def("size", locked(Effort::constant, +[](const Policy& p) { return p.size(); }));
  cls.def("rounds", locked(Effort::constant, +[](const Policy& p) { return p.rounds(); }));
  cls.def("radii", locked(Effort::constant, +[](const Policy& p) { return p.radii(); }));
  cls.def("thetas",
          in_rows(locked(Effort::quadratic, +[](const Policy& p) { return p.thetas(); })));
  cls.def("shared_theta", locked(
                              Effort::constant, +[](const Policy& p) {
                                return copy_of(p.models().coupling().value().shared.theta());
                              }));
  cls.def("log_det_ratio",
          locked(Effort::constant, +[](const Policy& p) { return p.models().log_det_ratio(0); }));
  cls.def("cholesky",
          in_rows(locked(
              Effort::cubic, +[](const LabelledPolicy& p) { return model_of(p, {}).cholesky(); })));
  cls.def("theta",
          locked(
              Effort::constant,
              +[](const LabelledPolicy& p, Arm arm) { return copy_of(model_of(p, arm).theta()); }),
          "arm"_a = py::none());
  const auto gram = locked(
      Effort::cubic, +[](const LabelledPolicy& p, Arm arm) { return model_of(p, arm).gram(); });
  cls.def(
      "gram",
      [=](SharedPolicy& self, Arm arm) {
        return gram(self, arm).reshape({Index{-1}, self.shape.dim});
      },
      "arm"_a = py::none());
  cls.def("arms",
          locked(Effort::constant, +[](const LabelledPolicy& p) { return p.arms().list(); }));
  cls.def(
      "arm_at",
      locked(
          Effort::constant, +[](const LabelledPolicy& p, Index position) {
            return p.arms()[require_between<Index>("a position", position, 0, p.arms().size() - 1)];
          }));
  cls.def("positions", [](SharedPolicy& self, handle given) {
    const auto arms = native<LabelList>(given);
    Positions found;
    with_policy(self, Effort::unbounded,
                [&](const LabelledPolicy& p) { p.positions(arms, "arms", found); });
    return to_array(std::move(found));
  });
}

// A new (d,) array, which fill(policy, out) fills.
template <class Fill>
object new_vector(SharedPolicy& self, Effort effort, const Fill& fill) {
  std::vector<double> out(self.shape.dim);
  with_policy(self, effort, [&](LabelledPolicy& p) { fill(p.policy(), out); });
  return to_array(std::move(out));
}

void bind_ellipsoid(PolicyClass& cls) {
  cls.def("contains", [](SharedPolicy& self, handle given) {
    const auto theta = native<Array>(given);
    return with_policy(self, Effort::quadratic, [&](const LabelledPolicy& p) {
      return p.policy().contains(theta.vector());
    });
  });
  cls.def("optimistic_theta", [](SharedPolicy& self, handle given) {
    const auto x = native<Array>(given);
    return new_vector(self, Effort::quadratic,
                      [&](Policy& p, auto& out) { p.optimistic_theta(x.vector(), out); });
  });
  cls.def("best_direction", [](SharedPolicy& self, double norm) {
    return new_vector(self, Effort::cubic,
                      [&](Policy& p, auto& out) { p.best_direction(out, norm); });
  });
  cls.def("sample", [](SharedPolicy& self) {
    return new_vector(self, Effort::quadratic, [](Policy& p, auto& out) { p.sample(out); });
  });
}

void bind_changes(PolicyClass& cls) {
  cls.def("add_arm",
          locked(Effort::constant, +[](LabelledPolicy& p, const Label& arm) { p.add_arm(arm); }));
  cls.def("remove_arm", locked(
                            Effort::constant, +[](LabelledPolicy& p, const Label& arm) {
                              p.remove_arm(p.arms().position(arm));
                            }));
  cls.def("copy_arms", locked(
                           Effort::quadratic,
                           +[](Policy& p, const Positions& sources, const Positions& targets) {
                             p.copy_models(sources, targets);
                           }));
  cls.def("grow", locked(Effort::unbounded, +[](Policy& p, Index count) { p.grow(count); }));
  cls.def("forget", locked(Effort::cubic, +[](Policy& p, double keep) { p.forget(keep); }));
  cls.def("reseed",
          locked(Effort::constant, +[](Policy& p, std::uint64_t seed) { p.reseed(seed); }));
  cls.def("reset", locked(Effort::quadratic, +[](LabelledPolicy& p) { p.reset(); }));
  cls.def("clear_cache", locked(Effort::constant, +[](Policy& p) { p.clear_cache(); }));
  cls.def("merge", [](SharedPolicy& self, SharedPolicy& other, bool add_arms) {
    // A copy, so that no thread holds two locks.
    const auto theirs =
        with_policy(other, Effort::quadratic, [](const LabelledPolicy& p) { return p; });
    with_policy(self, Effort::unbounded,
                [&](LabelledPolicy& p) { p.merge(&other == &self ? p : theirs, add_arms); });
  });
}

void bind_settings(PolicyClass& cls) {
  cls.def("settings", [](SharedPolicy& self) {
    const auto [settings, prior] = with_policy(self, Effort::constant, [](const LabelledPolicy& p) {
      return std::pair(p.policy().settings(), p.policy().prior().given());
    });
    return to_dict(settings) | to_dict(prior);
  });
  cls.def("assign", [](SharedPolicy& self, const py::dict& keywords) {
    py::dict rest = keywords.attr("copy")();
    const auto given = from_dict<Settings>(rest);
    with_policy(self, Effort::constant, [&](LabelledPolicy& p) { p.policy().assign(given); });
  });
}

void bind_copies(PolicyClass& cls) {
  cls.def("copy", locked(Effort::quadratic, +[](const LabelledPolicy& p) { return share(p); }));
  cls.def("widened", locked(
                         Effort::quadratic, +[](const LabelledPolicy& p, Index dim) {
                           return share(p.widened(dim));
                         }));
  cls.def("member", locked(
                        Effort::constant, +[](const Policy& p, Index i) {
                          return share(LabelledPolicy(Policy(p, i, 1)));
                        }));
  cls.def("state", [](SharedPolicy& self) {
    auto [shape, state] = with_policy(self, Effort::quadratic, [](const LabelledPolicy& p) {
      return std::pair(p.policy().shape(), p.state());
    });
    py::dict sizes("dim"_a = shape.dim);
    if (shape.members) sizes["n"] = *shape.members;
    if (shape.shared_dim) sizes["shared_dim"] = *shape.shared_dim;
    if (shape.arms) sizes["arms"] = state.arms;
    return py::make_tuple(sizes, to_dict(std::move(state)));
  });
  cls.def("load_piece", [](SharedPolicy& self, const std::string& name, Index first,
                           const py::array_t<double, py::array::c_style>& piece) {
    const SavedArray array = saved_arrays.at(
        std::find(model_arrays.begin(), model_arrays.end(), name) - model_arrays.begin());
    const Span<const double> values(piece.data(), piece.size());
    with_policy(self, Effort::constant,
                [&](LabelledPolicy& p) { p.policy().load_piece(array, first, values); });
  });
  cls.def("finish_loading", [](SharedPolicy& self, const py::dict& fields) {
    py::dict rest = fields.attr("copy")();
    const auto state = from_dict<State>(rest);
    require_all_read(rest);
    with_policy(self, Effort::quadratic, [&](LabelledPolicy& p) { p.finish_loading(state); });
  });
}

}  // namespace

PolicyClass bind_policy(py::module_& module) {
  py::enum_<Method>(module, "Method").value("ucb", Method::ucb).value("thompson", Method::thompson);
  module.attr("model_arrays") = py::tuple(py::cast(model_arrays));
  PolicyClass cls(module, "Policy");
  cls.def(py::init(&construct), "method"_a, "settings"_a, "dim"_a, "n"_a = py::none(),
          "shared_dim"_a = py::none(), "arms"_a = py::none(), "saved_sizes"_a = py::none());
  bind_settings(cls);
  bind_readings(cls);
  bind_ellipsoid(cls);
  bind_changes(cls);
  bind_copies(cls);
  return cls;
}

}  // namespace linucb::bindings
