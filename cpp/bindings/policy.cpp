// A policy's methods other than the three entries.
#include <functional>
#include <memory>
#include <tuple>

#include "bindings.hpp"
#include "fields.hpp"

namespace linucb::bindings {
namespace {

using namespace py::literals;
using Arm = const std::optional<Label>&;
using CountOrLabels = std::optional<std::variant<Index, std::vector<Label>>>;
using Lengths = std::pair<decltype(SavedSizes::arrays), std::vector<Index>>;  // a SavedSizes

// Python's names for `saved_arrays`, in the same order.
constexpr std::array model_arrays{"factors", "thetas", "totals", "couplings", "histories"};

std::unique_ptr<SharedPolicy> share(LabelledPolicy policy) {
  return std::make_unique<SharedPolicy>(std::move(policy));
}

std::unique_ptr<SharedPolicy> construct(Method method, const py::dict& keywords, Index dim,
                                        const CountOrLabels& n, std::optional<Index> shared_dim,
                                        const CountOrLabels& arms,
                                        const std::optional<Lengths>& lengths) {
  Settings settings;
  PriorSettings prior;
  from_dict(keywords, settings, prior);
  std::optional<ReleasedGil> released;  // unless the policy is one small model
  if (n || arms || prior.precision || dim > 256) released.emplace();
  Shape shape{dim, {}, {}, shared_dim, n && !std::holds_alternative<Index>(*n)};
  std::optional<Labels> labels;
  if (arms || shape.is_open) {
    labels = std::visit([](const auto& names) { return Labels(names); }, arms ? *arms : *n);
  } else if (n) {
    shape.members = std::get<Index>(*n);
  }
  std::optional<SavedSizes> saved;
  if (lengths) saved = {lengths->first, lengths->second};
  return share({method, shape, std::move(labels), settings, prior, saved ? &*saved : nullptr});
}

// Makes a Python method of function(policy, arguments...), which runs under the lock. `Self` is
// Policy or LabelledPolicy, and const if the function only reads. A result that is a vector of
// numbers becomes an array. `locked` deduces the template's arguments.
template <class Self, class Result, class... Parameters, class Function>
auto method(Function function, Effort effort) {
  using Labelled = std::conditional_t<std::is_const_v<Self>, const LabelledPolicy, LabelledPolicy>;
  return [=](SharedPolicy& self, Parameters... given) {
    const auto call = [&](Labelled& labelled) {
      Self& policy = std::get<Self&>(std::tie(labelled, labelled.policy()));
      return std::invoke(function, policy, given...);
    };
    if constexpr (is_numbers<Result>) {
      return to_array(with_policy(self, effort, call));
    } else {
      return with_policy(self, effort, call);
    }
  };
}

template <class Self, class Result, class... Parameters>
auto locked(Result (Self::*change)(Parameters...), Effort effort = Effort::brief) {
  return method<Self, Result, Parameters...>(change, effort);
}
template <class Self, class Result, class... Parameters>
auto locked(Result (Self::*reading)(Parameters...) const, Effort effort = Effort::brief) {
  return method<const Self, Result, Parameters...>(reading, effort);
}
template <class Self, class Result, class... Parameters>
auto locked(Result (*function)(Self&, Parameters...), Effort effort = Effort::brief) {
  return method<Self, Result, Parameters...>(function, effort);
}

// As `locked`, for a change that the read-only copy of a vector's member refuses.
template <class Self, class... Parameters>
auto changing(void (Self::*change)(Parameters...), Effort effort) {
  return [=](SharedPolicy& self, Parameters... given) {
    self.require_changeable();
    locked(change, effort)(self, given...);
  };
}

// Gives a method's flat result a column for each feature.
template <class... Parameters, class Flat>
auto as_matrix(Flat flat) {
  return [=](SharedPolicy& self, Parameters... given) {
    return flat(self, given...).reshape({Index{-1}, self.shape.dim});
  };
}

std::vector<double> theta(const LabelledPolicy& p, Arm arm) {
  const Span<const double> values = p.estimator(arm).theta();
  return {values.begin(), values.end()};
}

std::vector<double> gram(const LabelledPolicy& p, Arm arm) { return p.estimator(arm).gram(); }

Label arm_at(const LabelledPolicy& p, Index position) {
  require_positions({&position, 1}, p.policy().shape());
  return p.labels()[position];
}

std::vector<Index> positions(const LabelledPolicy& p, LabelList& arms) {
  ArmNames(p.labels()).positions(arms, "arms");
  return std::move(arms.positions);
}

std::vector<double> optimistic_theta(const Policy& policy, VectorView x) {
  std::vector<double> theta(policy.dim());
  policy.optimistic_theta(x, theta);
  return theta;
}

std::vector<double> best_direction(const Policy& policy, double norm) {
  std::vector<double> x(policy.dim());
  policy.best_direction(x, norm);
  return x;
}

std::vector<double> sample(Policy& policy) {
  std::vector<double> theta(policy.dim());
  policy.sample(theta);
  return theta;
}

void reset(SharedPolicy& self) {
  changing(&LabelledPolicy::reset, Effort::quadratic)(self);
  self.members_copied = 0;
}

std::unique_ptr<SharedPolicy> copy_of(SharedPolicy& self) {
  auto copy =
      with_policy(self, Effort::quadratic, [](const LabelledPolicy& p) { return share(p); });
  copy->members_copied = self.members_copied.load();
  return copy;
}

void merge(SharedPolicy& self, SharedPolicy& other, bool add_arms) {
  // The other policy is copied, so that no thread holds two locks.
  const auto theirs =
      with_policy(other, Effort::quadratic, [](const LabelledPolicy& p) { return p; });
  changing(&LabelledPolicy::merge, Effort::unbounded)(self, theirs, add_arms);
}

std::unique_ptr<SharedPolicy> member(SharedPolicy& self, const Label& name) {
  Policy copy = locked(&LabelledPolicy::member)(self, name, self.members_copied++);
  return std::make_unique<SharedPolicy>(LabelledPolicy(std::move(copy)), true);
}

py::object settings(SharedPolicy& self) {
  const auto [own, prior] = with_policy(self, Effort::brief, [](const LabelledPolicy& p) {
    return std::pair(p.policy().settings(), p.policy().prior().given());
  });
  return to_dict(own) | to_dict(prior);
}

py::tuple state(SharedPolicy& self) {
  auto [shape, fields] = with_policy(self, Effort::quadratic, [](const LabelledPolicy& p) {
    return std::pair(p.policy().shape(), p.state());
  });
  py::dict sizes("dim"_a = shape.dim);
  if (shape.members) sizes["n"] = shape.is_open ? py::cast(fields.arms) : py::cast(*shape.members);
  if (shape.shared_dim) sizes["shared_dim"] = *shape.shared_dim;
  if (shape.arms) sizes["arms"] = fields.arms;
  return py::make_tuple(sizes, to_dict(std::move(fields)));
}

void load_piece(SharedPolicy& self, const std::string& name, Index first,
                const py::array_t<double, py::array::c_style>& piece) {
  const auto number =
      std::find(model_arrays.begin(), model_arrays.end(), name) - model_arrays.begin();
  const Span values(piece.data(), piece.size());
  locked(&Policy::load_piece, Effort::brief)(self, saved_arrays.at(number), first, values);
}

void finish_loading(SharedPolicy& self, const py::dict& fields) {
  State saved;
  from_dict(fields, saved);
  locked(&LabelledPolicy::finish_loading, Effort::quadratic)(self, saved);
}

}  // namespace

PolicyClass bind_policy(py::module_& module) {
  py::enum_<Method>(module, "Method").value("ucb", Method::ucb).value("thompson", Method::thompson);
  module.attr("model_arrays") = py::tuple(py::cast(model_arrays));
  PolicyClass cls(module, "Policy");
  cls.def(py::init(&construct), "method"_a, "settings"_a, "dim"_a, "n"_a = py::none(),
          "shared_dim"_a = py::none(), "arms"_a = py::none(), "saved_sizes"_a = py::none());
  cls.def_property_readonly("dim", [](const SharedPolicy& self) { return self.shape.dim; });
  cls.def_property_readonly(
      "shared_dim", [](const SharedPolicy& self) { return self.shape.shared_dim.value_or(0); });
  cls.def_property_readonly("is_open", [](const SharedPolicy& self) { return self.shape.is_open; });
  cls.def("address", [](SharedPolicy& self) { return py::capsule(&self); });
  cls.def("settings", settings)
      .def("set_alpha", changing(&Policy::set_alpha, Effort::brief))
      .def("set_epsilon", changing(&Policy::set_epsilon, Effort::brief));

  cls.def("ridge", locked(&Policy::ridge))
      .def("theta_bound", locked(&Policy::theta_bound))
      .def("noise", locked(&Policy::noise))
      .def("is_self_tuned", locked(&Policy::is_self_tuned))
      .def("prior_means", as_matrix(locked(&Policy::prior_means, Effort::quadratic)))
      .def("prior_precisions", as_matrix(locked(&Policy::prior_precisions, Effort::quadratic)))
      .def("size", locked(&Policy::size))
      .def("rounds", locked(&Policy::rounds))
      .def("radii", locked(&Policy::radii))
      .def("thetas", as_matrix(locked(&Policy::thetas, Effort::quadratic)))
      .def("shared_theta", locked(&Policy::shared_theta))
      .def("theta", locked(theta), "arm"_a = py::none())
      .def("gram", as_matrix<Arm>(locked(gram, Effort::cubic)), "arm"_a = py::none())
      .def("cholesky", as_matrix(locked(&Policy::cholesky, Effort::cubic)))
      .def("log_det_ratio", locked(&Policy::log_det_ratio))
      .def("contains", locked(&Policy::contains, Effort::quadratic))
      .def("optimistic_theta", locked(optimistic_theta, Effort::quadratic))
      .def("best_direction", locked(best_direction, Effort::cubic))
      .def("sample", locked(sample, Effort::quadratic));

  const auto arms = +[](const LabelledPolicy& p) { return p.labels().list(); };
  const auto remove_arm =
      +[](LabelledPolicy& p, const Label& arm) { p.remove(p.labels().position(arm)); };
  const auto has_label =
      +[](const LabelledPolicy& p, const Label& id) { return p.labels().contains(id); };
  cls.def("arms", locked(arms))
      .def("has_label", locked(has_label))
      .def("remove_members", locked(&LabelledPolicy::remove_members, Effort::quadratic))
      .def("arm_at", locked(arm_at))
      .def("positions", locked(positions, Effort::unbounded))
      .def("add_arm", locked(&LabelledPolicy::add_arm))
      .def("remove_arm", locked(remove_arm))
      .def("copy_arms", locked(&Policy::copy_models, Effort::quadratic))
      .def("grow", locked(&Policy::grow, Effort::unbounded))
      .def("merge", merge)
      .def("forget", changing(&Policy::forget, Effort::cubic))
      .def("reseed", locked(&Policy::reseed))
      .def("reset", reset)
      .def("clear_cache", locked(&Policy::clear_cache));

  const auto widened = +[](const LabelledPolicy& p, Index dim) { return share(p.widened(dim)); };
  cls.def("copy", copy_of)
      .def("widened", locked(widened, Effort::quadratic))
      .def("member", member)
      .def("state", state)
      .def("load_piece", load_piece)
      .def("finish_loading", finish_loading);
  return cls;
}

}  // namespace linucb::bindings
