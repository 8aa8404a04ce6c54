#include "entries.hpp"

#include <map>

#include "linucb/detail/facade.hpp"

namespace linucb::bindings {
namespace {

// Members or named arms: one for all the rows of a call, or one for each.
struct ModelNames {
  std::optional<Label> one;
  std::optional<LabelList> each;
  std::vector<Index> space;

  bool read_from(handle given) {
    if (read(given, one)) return true;
    one.reset();
    return read(given, each);
  }

  // Arms come and go, so this needs the policy's lock.
  Models in(const LabelledPolicy& policy) {
    if (one) return {policy.position(*one, "members")};
    return each ? Models{{}, policy.positions(*each, "members", space)} : Models{};
  }
};

// A Request for `decide` or `score`, with the arguments that it borrows.
struct Offer {
  Request request;
  Features features;
  Array shared;
  std::optional<LabelList> members;

  bool read_from(const Arguments& given) {
    if (!is_given(given.features) || !read(given.features, features)) return false;
    if (is_given(given.shared) && !read(given.shared, shared)) return false;
    if (is_given(given.per_arm) && !PyBool_Check(given.per_arm.ptr())) return false;
    if (!read(given.models, request.members.one)) {
      request.members.one.reset();
      if (!read(given.models, members) || !members->mixed.empty()) return false;
      request.members.each = members->integers;
    }
    request.features = features.arms;
    request.axes = features.axes;
    request.users = features.users;
    request.per_arm = given.per_arm.ptr() == Py_True;
    request.shared = shared.matrix();
    request.shared_axes = shared.axes;
    return true;
  }
};

// The labels at the places that `arms` holds: strings of one width, uint64, or else objects.
object labels_to_python(Output<Index>& arms, const LabelTable& table) {
  if (arms.axes.ndim == 0) return py::cast(table.labels[arms.values[0]]);
  std::string dtype = table.is_unsigned ? "u8" : "O";
  if (table.width) dtype = "U" + std::to_string(std::max<Index>(1, *table.width));
  const object labels = py::module_::import("numpy").attr("array")(table.labels, dtype);
  return labels.attr("take")(to_python(arms));
}

Arguments arguments_of(handle features, const py::kwargs& keywords) {
  Arguments given{};
  given.features = features;
  for (const auto [name, value] : keywords) {
    const auto argument = argument_named(name.cast<std::string_view>());
    if (argument == nullptr) fail_not_native();
    given.*argument = value;
  }
  return given;
}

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
      {"reward", &A::reward},       {"weight", &A::weight}};
  const auto found = all.find(name);
  return found != all.end() ? found->second : nullptr;
}

object decide(SharedPolicy& self, Wanted wanted, const Arguments& given) {
  Offer offer;
  Request& request = offer.request;
  std::optional<Mask> available;
  std::optional<LabelList> exclude;
  std::optional<Label> fill;
  std::optional<Index> draws;
  if (!offer.read_from(given) || !read(given.available, available) ||
      !read(given.exclude, exclude) || !read(given.fill, fill) || !read(given.draws, draws)) {
    return {};
  }
  if (wanted == Wanted::slate && !(given.k && read(given.k, request.k))) return {};
  if (wanted == Wanted::arm_and_chance || wanted == Wanted::chances)
    request.draws = draws.value_or(default_draws);
  request.wanted = wanted;
  if (available) {
    request.filter.available = available->flags;
    request.mask_axes = available->axes;
  }

  Answer answer;
  std::vector<Index> space;
  const std::optional<LabelTable> table = with_policy(self, request, [&](LabelledPolicy& policy) {
    if (exclude) request.filter.exclude = policy.positions(*exclude, "exclude", space);
    if (fill) request.fill = policy.arms().size();
    policy.policy().decide(request, answer);
    return policy.has_named_arms() ? policy.label(answer.arms.values, fill) : std::nullopt;
  });
  if (wanted == Wanted::chances) return to_python(answer.chances);
  object arms = table ? labels_to_python(answer.arms, *table) : to_python(answer.arms);
  return wanted == Wanted::arm_and_chance ? py::make_tuple(arms, to_python(answer.chances)) : arms;
}

// Python has checked `out`, if it is given.
object score(SharedPolicy& self, Quantity quantity, const Arguments& given) {
  Offer offer;
  std::optional<LabelList> among;
  if (!offer.read_from(given) || !read(given.among, among)) return {};
  if (among) offer.request.among = among->integers;  // for the cost, until the positions are known
  std::optional<Output<double>> scores(std::in_place);
  if (is_given(given.out)) {
    auto out = py::reinterpret_borrow<py::array_t<double>>(given.out);
    scores.emplace(Span(out.mutable_data(), out.size()));
  }
  std::vector<Index> space;
  with_policy(self, offer.request, [&](const LabelledPolicy& policy) {
    if (among) offer.request.among = policy.positions(*among, "among", space);
    policy.policy().score(quantity, offer.request, *scores);
  });
  return is_given(given.out) ? py::reinterpret_borrow<object>(given.out) : to_python(*scores);
}

object learn(SharedPolicy& self, const Arguments& given) {
  Array x, rewards, weights, shared;
  ModelNames models;
  if (!given.features || !read(given.features, x) || !given.reward ||
      !read(given.reward, rewards) || !models.read_from(given.models)) {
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
  with_policy(self, rows, [&](LabelledPolicy& policy) {
    rows.models = models.in(policy);
    policy.policy().learn(rows);
  });
  return py::none();
}

void bind_entries(py::module_& module, PolicyClass& cls) {
  py::enum_<Wanted>(module, "Wanted")
      .value("arm", Wanted::arm)
      .value("arm_and_chance", Wanted::arm_and_chance)
      .value("slate", Wanted::slate)
      .value("chances", Wanted::chances);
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
