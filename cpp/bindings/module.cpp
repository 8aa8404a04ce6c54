#include "base/counts.hpp"
#include "guarded.hpp"
#include "search/budget.hpp"

using namespace linucb;
using namespace linucb::bindings;
using namespace py::literals;

// The symbol by which threadpoolctl knows this library.
extern "C" PYBIND11_EXPORT int linucb_get_num_threads() { return get_num_threads(); }

PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
  // A bad environment variable is an error now, and not in the middle of some later call.
  instruction_set();
  get_num_threads();

  const py::module_ numpy = py::module_::import("numpy");
  ndarray = object(numpy.attr("ndarray")).release();
  float32 = object(numpy.attr("float32")).release();
  int64 = object(numpy.attr("int64")).release();
  bool_ = object(py::dtype("bool").attr("type")).release();  // which also readies pybind11's NumPy

  watch_forks_and_signals();

  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const UnknownLabel& unknown) {
      py::set_error(PyExc_KeyError, unknown.what());
    }
  });

  sparse_rows =
      py::class_<SparseRows>(module, "SparseRows")
          .def(py::init<std::vector<Index>, py::array, py::array, py::array>())
          .def_property_readonly(
              "shape", [](const SparseRows& self) { return py::tuple(py::cast(self.shape)); })
          .def_property_readonly("ndim", [](const SparseRows& self) { return self.shape.size(); })
          .def("__len__", [](const SparseRows& self) { return self.shape[0]; })
          .release();
  bind_arm_set(module);
  PolicyClass policy = bind_policy(module);
  bind_rows(policy);
  bind_vector(policy);
  bind_per_arm(policy);
  bind_drivers(module);
  bind_logs(module);

  module.def("set_link_slot", [](object slot) {
    link_slot = reinterpret_cast<PyMemberDescrObject*>(slot.release().ptr());
  });
  module.def("is_native_array", Array<1, 3>::accepts)
      .def("are_native_labels", LabelList::accepts)
      .def("are_native_integers", LabelList::accepts_integers)
      .def("require_memory", require_memory)
      .def("get_num_threads", get_num_threads)
      .def("set_num_threads", set_num_threads)
      .def("get_cache_budget", get_cache_budget)
      .def("set_cache_budget", set_cache_budget)
      .def("cache_bytes", cache_bytes)
      .def("instruction_set", instruction_set)
      .def("instruction_sets", instruction_sets);
  module.def("take_counts", [] {
    const Counts work = std::exchange(counts, {});
    return py::dict("widths"_a = work.widths, "means"_a = work.means, "screened"_a = work.screened,
                    "coded"_a = work.coded, "caught_up"_a = work.caught_up, "rough"_a = work.rough,
                    "thin"_a = work.thin, "contractions"_a = work.contractions,
                    "compressed"_a = work.compressed, "batch_choices"_a = work.batch_choices,
                    "interleaved_choices"_a = work.interleaved_choices,
                    "interleaved_updates"_a = work.interleaved_updates,
                    "gil_releases"_a = work.gil_releases);
  });
  module.attr("max_dim") = limit::max_dim;
  module.attr("max_threads") = limit::max_threads;
  module.attr("max_padded_label") = storage::max_padded_label;
  module.attr("label_bytes") = storage::label_bytes;
  module.attr("version") = LINUCB_VERSION;
  module.attr("compiler") = LINUCB_COMPILER;
  module.attr("eigen_version") = eigen_version();
}
