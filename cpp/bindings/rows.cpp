// Deciding and learning, where arms are feature vectors.
#include "fast_call.hpp"

namespace linucb::bindings {
namespace {

using Rows = ArmsArray<2, 2>;

Filter filter_of(const Maybe<Mask<1>>& available, const Maybe<Integers>& exclude) {
  return {flags_of(available), exclude ? exclude->values : Span<const Index>()};
}

object select_row(Guarded& self, const Rows& given, const Maybe<Mask<1>>& available,
                  const Maybe<Integers>& exclude) {
  const Filter filter = filter_of(available, exclude);
  Index best = 0;
  self.run(given.arms.matrix.rows, [&](Policy& p) { p.select(given.arms, {&best, 1}, filter); });
  return py::int_(best);
}

object top_rows(Guarded& self, const Rows& given, const Integer& k, const Maybe<Mask<1>>& available,
                const Maybe<Integers>& exclude) {
  const auto rank = [&](Policy& p) {
    return p.top_k(given.arms, k.value, filter_of(available, exclude));
  };
  return to_array(self.run(given.arms.matrix.rows, rank));
}

object select_each(Guarded& self, const ArmsArray<2, 3>& given) {
  if (given.ndim == 3) detail::require_size("arms", given.length, self.members, "matrices");
  Contiguous<Index> best(self.members);
  const Span<Index> out = span(best);
  const bool stacked = given.ndim == 3;
  self.run(given.arms.matrix.rows / (stacked ? out.size : 1),
           [&](Policy& policy) { policy.select(given.arms, out, {}, stacked); });
  return std::move(best);
}

// A new vector, filled by body(policy, out).
template <class Body>
object filled(Guarded& self, Index size, Index work, const Body& body) {
  Contiguous<double> vector(size);
  const Span<double> out = span(vector);
  self.run(work, [&](Policy& policy) { body(policy, out); });
  return std::move(vector);
}

object ucb_rows(Guarded& self, const Rows& given) {
  const Index k = given.arms.matrix.rows;
  return filled(self, k, k,
                [&](Policy& policy, auto out) { policy.evaluate(Quantity::ucb, given.arms, out); });
}

object learn_row(Guarded& self, const Array<1>& x, const Number& reward,
                 const Maybe<Number>& weight) {
  const double c = weight ? weight->value : 1;
  const detail::Batch row = detail::Batch::of_row(x.vector(), reward.value, c);
  self.run(8, [&](Policy& policy) { policy.learn(0, {row, "x"}); });
  return py::none();
}

object learn_rows(Guarded& self, const Array<2>& x, const Array<1>& rewards,
                  const Maybe<Array<1>>& weights) {
  const detail::Observations rows{batch_of(x, rewards, weights), "x"};
  self.run(8 * x.length, [&](Policy& policy) { policy.learn(0, rows); });
  return py::none();
}

object learn_each(Guarded& self, const Array<2>& x, const Array<1>& rewards,
                  const Maybe<Array<1>>& weights) {
  self.run(8, [&](Policy& policy) { policy.learn_each({batch_of(x, rewards, weights), "x"}); });
  return py::none();
}

}  // namespace

void bind_rows(py::module_& module, PolicyClass& cls) {
  def_round<select_row>(module, cls, "select_row");
  def_round<top_rows>(module, cls, "top_rows");
  def_round<ucb_rows>(module, cls, "ucb_rows");
  def_round<learn_row, learn_rows>(module, cls, "learn_row");
  def_round<select_each>(module, cls, "select_each");
  def_round<learn_each>(module, cls, "learn_each");
  cls.def("learn_rows", ordinary(learn_rows));
  cls.def("evaluate_rows",
          [](Guarded& self, Quantity quantity, handle arms, Contiguous<double> scores) {
            const auto given = read<ArmsArray<1, 3>>(arms);
            const Span<double> out = span(scores);
            self.run(out.size / self.members, [&](Policy& policy) {
              policy.evaluate(quantity, given.arms, out, given.ndim == 3);
            });
          });
  cls.def("sample", [](Guarded& self) {
    return filled(self, self.dim, 1, [](Policy& policy, auto out) { policy.sample(out); });
  });
  cls.def("best_direction", [](Guarded& self, double norm) {
    return filled(self, self.dim, 32 * self.dim,
                  [&](Policy& policy, auto out) { policy.best_direction(out, norm); });
  });
  cls.def("optimistic_theta", [](Guarded& self, handle given) {
    const VectorView x = read<Array<1>>(given).vector();
    return filled(self, self.dim, 1,
                  [&](Policy& policy, auto out) { policy.optimistic_theta(x, out); });
  });
  cls.def("contains", [](Guarded& self, handle given) {
    const VectorView theta = read<Array<1>>(given).vector();
    return self.run(1, [&](Policy& policy) { return policy.contains(theta); });
  });
}

}  // namespace linucb::bindings
