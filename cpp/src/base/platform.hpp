// Every call to the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace linucb::detail::platform {

// The value of an environment variable, or "" if it is not set.
std::string environment(const char* name);
// The CPUs that this process may use, by its affinity and its cgroups' quotas, rounded up.
// Here and below, `root` is the folder that holds /proc and /sys, for tests. Only Linux's limits
// are read.
int cpu_count(const std::string& root = "");
// The bytes of the machine's memory, or the lowest limit of this process's cgroups.
double memory_limit(const std::string& root = "");
// The bytes of this process that no file backs, or 0 if the system does not tell.
double memory_in_use();
void advise_huge_pages(void* block, std::size_t bytes);
std::uint64_t random_key();
// A random number that is the same throughout a process, and another in its forked child.
std::uint64_t process_key();
void in_forked_child(void (*handler)());

}  // namespace linucb::detail::platform
