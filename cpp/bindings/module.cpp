#include <pthread.h>

#include <thread>

#include "policy.hpp"

// The symbol by which threadpoolctl knows this library.
extern "C" [[gnu::visibility("default")]] int linucb_get_num_threads() {
  return linucb::get_num_threads();
}

PYBIND11_MODULE(_core, module) {
  using namespace linucb;
  using namespace linucb::bindings;

  // A bad environment variable is an error now, and not in the middle of some later call.
  instruction_set();
  get_num_threads();

  // The forking thread holds the GIL, so no further call can start.
  const auto drain = [] {
    while (calls_in_flight > 0) std::this_thread::yield();
  };
  pthread_atfork(drain, nullptr, nullptr);

  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const UnknownLabel&) {
      raise_current();
    }
  });

  bind_linear(module);
  bind_per_arm(module);
  bind_drivers(module);

  module.def("get_num_threads", &get_num_threads);
  module.def("set_num_threads", [](handle n) { set_num_threads(read_integer(n, "n")); });
  module.def("instruction_set", &instruction_set);
  module.def("instruction_sets", &instruction_sets);
  module.def("take_counts", [] {
    using namespace py::literals;
    const detail::Counts counts = std::exchange(detail::counts, {});
    return py::dict("widths"_a = counts.widths, "means"_a = counts.means,
                    "screened"_a = counts.screened, "compressed"_a = counts.compressed,
                    "batch_choices"_a = counts.batch_choices,
                    "interleaved_choices"_a = counts.interleaved_choices,
                    "interleaved_updates"_a = counts.interleaved_updates,
                    "gil_releases"_a = counts.gil_releases);
  });
  module.attr("version") = LINUCB_VERSION;
  module.attr("compiler") = LINUCB_COMPILER;
  module.attr("eigen_version") = eigen_version();
}
