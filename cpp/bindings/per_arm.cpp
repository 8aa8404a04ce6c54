// Deciding and learning, where each labelled arm has a model.
#include "fast_call.hpp"

namespace linucb::bindings {
namespace {

using Shared = Maybe<Array<2, 3>>;

void require_row_each(const char* name, Index given, const Contexts& contexts) {
  if (contexts.batch && given == contexts.count) return;
  fail(name, " must have shape (", contexts.count, ", K, ...), a row for each context, got ", given,
       " rows");
}

Contexts contexts_of(const Array<1, 3>& context, const Shared& shared, const Flag& per_arm) {
  const Index batch_ndim = per_arm.value ? 3 : 2;
  require_between("the ndim of context", context.ndim, batch_ndim - 1, batch_ndim);
  const bool batch = context.ndim == batch_ndim;
  const Contexts contexts{context.matrix, batch ? context.length : 1, batch, per_arm.value,
                          matrix_of(shared)};
  if (shared) require_size("shared", shared->ndim, batch ? 3 : 2, "dimensions");
  if (shared && batch) require_row_each("shared", shared->length, contexts);
  return contexts;
}

// Returns body(policy, filter). Arms come and go, so the filter is checked under the lock.
template <class Body>
auto decide(Guarded& self, const Contexts& contexts, const Mask<2>& available,
            const Exclude& exclude, const Body& body, Index draws = 1) {
  const Index ndim = available ? available->array.ndim() : 0;
  if (ndim == 2) require_row_each("available", available->array.shape(0), contexts);
  Work work(contexts.count + threading::call_rows);
  work.draws = draws;
  return self.run_with_vacancies(work, [&](Policy& policy) {
    const Roster& arms = policy.arms();
    if (available) require_all_arms("available", available->array.shape(ndim - 1), arms.size());
    const auto excluded = exclude ? exclude->find(arms, &Roster::position) : std::vector<Index>();
    return body(policy, Filter{flags_of(available), excluded});
  });
}

// Chosen arms: their labels if all are integers, and else their places in `labels`. The position
// after the last arm stands for `fill`.
struct Chosen {
  std::vector<Index> values;
  std::vector<Label> labels;
  bool has_strings;
  std::optional<Index> width;

  Chosen(std::vector<Index> best, const Roster& arms, const std::optional<Label>& fill = {})
      : values(std::move(best)),
        has_strings(arms.has_strings() || (fill && std::holds_alternative<std::string>(*fill))),
        width(arms.common_width(fill)) {
    const Index count = arms.size() + (fill ? 1 : 0);
    const auto label = [&](Index i) -> const Label& {
      return fill && i == arms.size() ? *fill : arms[i];
    };
    if (!has_strings) {
      for (Index& arm : values) arm = std::get<std::int64_t>(label(arm));
    } else if (length(values) < count) {
      for (Index i = 0; i < length(values); ++i)
        labels.push_back(label(std::exchange(values[i], i)));
    } else {
      for (Index arm = 0; arm < count; ++arm) labels.push_back(label(arm));
    }
  }

  // An int64 array, or the first three arguments of _inputs.labelled.
  object result(const std::vector<Index>& shape = {}) {
    const object array = to_array(std::move(values), shape);
    return has_strings ? py::make_tuple(array, labels, width) : array;
  }
};

object select_arms(Guarded& self, const Array<1, 3>& context, const Shared& shared,
                   const Flag& per_arm, const Mask<2>& available, const Exclude& exclude) {
  const Contexts contexts = contexts_of(context, shared, per_arm);
  const auto one = [&](Policy& policy, const Filter& filter) {
    Index best = 0;
    policy.select(contexts, {&best, 1}, filter);
    return policy.arms()[best];
  };
  const auto many = [&](Policy& policy, const Filter& filter) {
    std::vector<Index> best(contexts.count);
    policy.select(contexts, best, filter);
    return Chosen(std::move(best), policy.arms());
  };
  if (contexts.batch) return decide(self, contexts, available, exclude, many).result();
  return py::cast(decide(self, contexts, available, exclude, one));
}

// A pair, or the four arguments of _inputs.labelled.
object choose_arms(Guarded& self, const Array<1, 3>& context, const Shared& shared,
                   const Flag& per_arm, const Mask<2>& available, const Exclude& exclude,
                   const Maybe<Integer>& draws) {
  const Contexts contexts = contexts_of(context, shared, per_arm);
  const Index times = self.draws(draws);
  const auto one = [&](Policy& policy, const Filter& filter) {
    Choice choice{};
    policy.select(contexts, {&choice.arm, 1}, filter, {&choice.probability, times});
    return std::pair(policy.arms()[choice.arm], choice.probability);
  };
  if (!contexts.batch) return py::cast(decide(self, contexts, available, exclude, one, times));
  std::vector<double> chances(contexts.count);
  const auto many = [&](Policy& policy, const Filter& filter) {
    std::vector<Index> best(contexts.count);
    policy.select(contexts, best, filter, {chances.data(), times});
    return Chosen(std::move(best), policy.arms());
  };
  Chosen chosen = decide(self, contexts, available, exclude, many, times);
  const object labels = chosen.has_strings ? chosen.result() : py::make_tuple(chosen.result());
  return labels + py::make_tuple(to_array(std::move(chances)));
}

// The table of a call: (K,), or (n, K) for a batch.
object table_of(Buffer<double> values, const Contexts& contexts, Index arms) {
  if (!contexts.batch) return to_array(std::move(values));
  return to_array(std::move(values), {contexts.count, arms});
}

object chances_of_arms(Guarded& self, const Array<1, 3>& context, const Shared& shared,
                       const Flag& per_arm, const Mask<2>& available, const Exclude& exclude,
                       const Maybe<Integer>& draws) {
  const Contexts contexts = contexts_of(context, shared, per_arm);
  const Index times = self.draws(draws);
  Buffer<double> chances;
  const auto fill = [&](Policy& policy, const Filter& filter) {
    chances.resize(result_size(contexts.count, policy.arms().size()));
    policy.probabilities(contexts, chances, filter, times);
    return policy.arms().size();
  };
  const Index k = decide(self, contexts, available, exclude, fill, times);
  return table_of(std::move(chances), contexts, k);
}

object top_arms(Guarded& self, const Array<1, 3>& context, const Shared& shared,
                const Flag& per_arm, const Mask<2>& available, const Exclude& exclude,
                const Integer& k, const Maybe<OneLabel>& fill) {
  const Contexts contexts = contexts_of(context, shared, per_arm);
  const auto rank = [&](Policy& policy, const Filter& filter) {
    const Roster& arms = policy.arms();
    if (!fill) return Chosen(policy.top_k(contexts, k.value, filter), arms);
    return Chosen(policy.top_k(contexts, k.value, filter, arms.size()), arms, fill->value);
  };
  Chosen chosen = decide(self, contexts, available, exclude, rank);
  return contexts.batch ? chosen.result({contexts.count, k.value}) : chosen.result();
}

template <Quantity Wanted>
object score_arms(Guarded& self, const Array<1, 3>& context, const Shared& shared,
                  const Flag& per_arm) {
  const Contexts contexts = contexts_of(context, shared, per_arm);
  Buffer<double> scores;
  const Index k = self.run(contexts.count + threading::call_rows, [&](const Policy& policy) {
    scores.resize(result_size(contexts.count, policy.arms().size()));
    policy.evaluate(Wanted, contexts, scores);
    return policy.arms().size();
  });
  return table_of(std::move(scores), contexts, k);
}

object score_named(Guarded& self, const Array<1>& context, const LabelList& arms) {
  return to_array(self.run_with_vacancies(threading::call_rows, [&](const Policy& policy) {
    return policy.upper_bounds(context.vector(), arms.find(policy.arms(), &Roster::slot));
  }));
}

object learn_arm(Guarded& self, const OneLabel& arm, const Array<1>& x,
                 const Maybe<Array<1>>& shared, const Number& reward, const Maybe<Number>& weight) {
  const Observations row{batch_of(x, reward, weight), "context", matrix_of(shared)};
  self.run_with_vacancies({0, {}, 1},
                          [&](Policy& p) { p.models().learn(p.arms().slot(arm.value), row); });
  return py::none();
}

object learn_arms(Guarded& self, const LabelList& arms, const Array<2>& x,
                  const Maybe<Array<2>>& shared, const Array<1>& rewards,
                  const Maybe<Array<1>>& weights) {
  const Observations rows{batch_of(x, rewards, weights), "context", matrix_of(shared)};
  const auto learn = [&](Policy& p) { p.models().learn(arms.find(p.arms(), &Roster::slot), rows); };
  self.run_with_vacancies({x.length, {}, x.length}, learn);
  return py::none();
}

// A per-arm policy's models are never interleaved.
const Estimator& model_of(const Policy& policy, const Label& label) {
  return policy.models()[policy.arms().slot(label)];
}

}  // namespace

void bind_per_arm(PolicyClass& cls) {
  def_round<select_arms>(cls, "select_arms", "context shared per_arm available exclude");
  def_round<choose_arms>(cls, "choose_arms", "context shared per_arm available exclude draws");
  def_round<top_arms>(cls, "top_arms", "context shared per_arm available exclude k fill");
  def_round<score_arms<Quantity::ucb>>(cls, "ucb_arms", "context shared per_arm");
  def_round<learn_arm, learn_arms>(cls, "learn_arm", "arm context shared reward weight");
  cls.def("learn_arms", taking_handles(learn_arms))
      .def("chances_of_arms", taking_handles(chances_of_arms))
      .def("ucb_named", taking_handles(score_named))
      .def("mean_arms", taking_handles(score_arms<Quantity::mean>))
      .def("width_arms", taking_handles(score_arms<Quantity::width>));
  cls.def("positions", [](Guarded& self, handle given) {
    const auto labels = read<LabelList>(given);
    return to_array(self.run({labels.size(), 1}, [&](const Policy& policy) {
      return labels.find(policy.arms(), &Roster::position);
    }));
  });
  cls.def("theta_of", [](Guarded& self, const Label& label) {
    return to_array(self.run(0, [&](const Policy& policy) {
      const Span<const double> theta = model_of(policy, label).theta();
      return std::vector<double>(theta.begin(), theta.end());
    }));
  });
  cls.def("gram_of", [](Guarded& self, const Label& label) {
    return to_array(self.run(self.cubic(),
                             [&](const Policy& policy) { return model_of(policy, label).gram(); }));
  });
  cls.def("remove_arm", [](Guarded& self, const Label& label) {
    self.run_with_vacancies(0,
                            [&](Policy& policy) { policy.remove_arm(policy.arms().slot(label)); });
  });
  cls.def("add_arm", [](Guarded& self, const Label& label) {
    self.run_with_vacancies(0, [&](Policy& policy) { policy.add_arm(label); });
  });
}

}  // namespace linucb::bindings
