// Process-wide settings. LINUCB_NUM_THREADS (else OMP_NUM_THREADS) and LINUCB_ISA give the initial
// values. The defaults are every CPU that the process may use, and the widest instruction set.
#pragma once

#include <string>
#include <vector>

#include "linucb/view.hpp"

namespace linucb {

// The most threads that one call may use. No result depends on it.
int get_num_threads();
void set_num_threads(Index n);

// The most bytes that all policies together keep for searching ArmSets. Past it, a policy searches
// without state of its own. No result depends on it.
Index get_cache_budget();
void set_cache_budget(Index bytes);

// The instruction set in use, and those that this CPU can run, widest first.
std::string instruction_set();
std::vector<std::string> instruction_sets();

// The version of the Eigen that the library was built with.
std::string eigen_version();

}  // namespace linucb
