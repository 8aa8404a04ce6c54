// Deciding and learning, where each labelled arm has a model.
#include "fast_call.hpp"

namespace linucb::bindings {
namespace {

using Shared = Maybe<Array<1, 3>>;

MatrixView matrix_of(const Shared& shared) { return shared ? shared->matrix : MatrixView(); }

Contexts contexts_of(const Array<1, 3>& context, const Shared& shared, bool per_arm) {
  const bool batch = context.ndim == (per_arm ? 3 : 2);
  return {context.matrix, batch ? context.length : 1, batch, per_arm, matrix_of(shared)};
}

object select_one(Guarded& self, const Contexts& contexts) {
  return py::cast(self.run(4, [&](Policy& policy) {
    Index best = 0;
    policy.select(contexts, {&best, 1});
    return policy.arms()[best];
  }));
}

object select_disjoint(Guarded& self, const Array<1>& context) {
  return select_one(self, {context.matrix});
}

object select_hybrid(Guarded& self, const Array<1>& context, const Array<2>& shared) {
  return select_one(self, Contexts{context.matrix}.with_shared(shared.matrix));
}

// Labels for which `chosen` holds positions. Few chosen arms get a list of their own.
std::vector<Label> labels_for(std::vector<Index>& chosen, const Labels& arms) {
  if (detail::length(chosen) >= arms.size()) return arms.list();
  std::vector<Label> labels;
  for (Index& arm : chosen) labels.push_back(arms[std::exchange(arm, labels.size())]);
  return labels;
}

// The best arm of each decision or, with k, the best k, as _inputs.label_array takes them.
py::tuple rank_arms(Guarded& self, handle context, handle shared, bool per_arm,
                    std::optional<Index> k, handle mask, const ManyLabels& exclude) {
  const Contexts contexts = contexts_of(read<Array<1, 3>>(context), read<Shared>(shared), per_arm);
  const auto available = read<Maybe<Mask<2>>>(mask);
  std::vector<Index> best(contexts.count);
  const char* dtype = nullptr;
  const std::vector<Label> labels = self.run(contexts.count + 3, [&](Policy& policy) {
    const Labels& arms = policy.arms();
    if (available) detail::require_all_arms("available", available->columns, arms.size());
    const std::vector<Index> excluded = positions_of(exclude, arms);
    const Filter filter{flags_of(available), excluded};
    if (k) best = policy.top_k(contexts, *k, filter);
    if (!k) policy.select(contexts, best, filter);
    const Index strings = std::count_if(arms.list().begin(), arms.list().end(),
                                        [](const Label& label) { return label.index() == 1; });
    dtype = strings == 0 ? "int64" : strings < arms.size() ? "object" : "str";
    return labels_for(best, arms);
  });
  return py::make_tuple(to_array(std::move(best)), labels, dtype);
}

object evaluate(Guarded& self, Quantity quantity, const Contexts& contexts) {
  std::vector<double> scores;
  const Index k = self.run(contexts.count + 3, [&](Policy& policy) {
    scores.resize(contexts.count * policy.arms().size());
    policy.evaluate(quantity, contexts, scores);
    return policy.arms().size();
  });
  return contexts.batch ? to_array(std::move(scores), {contexts.count, k})
                        : to_array(std::move(scores));
}

object ucb_disjoint(Guarded& self, const Array<1, 2>& context) {
  return evaluate(self, Quantity::ucb, {context.matrix, context.matrix.rows, context.ndim == 2});
}

object learn_one(Guarded& self, const Label& arm, const VectorView& x, const MatrixView& shared,
                 double reward, const Maybe<Number>& weight) {
  const double c = weight ? weight->value : 1;
  const detail::Observations row{detail::Batch::of_row(x, reward, c), "context", shared};
  self.run(0, [&](Policy& policy) { policy.learn(policy.arms().position(arm), row); });
  return py::none();
}

object learn_disjoint(Guarded& self, const OneLabel& arm, const Array<1>& x, const Number& reward,
                      const Maybe<Number>& weight) {
  return learn_one(self, arm.value, x.vector(), {}, reward.value, weight);
}

object learn_hybrid(Guarded& self, const OneLabel& arm, const Array<1>& x, const Array<1>& shared,
                    const Number& reward, const Maybe<Number>& weight) {
  return learn_one(self, arm.value, x.vector(), shared.matrix, reward.value, weight);
}

void learn_arms(Guarded& self, const ManyLabels& arms, handle contexts, handle shared,
                handle rewards, handle weights) {
  const detail::Observations rows{
      batch_of(read<Array<2>>(contexts), read<Array<1>>(rewards), read<Maybe<Array<1>>>(weights)),
      "context", matrix_of(read<Shared>(shared))};
  self.run(rows.batch.x.rows, [&](Policy& policy) {
    const std::vector<Index> positions = positions_of(arms, policy.arms());
    policy.learn(positions, rows);
  });
}

}  // namespace

void bind_per_arm(py::module_& module, PolicyClass& cls) {
  def_round<select_disjoint>(module, cls, "select_disjoint");
  def_round<select_hybrid>(module, cls, "select_hybrid");
  def_round<ucb_disjoint>(module, cls, "ucb_disjoint");
  def_round<learn_disjoint>(module, cls, "learn_disjoint");
  def_round<learn_hybrid>(module, cls, "learn_hybrid");
  cls.def("rank_arms", rank_arms).def("learn_arms", learn_arms);
  cls.def("evaluate_arms",
          [](Guarded& self, Quantity quantity, handle context, handle shared, bool per_arm) {
            return evaluate(self, quantity,
                            contexts_of(read<Array<1, 3>>(context), read<Shared>(shared), per_arm));
          });
  cls.def("remove_arm", [](Guarded& self, const Label& label) {
    self.run(0, [&](Policy& policy) { policy.remove_arm(policy.arms().position(label)); });
  });
}

}  // namespace linucb::bindings
