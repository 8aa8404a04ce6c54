// The parts of the module. python/linucb/_core.pyi gives the types of all that they define.
#pragma once

#include "gil.hpp"
#include "results.hpp"

namespace linucb::bindings {

using PolicyClass = py::class_<SharedPolicy>;

void bind_arm_set(py::module_& module);
PolicyClass bind_policy(py::module_& module);
void bind_entries(py::module_& module, PolicyClass& cls);
void bind_fast_methods(py::module_& module);
void bind_compiled_calls(py::module_& module);
void bind_studies(py::module_& module);

}  // namespace linucb::bindings
