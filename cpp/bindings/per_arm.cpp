// The policies with a model for each labelled arm.
#include "labels.hpp"
#include "policy.hpp"

namespace linucb::bindings {
namespace {

template <class Policy>
constexpr bool is_hybrid = std::is_same_v<Policy, HybridLinUCB>;

// The arguments of a deciding call. Arms come and go, so K is checked last, under the lock.
class Decision {
 public:
  template <class Policy>
  Decision(const Guarded<Policy>& self, handle context, handle shared, handle per_arm,
           handle available = Py_None, handle exclude = Py_None)
      : own_(read_flag(per_arm, "per_arm")),
        context_(context, "context", own_ ? 2 : 1, own_ ? 3 : 2,
                 own_ ? "(K, d) or (n, K, d), with per_arm=True" : "(d,) or (n, d)") {
    self.columns.check(context_.names(), "context");
    const bool batch = context_.ndim() == (own_ ? 3 : 2);
    contexts = {context_.matrix(), batch ? context_.shape(0) : 1, batch, own_};
    if (own_) expect("context", context_.array(), batch);
    if (is_hybrid<Policy>) {
      const int ndim = batch ? 3 : 2;
      const Array& features = shared_.emplace(shared, "shared", ndim, ndim,
                                              batch ? "(n, K, shared_dim)" : "(K, shared_dim)");
      self.shared_columns.check(features.names(), "shared");
      expect("shared", features.array(), batch);
      contexts.shared = features.matrix();
    }
    if (!available.is_none()) {
      const py::array mask = read_mask(available, batch ? 2 : 1, batch ? "(K,) or (n, K)" : "(K,)");
      expect("available", mask, mask.ndim() == 2);
      available_ = {static_cast<const bool*>(mask.data()), mask.size()};
      mask_ = mask;
      mask_names_ = names_of(available, "available");
    }
    if (!exclude.is_none()) excluded_.emplace(exclude, "exclude", false);
  }

  Filter filter(const Labels& labels) {
    for (const auto& [name, k] : arm_counts_) {
      if (k == labels.size()) continue;
      throw std::invalid_argument(std::string(name) + " must cover all " +
                                  std::to_string(labels.size()) + " arms, got " +
                                  std::to_string(k));
    }
    require_order(mask_names_, labels);
    return {available_, excluded_ ? excluded_->positions(labels) : Span<const Index>()};
  }

  Shape shape(Index last) const {
    return contexts.batch ? Shape{contexts.count, last} : Shape{last};
  }

  Contexts contexts;

 private:
  // The array's axes begin (n, K) for a batch, and else (K).
  void expect(const char* name, const py::array& array, bool batch) {
    if (batch && array.shape(0) != contexts.count) {
      fail_shape(name, "(" + std::to_string(contexts.count) + ", K, ...), a row for each context",
                 array);
    }
    arm_counts_.emplace_back(name, array.shape(batch ? 1 : 0));
  }

  bool own_;
  Array context_;
  std::optional<Array> shared_;
  object mask_;
  Names mask_names_;
  Span<const bool> available_;
  std::optional<LabelColumn> excluded_;
  std::vector<std::pair<const char*, Index>> arm_counts_;
};

template <class Policy>
object select(Guarded<Policy>& self, Decision&& decision) {
  const Contexts& contexts = decision.contexts;
  if (!contexts.batch) {
    return to_python(self.run(4.0, [&](Policy& policy) {
      Index best = 0;
      policy.select(contexts, {&best, 1}, decision.filter(policy.arms()));
      return policy.arms()[best];
    }));
  }
  std::vector<Index> best(contexts.count);
  const std::vector<Label> labels = self.run(contexts.count, [&](Policy& policy) {
    policy.select(contexts, best, decision.filter(policy.arms()));
    return policy.arms().list();
  });
  return label_array(labels, std::move(best), {contexts.count});
}

template <class Policy>
object top_k(Guarded<Policy>& self, Decision&& decision, handle k) {
  const Contexts& contexts = decision.contexts;
  const Index count = read_integer(k, "k");
  std::vector<Index> best;
  const std::vector<Label> labels = self.run(contexts.count + 3, [&](Policy& policy) {
    best = policy.top_k(contexts, count, decision.filter(policy.arms()));
    return policy.arms().list();
  });
  const Shape shape = decision.shape(contexts.batch ? count : static_cast<Index>(best.size()));
  return label_array(labels, std::move(best), shape);
}

using Quantity = void (detail::PerArmFacade::*)(const Contexts&, Span<double>) const;

template <class Policy>
object evaluate(Guarded<Policy>& self, Decision&& decision, Quantity quantity) {
  std::vector<double> values;
  const Index k = self.run(decision.contexts.count + 3, [&](Policy& policy) {
    decision.filter(policy.arms());
    values.resize(decision.contexts.count * policy.arms().size());
    (policy.*quantity)(decision.contexts, values);
    return policy.arms().size();
  });
  return to_array(std::move(values), decision.shape(k));
}

template <class Policy>
void update(Guarded<Policy>& self, handle arm, handle context, handle shared, handle reward,
            handle weight) {
  const Array given(context, "context", 1, 2, "(d,) or (n, d)");
  const Names names = given.names();
  self.columns.check(names, "context");
  const bool batch = given.is_batch();
  const MatrixView rows = given.rows(self.dim);
  Names shared_names;
  std::optional<Array> features;
  MatrixView shared_rows;
  if constexpr (is_hybrid<Policy>) {
    features.emplace(shared, "shared", batch && rows.rows > 0 ? 2 : 1, batch ? 2 : 1,
                     batch ? "(n, shared_dim)" : "(shared_dim,)");
    shared_names = features->names();
    self.shared_columns.check(shared_names, "shared");
    shared_rows = features->rows(self.run(0.0, [](Policy& policy) { return policy.shared_dim(); }));
  }
  const Outcomes outcomes(reward, weight, batch, rows.rows);
  const auto learn = [&](Policy& policy, auto which, auto x, [[maybe_unused]] auto s, auto y,
                         auto c) {
    if constexpr (is_hybrid<Policy>) {
      policy.update(which, x, s, y, c);
    } else {
      policy.update(which, x, y, c);
    }
  };
  if (batch) {
    // One label may stand for every row.
    LabelColumn arms(is_label(arm) ? py::make_tuple(arm) * py::int_(rows.rows) : arm, "arm");
    self.run(rows.rows, [&](Policy& policy) {
      learn(policy, arms.positions(policy.arms()), rows, shared_rows, outcomes.rewards,
            outcomes.weights);
    });
  } else {
    const Label label = read_label(arm, "arm");
    self.run(0.0, [&](Policy& policy) {
      learn(policy, policy.arms().position(label), rows.row(0), shared_rows.row(0),
            outcomes.rewards[0], outcomes.weights[0]);
    });
  }
  self.columns.adopt(names);
  self.shared_columns.adopt(shared_names);
}

Labels read_arms(handle arms) {
  if (py::isinstance<py::anyset>(arms)) {
    throw py::type_error(
        "arms must be a count or a sequence of labels, got a set, which has no order");
  }
  if (is_label(arms) && !PyUnicode_Check(arms.ptr())) return read_integer(arms, "arms");
  return read_labels(arms, "arms");
}

template <class Policy>
py::class_<Guarded<Policy>> bind_per_arm_model(py::module_& module, const char* name) {
  using Self = Guarded<Policy>;
  auto cls = bind_policy<Policy>(module, name);
  def_alpha(cls);

  def(cls, "add_arm(label)", "Add an untrained arm, last in `arms`.", [](Self& self, handle label) {
    const Label arm = read_label(label, "label");
    self.run(0.0, [&](Policy& policy) { policy.add_arm(arm); });
  });
  def(cls, "remove_arm(label)", "Remove an arm and its model.", [](Self& self, handle label) {
    const Label arm = read_label(label, "label");
    self.run(0.0, [&](Policy& policy) { policy.remove_arm(policy.arms().position(arm)); });
  });

  def_value(cls, "arms", "The labels, as a list, in order of insertion.",
            [](Policy& p) { return p.arms().list(); });
  def(cls, "rounds", "The number of rows that each arm has learned, (K,).",
      [](Self& self) { return to_array(self.run(0.0, [](Policy& p) { return p.rounds(); })); });
  def(cls, "radius", "Each arm's √β, (K,).",
      [](Self& self) { return to_array(self.run(0.0, [](Policy& p) { return p.radius(); })); });
  def(cls, "theta", "Each arm's estimate, (K, d).", [](Self& self) {
    return to_rows(self.run(0.0, [](Policy& p) { return p.theta(); }), self.dim);
  });
  return cls;
}

constexpr const char* select_doc =
    "Return the best arm's label for a (d,) context, or an (n,) array of labels for (n, d).\n\n"
    "With `per_arm=True` each arm sees its own features: (K, d) or (n, K, d). `available` holds\n"
    "booleans, (K,) or (n, K), and `exclude` labels. A hybrid policy's `shared` is\n"
    "(K, shared_dim) or (n, K, shared_dim).";
constexpr const char* top_k_doc =
    "Return the labels of the `k` best arms, best first: (k,), or (n, k) for a batch.\n\n"
    "One decision may come up short; in a batch that is a ValueError. The rest is as in `select`.";
constexpr const char* update_doc =
    "Learn one row, a label with (d,) and a number, or a batch: n labels, (n, d) and (n,).\n\n"
    "`weight` ≥ 0, a number or (n,), is a precision. A hybrid policy's `shared` holds the played\n"
    "arm's features: (shared_dim,) or (n, shared_dim).";

template <Quantity quantity, class Policy>
void def_quantity(py::class_<Guarded<Policy>>& cls, const std::string& name,
                  const std::string& what) {
  using Self = Guarded<Policy>;
  const std::string doc = "Return each arm's " + what + ": (K,), or (n, K) for a batch.\n\n" +
                          "Columns follow `arms`. The arguments are those of `select`.";
  if constexpr (is_hybrid<Policy>) {
    def(cls, name + "(context, shared, *, per_arm=False)", doc.c_str(),
        [](Self& self, handle context, handle shared, handle per_arm) {
          return evaluate(self, {self, context, shared, per_arm}, quantity);
        });
  } else {
    def(cls, name + "(context, *, per_arm=False)", doc.c_str(),
        [](Self& self, handle context, handle per_arm) {
          return evaluate(self, {self, context, {}, per_arm}, quantity);
        });
  }
}

template <class Policy>
void def_quantities(py::class_<Guarded<Policy>>& cls) {
  def_quantity<&detail::PerArmFacade::ucb>(cls, "ucb", "upper bound");
  def_quantity<&detail::PerArmFacade::mean>(cls, "mean", "estimated reward");
  def_quantity<&detail::PerArmFacade::width>(cls, "width", "width, without the radius");
}

void bind_disjoint(py::module_& module) {
  using Self = Guarded<DisjointLinUCB>;
  auto cls = bind_per_arm_model<DisjointLinUCB>(module, "DisjointLinUCB");
  cls.def(py::init([](handle dim, handle arms, const py::dict& keywords) {
    return std::make_unique<Self>(
        DisjointLinUCB(read_integer(dim, "dim"), read_arms(arms), read_settings(keywords)));
  }));
  def_quantities(cls);
  def(cls, "select(context, *, available=None, exclude=None, per_arm=False)", select_doc,
      [](Self& self, handle context, handle available, handle exclude, handle per_arm) {
        return select(self, {self, context, {}, per_arm, available, exclude});
      });
  def(cls, "top_k(context, k, *, available=None, exclude=None, per_arm=False)", top_k_doc,
      [](Self& self, handle context, handle k, handle available, handle exclude, handle per_arm) {
        return top_k(self, {self, context, {}, per_arm, available, exclude}, k);
      });
  def(cls, "update(arm, context, reward, *, weight=None)", update_doc,
      [](Self& self, handle arm, handle context, handle reward, handle weight) {
        update(self, arm, context, {}, reward, weight);
      });
}

void bind_hybrid(py::module_& module) {
  using Self = Guarded<HybridLinUCB>;
  auto cls = bind_per_arm_model<HybridLinUCB>(module, "HybridLinUCB");
  cls.def(py::init([](handle dim, handle shared_dim, handle arms, const py::dict& keywords) {
    return std::make_unique<Self>(HybridLinUCB(read_integer(dim, "dim"),
                                               read_integer(shared_dim, "shared_dim"),
                                               read_arms(arms), read_settings(keywords)));
  }));
  def_quantities(cls);
  def(cls, "select(context, shared, *, available=None, exclude=None, per_arm=False)", select_doc,
      [](Self& self, handle context, handle shared, handle available, handle exclude,
         handle per_arm) {
        return select(self, {self, context, shared, per_arm, available, exclude});
      });
  def(cls, "top_k(context, shared, k, *, available=None, exclude=None, per_arm=False)", top_k_doc,
      [](Self& self, handle context, handle shared, handle k, handle available, handle exclude,
         handle per_arm) {
        return top_k(self, {self, context, shared, per_arm, available, exclude}, k);
      });
  def(cls, "update(arm, context, shared, reward, *, weight=None)", update_doc,
      [](Self& self, handle arm, handle context, handle shared, handle reward, handle weight) {
        update(self, arm, context, shared, reward, weight);
      });
  def_value(cls, "shared_dim", "The number of shared features.",
            [](HybridLinUCB& p) { return p.shared_dim(); });
  def(cls, "shared_theta", "The estimate of the shared part, (shared_dim,).", [](Self& self) {
    return to_array(self.run(0.0, [](HybridLinUCB& p) { return p.shared_theta(); }));
  });
}

}  // namespace

void bind_per_arm(py::module_& module) {
  bind_disjoint(module);
  bind_hybrid(module);
}

}  // namespace linucb::bindings
