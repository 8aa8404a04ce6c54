#include <numeric>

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

using GivenIds = std::optional<std::vector<Label>>;

ArmSet construct(const MatrixView& features, GivenIds ids) {
  const ReleasedGil released;
  return ArmSet(Catalogue::of(features, std::move(ids)));
}

ArmSet extended(const ArmSet& self, const MatrixView& features, GivenIds ids) {
  const Catalogue& catalogue = *self.catalogue();
  return run(catalogue.rows_to_copy(features.rows) * self.dim(), [&] {
    return ids || catalogue.has_ids() ? ArmSet(catalogue.extended(features, std::move(ids)))
                                      : self.extended(features);
  });
}

std::vector<Index> row_numbers(handle given) {
  auto rows = native<LabelList>(given);
  if (!rows.mixed.empty()) fail_not_native();
  return std::move(rows.integers);
}

ArmSet without(const ArmSet& self, handle given) {
  const std::vector<Index> rows = row_numbers(given);
  return run(self.catalogue()->rows_to_copy(length(rows)) * self.dim(),
             [&] { return self.without(rows); });
}

object view(handle self) {
  const ArmSet& set = self.cast<ArmSet&>();
  return set.catalogue()->is_contiguous() ? view_of(set.features(), self) : object(py::none());
}

object ids(const ArmSet& self) {
  Output<Index> all;
  Index* const first = all.allocate(1, self.size());
  std::iota(first, first + self.size(), 0);
  all.axes = {1, self.size()};
  return to_python(all, ArmNames(&self).label(all.values, {}));
}

py::array positions(const ArmSet& self, handle ids) {
  std::vector<Index> found;
  ArmNames(&self).positions(native<LabelList>(ids), "ids", found);
  return to_array(std::move(found));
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
      .def(py::init(&construct), py::arg("features"), py::arg("ids") = py::none())
      .def("shape", [](const ArmSet& self) { return std::pair(self.size(), self.dim()); })
      .def("retired", [](const ArmSet& self) { return to_array(self.retired()); })
      .def("is_float32", [](const ArmSet& self) { return self.catalogue()->is_float32(); })
      .def("ids", ids)
      .def("positions", positions)
      .def("extended", extended)
      .def("without", without)
      .def("view", view)
      .def("gather", gather);
}

}  // namespace linucb::bindings
