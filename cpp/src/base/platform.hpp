// Every call to the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace linucb::detail::platform {

// The value of an environment variable, or "" if it is not set.
std::string environment(const char* name);
// The CPUs that this process may use, by its affinity and its cgroups' quotas, rounded up.
// Only Linux's quotas and limits are read. Tests set `root`, the folder that holds /proc and /sys.
int cpu_count(const std::string& root = "");
// The bytes of the machine's memory, or the lowest limit of this process's cgroups.
double memory_limit(const std::string& root = "");
// The bytes of this process that no file backs, or 0 if the system does not tell.
double memory_in_use();
void advise_huge_pages(void* block, std::size_t bytes);
std::uint64_t random_key();  // from the system's entropy
// A random number that is the same throughout a process, and another in its forked child.
std::uint64_t process_key();
// Has each child that this process forks call the handler first.
void in_forked_child(void (*handler)());

}  // namespace linucb::detail::platform
