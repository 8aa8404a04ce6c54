// Every call to the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace linucb::detail::platform {

// Empty if the variable is not set.
std::string environment(const char* name);
// The CPUs that this process may use.
int cpu_count();
// The bytes of the machine's memory, or the container's limit.
double memory_limit();
void advise_huge_pages(void* block, std::size_t bytes);
std::uint64_t random_key();
// Either handler may be null.
void at_fork(void (*before)(), void (*in_child)());
[[noreturn]] void sleep_forever();

}  // namespace linucb::detail::platform
