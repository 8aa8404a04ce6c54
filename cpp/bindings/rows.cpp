// LinUCB and LinTS.
#include "one_model.hpp"

namespace linucb::bindings {
namespace {

// A new (d,) array, filled by body(policy, out).
template <class Body>
object new_vector(Guarded& self, Index rows, const Body& body) {
  std::vector<double> out(self.dim);
  self.run(rows, [&](Policy& policy) { body(policy, out); });
  return to_array(std::move(out));
}

}  // namespace

void bind_rows(PolicyClass& cls) {
  def_round<select_row>(cls, "select_row", "arms available exclude members");
  def_round<choose_row>(cls, "choose_row", "arms available exclude members draws");
  def_round<top_rows>(cls, "top_rows", "arms available exclude members k");
  def_round<score_rows<Quantity::ucb>>(cls, "ucb_rows", "arms members");
  def_round<learn_rows<Array<1>, Number>, learn_rows<Array<2>, Array<1>>>(
      cls, "learn_row", "x reward weight members");
  cls.def("learn_rows", taking_handles(learn_rows<Array<2>, Array<1>>))
      .def("chances_of_rows", taking_handles(chances_of_rows))
      .def("mean_rows", taking_handles(score_rows<Quantity::mean>))
      .def("width_rows", taking_handles(score_rows<Quantity::width>));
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
