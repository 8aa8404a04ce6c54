#include "guarded.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::bindings {
namespace {

// Returns work(), which handles this many numbers. A small change keeps the GIL.
template <class Work>
auto run(Index numbers, const Work& work) {
  return numbers < threading::numbers_with_gil ? work() : result_without_gil(work);
}

ArmSet extended(const ArmSet& self, handle features) {
  const MatrixView matrix = read<Array<2>>(features).matrix;
  const Index rows = matrix.rows + self.catalogue()->rows_to_merge();
  return run(rows * self.dim(), [&] { return self.extended(matrix); });
}

ArmSet without(const ArmSet& self, handle given) {
  const std::vector<Index> rows = read<LabelList>(given).integers;
  return run(length(rows), [&] { return self.without(rows); });
}

// None unless the rows lie in one place.
object view(handle self) {
  const auto& segments = self.cast<ArmSet&>().catalogue()->segments;
  return segments.size() == 1 ? view_of(segments[0]->features, self) : object(py::none());
}

py::array gather(const ArmSet& self, handle given) {
  const std::vector<Index> rows = read<LabelList>(given).integers;
  const Catalogue& catalogue = *self.catalogue();
  py::array copies(py::dtype(catalogue.is_single() ? "f" : "d"), length(rows) * self.dim());
  run(copies.size(), [&, out = copies.mutable_data()] {
    catalogue.gather(rows, out);
    return out;
  });
  return copies;
}

}  // namespace

void bind_arm_set(py::module_& module) {
  py::class_<ArmSet>(module, "ArmSet")
      .def(py::init([](handle features) {
        const MatrixView matrix = read<Array<2>>(features).matrix;
        return result_without_gil([&] { return ArmSet(matrix); });
      }))
      .def("address", Linked<ArmSet>::capsule)
      .def("shape", [](const ArmSet& self) { return std::pair(self.size(), self.dim()); })
      .def("retired", [](const ArmSet& self) { return to_array(self.retired()); })
      .def("extended", extended)
      .def("without", without)
      .def("view", view)
      .def("gather", gather);
}

}  // namespace linucb::bindings
