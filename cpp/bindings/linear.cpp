// The policies whose arms are feature vectors.
#include "policy.hpp"

namespace linucb::bindings {
namespace {

// The arguments of `select` and `top_k`.
class Choice {
 public:
  template <class Policy>
  Choice(const Guarded<Policy>& self, handle given, handle available, handle exclude)
      : argument_(given, 2, 2, "(K, d)"), arms(argument_.arms()) {
    self.columns.check(argument_.names(), "arms");
    if (!available.is_none()) {
      const py::array mask = read_mask(available, 1, "(K,)");
      filter.available = {static_cast<const bool*>(mask.data()), mask.size()};
      mask_ = mask;
    }
    if (!exclude.is_none()) filter.exclude = excluded_ = read_integers(exclude, "exclude");
  }

 private:
  ArmsArgument argument_;
  object mask_;
  std::vector<Index> excluded_;

 public:
  Arms arms;
  Filter filter;
};

// Defines `ucb`, `mean` or `width`.
template <class Policy, class Evaluate>
void def_quantity(py::class_<Guarded<Policy>>& cls, const std::string& name, const char* doc,
                  Evaluate evaluate) {
  def(cls, name + "(arms, *, out=None)", doc,
      [evaluate](Guarded<Policy>& self, handle given, handle out) -> object {
        const ArmsArgument argument(given, 1, 2, "(K, d) or (d,)");
        self.columns.check(argument.names(), "arms");
        const Arms arms = argument.arms();
        const auto fill = [&](Span<double> values) {
          self.run(values.size, [&](const Policy& policy) { evaluate(policy, arms, values); });
        };
        if (argument.ndim() == 1) {
          if (!out.is_none()) throw py::value_error("out applies only to arms of shape (K, d)");
          double value = 0;
          fill({&value, 1});
          return py::float_(value);
        }
        py::array_t<double> values = output(out, arms.matrix.rows, argument.array());
        fill(span(values));
        return std::move(values);
      });
}

// A new (d,) array, filled by body(policy, out).
template <class Policy, class Body>
py::array_t<double> new_vector(Guarded<Policy>& self, Index work, const Body& body) {
  py::array_t<double> vector(self.dim);
  const Span<double> out = span(vector);
  self.run(work, [&](Policy& policy) { body(policy, out); });
  return vector;
}

template <class Policy>
py::class_<Guarded<Policy>> bind_linear_model(py::module_& module, const char* name) {
  using Self = Guarded<Policy>;
  auto cls = bind_policy<Policy>(module, name);
  cls.def(py::init([](handle dim, const py::dict& keywords) {
    return std::make_unique<Self>(Policy(read_integer(dim, "dim"), read_settings(keywords)));
  }));

  def(cls, "select(arms, *, available=None, exclude=None)",
      "Return the number of the best row of `arms`, a (K, d) array or an ArmSet.\n\n"
      "`available` holds K booleans, and `exclude` row numbers. No arm left is a ValueError.",
      [](Self& self, handle arms, handle available, handle exclude) {
        const Choice choice(self, arms, available, exclude);
        return self.run(choice.arms.matrix.rows,
                        [&](Policy& policy) { return policy.select(choice.arms, choice.filter); });
      });

  def(cls, "top_k(arms, k, *, available=None, exclude=None)",
      "Return the numbers of the `k` best rows, best first, as int64; fewer if fewer are left.\n\n"
      "The other arguments are those of `select`.",
      [](Self& self, handle arms, handle k, handle available, handle exclude) {
        const Choice choice(self, arms, available, exclude);
        const Index count = read_integer(k, "k");
        return to_array(self.run(choice.arms.matrix.rows, [&](Policy& policy) {
          return policy.top_k(choice.arms, count, choice.filter);
        }));
      });

  def(cls, "update(x, reward, *, weight=None)",
      "Learn one row, (d,) with a number, or a batch, (n, d) with (n,).\n\n"
      "`weight` ≥ 0, a number or (n,), is a precision: a weight of 2 counts a row twice.",
      [](Self& self, handle x, handle reward, handle weight) {
        const Array given(x, "x", 1, 2, "(d,) or (n, d)");
        const Names names = given.names();
        self.columns.check(names, "x");
        const MatrixView rows = given.rows(self.dim);
        const Outcomes outcomes(reward, weight, given.is_batch(), rows.rows);
        self.run(8 * rows.rows,
                 [&](Policy& policy) { policy.update(rows, outcomes.rewards, outcomes.weights); });
        self.columns.adopt(names);
      });

  def_quantity(cls, "mean", "Return ⟨x, θ̂⟩: (K,) for (K, d) arms, or a float for one (d,) row.",
               [](const Policy& policy, const Arms& arms, auto out) { policy.mean(arms, out); });
  def_quantity(cls, "width",
               "Return ‖x‖ in the V⁻¹ norm: (K,) for (K, d) arms, or a float for one (d,) row.",
               [](const Policy& policy, const Arms& arms, auto out) { policy.width(arms, out); });

  def_value(cls, "rounds", "The number of rows learned.", [](Policy& p) { return p.rounds(); });
  def_value(cls, "log_det_ratio", "log det V − d log λ.",
            [](Policy& p) { return p.log_det_ratio(); });
  def(cls, "theta", "The estimate θ̂, (d,).",
      [](Self& self) { return to_array(self.run(0.0, [](Policy& p) { return p.theta(); })); });
  def(cls, "cholesky", "The lower factor L of V = LLᵀ, (d, d). It takes O(d³).", [](Self& self) {
    return to_rows(self.run_cubic([](Policy& p) { return p.cholesky(); }), self.dim);
  });
  def(cls, "gram", "V = λI + Σxxᵀ, (d, d). It takes O(d³).", [](Self& self) {
    return to_rows(self.run_cubic([](Policy& p) { return p.gram(); }), self.dim);
  });
  return cls;
}

void bind_lin_ucb(py::module_& module) {
  using Self = Guarded<LinUCB>;
  auto cls = bind_linear_model<LinUCB>(module, "LinUCB");
  def_alpha(cls);
  def_cache(cls);
  def_value(cls, "radius", "√β, which multiplies the width.", [](LinUCB& p) { return p.radius(); });
  def_quantity(cls, "ucb",
               "Return mean + radius·width: (K,) for (K, d) arms, or a float for one (d,) row.",
               [](const LinUCB& policy, const Arms& arms, auto out) { policy.ucb(arms, out); });

  def(cls, "best_direction(norm=1.0)",
      "Return the (d,) vector with the largest UCB among all of length `norm` or less. O(d³).",
      [](Self& self, handle norm) {
        const double length = norm.is_none() ? 1 : read_number(norm, "norm");
        return new_vector(self, 32 * self.dim,
                          [&](LinUCB& policy, auto out) { policy.best_direction(out, length); });
      });

  def(cls, "contains(theta)", "Return whether `theta`, (d,), lies in the confidence ellipsoid.",
      [](Self& self, handle theta) {
        const Array point(theta, "theta", 1, 1, "(d,)");
        self.columns.check(point.names(), "theta");
        const VectorView view = point.vector();
        return self.run(1.0, [&](LinUCB& policy) { return policy.contains(view); });
      });

  def(cls, "optimistic_theta(x)",
      "Return the (d,) point of the ellipsoid at which `x`, (d,), reaches its UCB.",
      [](Self& self, handle x) {
        const Array arm(x, "x", 1, 1, "(d,)");
        self.columns.check(arm.names(), "x");
        const VectorView view = arm.vector();
        return new_vector(self, 1,
                          [&](LinUCB& policy, auto out) { policy.optimistic_theta(view, out); });
      });
}

void bind_lin_ts(py::module_& module) {
  auto cls = bind_linear_model<LinTS>(module, "LinTS");
  def(cls, "sample()", "Return one draw of θ ~ N(θ̂, noise²·V⁻¹), (d,).", [](Guarded<LinTS>& self) {
    return new_vector(self, 1, [](LinTS& policy, auto out) { policy.sample(out); });
  });
}

// The arms of a VectorLinUCB: one matrix for all its policies, or one for each.
struct VectorArms {
  ArmsArgument argument;
  Arms arms;
  bool stacked;
  Index n, k;

  VectorArms(Guarded<VectorLinUCB>& self, handle given)
      : argument(given, 2, 3, "(K, d) or (n, K, d)"),
        arms(argument.arms()),
        stacked(argument.ndim() == 3),
        n(self.run(0.0, [](VectorLinUCB& policy) { return policy.size(); })),
        k(arms.matrix.rows / (stacked ? n : 1)) {
    self.columns.check(argument.names(), "arms");
    if (const auto& array = argument.array(); stacked && array && array->shape(0) != n) {
      fail_shape("arms", "(K, d) or (" + std::to_string(n) + ", K, d)", array->array());
    }
  }
};

void bind_vector(py::module_& module) {
  using Self = Guarded<VectorLinUCB>;
  auto cls = bind_policy<VectorLinUCB>(module, "VectorLinUCB");
  cls.def(py::init([](handle dim, handle n, const py::dict& keywords) {
    return std::make_unique<Self>(
        VectorLinUCB(read_integer(dim, "dim"), read_integer(n, "n"), read_settings(keywords)));
  }));
  def_alpha(cls);
  def_cache(cls);
  def_value(cls, "n", "The number of policies.", [](VectorLinUCB& p) { return p.size(); });

  def(cls, "select(arms)",
      "Return each policy's best row, (n,). `arms` is (K, d), an ArmSet, or (n, K, d).",
      [](Self& self, handle arms) {
        const VectorArms given(self, arms);
        py::array_t<Index> best(given.n);
        const Span<Index> out = span(best);
        self.run(given.k,
                 [&](VectorLinUCB& policy) { policy.select(given.arms, out, given.stacked); });
        return best;
      });

  def(cls, "ucb(arms)", "Return each policy's UCB for each arm, (n, K). `arms` is as in `select`.",
      [](Self& self, handle arms) {
        const VectorArms given(self, arms);
        py::array_t<double> scores({given.n, given.k});
        const Span<double> out = span(scores);
        self.run(given.k,
                 [&](VectorLinUCB& policy) { policy.ucb(given.arms, out, given.stacked); });
        return scores;
      });

  def(cls, "update(x, reward, *, weight=None)",
      "Teach each policy its row of `x`, (n, d), and `reward`, (n,). A weight of 0 skips one.",
      [](Self& self, handle x, handle reward, handle weight) {
        const Array given(x, "x", 2, 2, "(n, d)");
        const Names names = given.names();
        self.columns.check(names, "x");
        const MatrixView rows = given.matrix();
        const Outcomes outcomes(reward, weight, true, rows.rows);
        self.run(8.0, [&](VectorLinUCB& p) { p.update(rows, outcomes.rewards, outcomes.weights); });
        self.columns.adopt(names);
      });

  def(cls, "theta", "The estimates, (n, d).", [](Self& self) {
    return to_rows(self.run(0.0, [](VectorLinUCB& p) { return p.theta(); }), self.dim);
  });
  def(cls, "radius", "Each policy's √β, (n,).", [](Self& self) {
    return to_array(self.run(0.0, [](VectorLinUCB& p) { return p.radius(); }));
  });
  def(cls, "rounds", "The number of rows that each policy has learned, (n,).", [](Self& self) {
    return to_array(self.run(0.0, [](VectorLinUCB& p) { return p.rounds(); }));
  });

  def(cls, "_member(i)", "", [](Self& self, handle i) {
    const Index index = read_integer(i, "the index");
    auto member = std::make_unique<Guarded<LinUCB>>(self.run(0.0, [&](VectorLinUCB& policy) {
      if (index < -policy.size() || index >= policy.size()) {
        throw py::index_error("there is no policy " + std::to_string(index));
      }
      return policy[index < 0 ? index + policy.size() : index];
    }));
    member->columns = self.columns;
    return member;
  });
}

void bind_arm_set(py::module_& module) {
  py::class_<NamedSet> cls(module, "ArmSet");
  cls.def(py::init([](handle features) {
    if (is_a<NamedSet>(features)) return unwrap<NamedSet>(features);
    const Array array(features, "features", 2, 2, "(K, d)");
    const MatrixView matrix = array.matrix();
    Names names = array.names();
    const Released released;
    return NamedSet{ArmSet(matrix), std::move(names)};
  }));
  def(cls, "_columns()", "", [](NamedSet& self) { return self.names; });
  def(cls, "_name(columns)", "",
      [](NamedSet& self, handle columns) { self.names = columns.cast<Names>(); });
  def(cls, "_view()", "", [](NamedSet& self) {
    const py::capsule owner(new ArmSet(self.set),
                            [](void* set) { delete static_cast<ArmSet*>(set); });
    const MatrixView& rows = self.set.features();
    py::array view(py::dtype(rows.values.single ? "f" : "d"), {rows.rows, rows.cols},
                   rows.values.data, owner);
    view.attr("setflags")(false);
    return view;
  });
}

}  // namespace

void bind_linear(py::module_& module) {
  bind_arm_set(module);
  bind_lin_ucb(module);
  bind_lin_ts(module);
  bind_vector(module);
}

}  // namespace linucb::bindings
