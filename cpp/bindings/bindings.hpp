// The parts of the module. python/linucb/_core.pyi gives the types of all that they define.
#pragma once

#include <string_view>

#include "gil.hpp"
#include "results.hpp"

namespace linucb::bindings {

using PolicyClass = py::class_<SharedPolicy>;

constexpr const char* out_of_memory =
    "the system refused more memory; raise this process's limit, such as ulimit -v, "
    "or use fewer models, features or rows at once";

void bind_arm_set(py::module_& module);
PolicyClass bind_policy(py::module_& module);
void bind_entries(py::module_& module, PolicyClass& cls);
void bind_fast_methods(py::module_& module);
void bind_compiled_calls(py::module_& module);
void bind_studies(py::module_& module);

// The rest is in entries.cpp, and serves the fast methods and replay.

// Every argument that one of a policy's three entries may take. One that is left out is null.
struct Arguments {
  handle features, shared, per_arm, models, available, exclude, among, offset, epsilon, k, fill,
      draws, out, reward, weight;
};

// The argument that has this name in a public method or in _core.pyi. Throws if there is none.
handle Arguments::* argument_named(std::string_view name);
Arguments arguments_of(handle features, const py::kwargs& keywords);
bool read_filter(const Arguments& given, LabelledRequest& labelled);

// Each entry returns null, having done nothing, unless all its arguments are native.
object decide(SharedPolicy& self, Wanted wanted, const Arguments& given);
object score(SharedPolicy& self, Quantity quantity, const Arguments& given);
object learn(SharedPolicy& self, const Arguments& given);

}  // namespace linucb::bindings
