// Deciding and learning, where arms are feature vectors.
#include "fast_call.hpp"

namespace linucb::bindings {
namespace {

using ArmRows = ArmsArray<2, 2>;

Filter filter_of(const Mask<1>& available, const Exclude& exclude) {
  if (exclude && !exclude->others.empty()) fail("exclude must hold integers");
  return {flags_of(available), exclude ? exclude->integers : Span<const Index>()};
}

object select_row(Guarded& self, const ArmRows& given, const Mask<1>& available,
                  const Exclude& exclude) {
  const Filter filter = filter_of(available, exclude);
  Index best = 0;
  self.run(given.arms.matrix.rows, [&](Policy& p) { p.select(given.arms, {&best, 1}, filter); });
  return py::int_(best);
}

object top_rows(Guarded& self, const ArmRows& given, const Integer& k, const Mask<1>& available,
                const Exclude& exclude) {
  const Filter filter = filter_of(available, exclude);
  const auto rank = [&](Policy& p) { return p.top_k(given.arms, k.value, filter); };
  return to_array(self.run(given.arms.matrix.rows, rank));
}

// The number of arms for each member.
template <class Given>
Index arms_each(const Guarded& self, const Given& given) {
  if (given.ndim < 3) return given.arms.matrix.rows;
  if (given.length == self.members) return given.arms.matrix.rows / self.members;
  fail("arms must have shape (K, d) or (", self.members, ", K, d), got ", given.length,
       " matrices");
}

object select_each(Guarded& self, const ArmsArray<2, 3>& given) {
  std::vector<Index> best(self.members);
  self.run(arms_each(self, given),
           [&](Policy& p) { p.select(given.arms, best, {}, given.ndim == 3); });
  return to_array(std::move(best));
}

// A flat array, unless there is one row. Python has checked `out`, if it is given.
template <Quantity Wanted, int MostNdim = 2>
object score_rows(Guarded& self, const ArmsArray<1, MostNdim>& given,
                  const Maybe<Contiguous<double, 1>>& out) {
  const Index k = arms_each(self, given);
  const auto fill = [&](Span<double> scores) {
    self.run(k, [&](const Policy& p) { p.evaluate(Wanted, given.arms, scores, given.ndim == 3); });
  };
  if (double score = 0; given.ndim == 1) {
    fill({&score, 1});
    return py::float_(score);
  }
  auto scores = out ? py::array_t<double>(out->array) : py::array_t<double>(self.members * k);
  fill({scores.mutable_data(), scores.size()});
  return std::move(scores);
}

template <class X, class Values>
object learn_rows(Guarded& self, const X& x, const Values& rewards, const Maybe<Values>& weights) {
  const Observations rows{batch_of(x, rewards, weights), "x"};
  const Index n = x.matrix.rows;
  self.run({threading::update_rows * n, 1, n}, [&](Policy& p) { p.models().learn(0, rows); });
  return py::none();
}

object learn_each(Guarded& self, const Array<2>& x, const Array<1>& rewards,
                  const Maybe<Array<1>>& weights) {
  const Observations rows{batch_of(x, rewards, weights), "x"};
  self.run({threading::update_rows, {}, x.length}, [&](Policy& p) { p.models().learn_each(rows); });
  return py::none();
}

// A new (d,) array, filled by body(policy, out).
template <class Body>
object new_vector(Guarded& self, Index rows, const Body& body) {
  std::vector<double> out(self.dim);
  self.run(rows, [&](Policy& policy) { body(policy, out); });
  return to_array(std::move(out));
}

}  // namespace

void bind_rows(PolicyClass& cls) {
  def_round<select_row>(cls, "select_row", "arms available exclude");
  def_round<top_rows>(cls, "top_rows", "arms k available exclude");
  def_round<score_rows<Quantity::ucb>>(cls, "ucb_rows", "arms");
  def_round<learn_rows<Array<1>, Number>, learn_rows<Array<2>, Array<1>>>(cls, "learn_row",
                                                                          "x reward weight");
  def_round<select_each>(cls, "select_each", "arms");
  def_round<learn_each>(cls, "learn_each", "x reward weight");
  cls.def("learn_rows", taking_handles(learn_rows<Array<2>, Array<1>>))
      .def("mean_rows", taking_handles(score_rows<Quantity::mean>))
      .def("width_rows", taking_handles(score_rows<Quantity::width>))
      .def("ucb_each", taking_handles(score_rows<Quantity::ucb, 3>));
  cls.def("sample", [](Guarded& self) {
    return new_vector(self, 1, [](Policy& p, auto& out) { p.sample(out); });
  });
  cls.def("best_direction", [](Guarded& self, double norm) {
    return new_vector(self, self.cubic(),
                      [&](Policy& p, auto& out) { p.best_direction(out, norm); });
  });
  cls.def("optimistic_theta", [](Guarded& self, handle given) {
    const VectorView x = read<Array<1>>(given).vector();
    return new_vector(self, 1, [&](Policy& p, auto& out) { p.optimistic_theta(x, out); });
  });
  cls.def("contains", [](Guarded& self, handle given) {
    const VectorView theta = read<Array<1>>(given).vector();
    return self.run(1, [&](const Policy& policy) { return policy.contains(theta); });
  });
}

}  // namespace linucb::bindings
