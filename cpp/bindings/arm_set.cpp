// The compiled part of an ArmSet.
#include <numeric>

#include "bindings.hpp"

namespace linucb::bindings {
namespace {

// Returns work(), which copies this many numbers. The GIL is released unless they are few.
template <class Work>
auto run(Index numbers, const Work& work) {
  std::optional<ReleasedGil> released;
  if (numbers >= 100'000) released.emplace();
  return work();
}

using GivenIds = std::optional<std::vector<Label>>;

ArmSet new_set(const MatrixView& features, GivenIds ids) {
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

std::optional<ArmSet> try_extended(const ArmSet& self, handle given) {
  Array rows;
  if (!read(given, rows) || rows.axes.ndim != 2 || !rows.matrix().is_dense()) return std::nullopt;
  if (self.catalogue()->is_float32() && !rows.matrix().values.is_float32) return std::nullopt;
  return extended(self, rows.matrix(), std::nullopt);
}

std::optional<ArmSet> without(const ArmSet& self, handle given) {
  LabelList arms;
  const ArmNames names(&self);
  if (!read(given, arms) || (names.are_positions() && !arms.mixed.empty())) return std::nullopt;
  return run(self.catalogue()->rows_to_copy(arms.size()) * self.dim(),
             [&] { return self.without(names.positions(arms, "rows")); });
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

py::array positions_of_ids(const ArmSet& self, LabelList ids) {
  ArmNames(&self).positions(ids, "ids");
  return to_array(std::move(ids.positions));
}

py::array find_excluded(const ArmSet& self, LabelList ids) {
  ArmNames(&self).find_excluded(ids);
  return to_array(std::move(ids.positions));
}

py::array gather(const ArmSet& self, Span<const Index> positions) {
  const Catalogue& catalogue = *self.catalogue();
  py::array copies(py::dtype(catalogue.is_float32() ? "f" : "d"), positions.size * self.dim());
  run(copies.size(), [&, out = copies.mutable_data()] { catalogue.gather(positions, out); });
  return copies;
}

}  // namespace

void bind_arm_set(py::module_& module) {
  py::class_<ArmSet>(module, "ArmSet")
      .def(py::init(&new_set), py::arg("features"), py::arg("ids") = py::none())
      .def("shape", [](const ArmSet& self) { return std::pair(self.size(), self.dim()); })
      .def("is_float32", [](const ArmSet& self) { return self.catalogue()->is_float32(); })
      .def("retired", [](const ArmSet& self) { return to_array(self.retired()); })
      .def("ids", ids)
      .def("positions", positions_of_ids)
      .def("find_excluded", find_excluded)
      .def("extended", extended)
      .def("try_extended", try_extended)
      .def("without", without)
      .def("view", view)
      .def("gather", gather);
}

}  // namespace linucb::bindings
