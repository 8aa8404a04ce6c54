// A policy's three entries, `decide`, `score` and `learn`, from Python's values.
#include <map>

#include "bindings.hpp"
#include "linucb/detail/facade.hpp"

namespace linucb::bindings {
namespace {

// The request of `decide` or `score`, with the arrays that it borrows.
struct Offer : LabelledRequest {
  Features features;
  Array shared;

  bool read_from(const Arguments& given) {
    if (!is_given(given.features) || !read(given.features, features)) return false;
    if (is_given(given.shared) && !read(given.shared, shared)) return false;
    if (is_given(given.per_arm) && !PyBool_Check(given.per_arm.ptr())) return false;
    if (is_given(given.models) && !read(given.models, members)) return false;
    request.features = features.arms;
    request.axes = features.axes;
    request.users = features.users;
    request.per_arm = given.per_arm.ptr() == Py_True;
    request.shared = shared.matrix();
    request.shared_axes = shared.axes;
    return true;
  }
};

object required(object result) {
  if (!result) fail_not_native();
  return result;
}

}  // namespace

handle Arguments::* argument_named(std::string_view name) {
  using A = Arguments;
  static const std::map<std::string_view, handle A::*> all{
      {"arms", &A::features},       {"context", &A::features}, {"x", &A::features},
      {"members", &A::models},      {"arm", &A::models},       {"models", &A::models},
      {"available", &A::available}, {"exclude", &A::exclude},  {"among", &A::among},
      {"shared", &A::shared},       {"per_arm", &A::per_arm},  {"k", &A::k},
      {"fill", &A::fill},           {"draws", &A::draws},      {"out", &A::out},
      {"reward", &A::reward},       {"offset", &A::offset},    {"epsilon", &A::epsilon},
      {"weight", &A::weight}};
  const auto found = all.find(name);
  if (found == all.end()) throw py::type_error("no entry takes the argument " + std::string(name));
  return found->second;
}

Arguments arguments_of(handle features, const py::kwargs& keywords) {
  Arguments given{};
  given.features = features;
  for (const auto [name, value] : keywords) {
    given.*argument_named(name.cast<std::string_view>()) = value;
  }
  return given;
}

bool read_filter(const Arguments& given, LabelledRequest& labelled) {
  Request& request = labelled.request;
  Filter& filter = request.filter;
  if (is_given(given.available) && !read(given.available, filter.available, request.mask_axes)) {
    return false;
  }
  if (is_given(given.offset) && !read(given.offset, filter.offset, request.offset_axes) &&
      !read(given.offset, labelled.offset)) {
    return false;
  }
  return read(given.exclude, labelled.exclude) && read(given.among, labelled.among) &&
         read(given.fill, labelled.fill) && read(given.epsilon, filter.epsilon);
}

object decide(SharedPolicy& self, Wanted wanted, const Arguments& given) {
  Offer offer;
  Request& request = offer.request;
  std::optional<Index> draws;
  if (!offer.read_from(given) || !read_filter(given, offer) || !read(given.draws, draws)) return {};
  request.is_slate = is_given(given.k);
  if (request.is_slate && !read(given.k, request.k)) return {};
  if (wanted != Wanted::arm) request.draws = draws.value_or(default_draws);
  request.wanted = wanted;

  Answer answer;
  const std::optional<LabelTable> table =
      with_policy(self, offer, [&](LabelledPolicy& p) { return p.decide(offer, answer); });
  if (wanted == Wanted::arm) return to_python(answer.arms, table);
  if (wanted != Wanted::arm_and_chance) return to_python(answer.chances);
  return py::make_tuple(to_python(answer.arms, table), to_python(answer.chances));
}

object score(SharedPolicy& self, Quantity quantity, const Arguments& given) {
  Offer offer;
  if (!offer.read_from(given) || !read(given.among, offer.among)) return {};
  std::optional<Output<double>> scores(std::in_place);
  if (is_given(given.out)) {  // which Python has checked
    auto out = py::reinterpret_borrow<py::array_t<double>>(given.out);
    scores.emplace(Span(out.mutable_data(), out.size()));
  }
  with_policy(self, offer, [&](const LabelledPolicy& p) { p.score(quantity, offer, *scores); });
  return is_given(given.out) ? py::reinterpret_borrow<object>(given.out) : to_python(*scores);
}

object learn(SharedPolicy& self, const Arguments& given) {
  Array x, rewards, weights, shared;
  ModelNames models;
  if (!given.features || !read(given.features, x) || !given.reward ||
      !read(given.reward, rewards) || !read(given.models, models)) {
    return {};
  }
  if (self.shape.arms && models.each && x.axes.ndim == 1 && rewards.axes.ndim == 1) {
    x.arms.matrix.rows = rewards.axes.first;  // a slate, whose arms all saw one context
    x.axes = {2, rewards.axes.first};
  }
  // One row has a number as its reward, and one model. A batch has a vector of rewards.
  const Index ndim = x.axes.ndim;
  if (ndim > 2 || rewards.axes.ndim != ndim - 1) return {};
  if (ndim == 1 && (models.each || (self.shape.members && !models.one))) return {};

  Observations rows{{x.matrix(), rewards.vector()}};
  if (is_given(given.weight)) {
    if (!read(given.weight, weights) || weights.axes.ndim >= ndim) return {};
    rows.batch.weights = weights.vector(x.matrix().rows);
  }
  if (is_given(given.shared)) {
    if (!read(given.shared, shared) || shared.axes.ndim != ndim) return {};
    rows.shared = shared.matrix();
  }
  self.require_changeable();
  with_policy(self, rows, [&](LabelledPolicy& p) { p.learn(rows, models); });
  return py::none();
}

void bind_entries(py::module_& module, PolicyClass& cls) {
  py::enum_<Wanted>(module, "Wanted")
      .value("arm", Wanted::arm)
      .value("arm_and_chance", Wanted::arm_and_chance)
      .value("chances", Wanted::chances)
      .value("chances_among", Wanted::chances_among);
  py::enum_<Quantity>(module, "Quantity")
      .value("mean", Quantity::mean)
      .value("width", Quantity::width)
      .value("ucb", Quantity::ucb);
  cls.def("decide", [](SharedPolicy& self, Wanted wanted, handle features, const py::kwargs& rest) {
    return required(decide(self, wanted, arguments_of(features, rest)));
  });
  cls.def("score",
          [](SharedPolicy& self, Quantity quantity, handle features, const py::kwargs& rest) {
            return required(score(self, quantity, arguments_of(features, rest)));
          });
  cls.def("learn", [](SharedPolicy& self, handle features, handle reward, const py::kwargs& rest) {
    Arguments given = arguments_of(features, rest);
    given.reward = reward;
    required(learn(self, given));
  });
}

}  // namespace linucb::bindings
