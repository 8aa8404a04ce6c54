#include "base/platform.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

namespace linucb::detail::platform {
namespace {

int machine_cpus() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }

double machine_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : HUGE_VAL;
#else
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
#endif
}

}  // namespace

#ifdef __linux__
namespace {

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// The file's number at this position. 0 if there is none, as when the file says "max".
double number_in(const std::string& path, int position = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= position; ++i) {
    if (!(file >> word)) return 0;
  }
  return std::strtod(word.c_str(), nullptr);
}

// The folders of this process's cgroup and of its ancestors, for a controller of cgroup v1, or
// for v2 if `controller` is empty.
std::vector<std::string> cgroups(const std::string& root, const std::string& controller) {
  const std::string mounts = root + "/sys/fs/cgroup/";
  std::string mount = mounts + controller, path;
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id, names, rest;  // as in "4:cpu,cpuacct:/a/b"
  while (getline(file, id, ':') && getline(file, names, ':') && getline(file, rest)) {
    if (("," + names + ",").find("," + controller + ",") == std::string::npos) continue;
    if (exists(mounts + names)) mount = mounts + names;
    path = rest;
  }
  // Without a cgroup namespace, a container mounts its own cgroup but sees the host's path to it.
  while (!path.empty() && !exists(mount + path)) path.erase(0, path.find('/', 1));

  std::vector<std::string> folders{mount};
  for (std::size_t end = 0; end < path.size();) {
    end = path.find('/', end + 1);
    folders.push_back(mount + path.substr(0, end));
  }
  return folders;
}

int schedulable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : machine_cpus();
}

}  // namespace

int cpu_count(const std::string& root) {
  double cpus = schedulable_cpus();
  const auto apply_quota = [&](double quota, double period) {
    if (quota > 0 && period > 0) cpus = std::min(cpus, std::ceil(quota / period));
  };
  for (const std::string& folder : cgroups(root, "")) {
    apply_quota(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
  }
  for (const std::string& folder : cgroups(root, "cpu")) {
    apply_quota(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
  }
  return static_cast<int>(cpus);
}

double memory_limit(const std::string& root) {
  double limit = machine_memory();
  const auto apply_limit = [&](double bytes) {
    if (bytes > 0) limit = std::min(limit, bytes);
  };
  for (const std::string& folder : cgroups(root, "")) {
    apply_limit(number_in(folder + "/memory.max"));
  }
  for (const std::string& folder : cgroups(root, "memory")) {
    apply_limit(number_in(folder + "/memory.limit_in_bytes"));
  }
  return limit;
}

double memory_in_use() {
  const double pages = number_in("/proc/self/statm", 1) - number_in("/proc/self/statm", 2);
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}
#else
int cpu_count(const std::string& /*root*/) { return machine_cpus(); }
double memory_limit(const std::string& /*root*/) { return machine_memory(); }
double memory_in_use() { return 0; }
#endif

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

std::uint64_t random_key() {
  thread_local std::random_device system;  // opening it takes longer than building a policy
  return (std::uint64_t{system()} << 32U) | system();
}

std::uint64_t process_key() {
  static std::uint64_t key = [] {
    in_forked_child([] { key = random_key(); });
    return random_key();
  }();
  return key;
}

void in_forked_child([[maybe_unused]] void (*handler)()) {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, handler);
#endif
}

}  // namespace linucb::detail::platform
