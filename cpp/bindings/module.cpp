#include "base/counts.hpp"
#include "bindings.hpp"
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

  watch_forks_and_signals();

  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const UnknownLabel& unknown) {
      py::set_error(PyExc_KeyError, unknown.what());
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError, out_of_memory);
    }
  });

  bind_arm_set(module);
  bind_arguments(module);
  prepare_results();
  PolicyClass policy = bind_policy(module);
  bind_entries(module, policy);
  bind_fast_methods(module);
  bind_compiled_calls(module);
  bind_studies(module);

  module.def("require_memory", require_memory)
      .def("get_num_threads", get_num_threads)
      .def("set_num_threads", set_num_threads)
      .def("get_cache_budget", get_cache_budget)
      .def("set_cache_budget", set_cache_budget)
      .def("cache_bytes", cache_bytes)
      .def("instruction_set", instruction_set)
      .def("instruction_sets", instruction_sets);
  module.def("take_counts", [] {
    const Counts work = std::exchange(counts, {});
    return py::dict("widths"_a = work.widths, "means"_a = work.means, "young"_a = work.young,
                    "ceilings"_a = work.ceilings, "screened"_a = work.screened,
                    "coded"_a = work.coded, "caught_up"_a = work.caught_up, "rough"_a = work.rough,
                    "mostly_zero"_a = work.mostly_zero, "contractions"_a = work.contractions,
                    "block_updates"_a = work.block_updates, "compressed"_a = work.compressed,
                    "batch_choices"_a = work.batch_choices,
                    "interleaved_choices"_a = work.interleaved_choices,
                    "interleaved_updates"_a = work.interleaved_updates,
                    "plain_rows"_a = work.plain_rows, "gil_releases"_a = work.gil_releases);
  });
  module.attr("max_dim") = limit::max_dim;
  module.attr("max_threads") = limit::max_threads;
  module.attr("max_padded_label") = max_padded_label;
  module.attr("version") = LINUCB_VERSION;
  module.attr("compiler") = LINUCB_COMPILER;
  module.attr("eigen_version") = eigen_version();
}
