#include "arms/catalogue.hpp"
#include "bindings.hpp"

namespace linucb::bindings {
namespace {

// Returns work(), which copies this many numbers. A small job keeps the GIL.
template <class Work>
auto run(Index numbers, const Work& work) {
  std::optional<ReleasedGil> released;
  if (numbers >= 100'000) released.emplace();
  return work();
}

ArmSet extended(const ArmSet& self, const MatrixView& features) {
  const Index rows = features.rows + self.catalogue()->rows_to_merge();
  return run(rows * self.dim(), [&] { return self.extended(features); });
}

std::vector<Index> row_numbers(handle given) {
  auto rows = native<LabelList>(given);
  if (!rows.mixed.empty()) fail_not_native();
  return std::move(rows.integers);
}

ArmSet without(const ArmSet& self, handle given) {
  const std::vector<Index> rows = row_numbers(given);
  return run(length(rows), [&] { return self.without(rows); });
}

object view(handle self) {
  const auto& segments = self.cast<ArmSet&>().catalogue()->segments;
  return segments.size() == 1 ? view_of(segments[0]->features, self) : object(py::none());
}

py::array gather(const ArmSet& self, handle given) {
  const std::vector<Index> rows = row_numbers(given);
  const Catalogue& catalogue = *self.catalogue();
  py::array copies(py::dtype(catalogue.is_float32() ? "f" : "d"), length(rows) * self.dim());
  run(copies.size(), [&, out = copies.mutable_data()] { catalogue.gather(rows, out); });
  return copies;
}

}  // namespace

void bind_arm_set(py::module_& module) {
  py::class_<ArmSet>(module, "ArmSet")
      .def(py::init<const MatrixView&>(), WithoutGil())
      .def("shape", [](const ArmSet& self) { return std::pair(self.size(), self.dim()); })
      .def("retired", [](const ArmSet& self) { return to_array(self.retired()); })
      .def("extended", extended)
      .def("without", without)
      .def("view", view)
      .def("gather", gather);
}

}  // namespace linucb::bindings
