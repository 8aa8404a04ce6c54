// The limits of a container, read from made-up /proc and /sys folders.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/platform.hpp"
#include "support.hpp"

namespace {

namespace fs = std::filesystem;
namespace platform = linucb::detail::platform;

// A temporary root folder, with this text as /proc/self/cgroup.
class Machine {
 public:
  explicit Machine(const char* own_cgroups) { write(root_ / "proc/self/cgroup", own_cgroups); }
  ~Machine() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
  }

  void set(const char* file, const char* text) const {
    write(root_ / "sys/fs/cgroup" / file, text);
  }
  int cpus() const { return platform::cpu_count(root_); }
  double memory() const { return platform::memory_limit(root_); }

 private:
  static void write(const fs::path& path, const char* text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  fs::path root_ = fs::temp_directory_path() / ("linucb-" + std::to_string(platform::random_key()));
};

int all_cpus() { return Machine("").cpus(); }
double all_memory() { return Machine("").memory(); }

TEST_CASE("a quota is rounded up") {
  const Machine machine("0::/");
  machine.set("cpu.max", "1000 100000");
  CHECK(machine.cpus() == 1);
  machine.set("cpu.max", "200000 200000");
  CHECK(machine.cpus() == 1);
  machine.set("cpu.max", "110000 100000");
  CHECK(machine.cpus() == std::min(2, all_cpus()));
  machine.set("cpu.max", "17592186044415 1000");
  CHECK(machine.cpus() == all_cpus());
}

TEST_CASE("no limit leaves the whole machine") {
  CHECK(all_cpus() >= 1);
  CHECK(all_memory() > 1e8);
  const Machine machine("2:memory:/\n1:cpu:/\n0::/");
  machine.set("cpu/cpu.cfs_quota_us", "-1");
  machine.set("cpu/cpu.cfs_period_us", "100000");
  machine.set("memory/memory.limit_in_bytes", "9223372036854771712");
  for (const char* text : {"max 100000", "max", "", "0 0"}) {
    machine.set("cpu.max", text);
    machine.set("memory.max", text);
    CHECK(machine.cpus() == all_cpus());
    CHECK(machine.memory() == all_memory());
  }
}

TEST_CASE("v2 takes the lowest of its own and its ancestors") {
  const Machine machine("0::/a/b:c/d");
  machine.set("a/other/memory.max", "1000");
  machine.set("a/b:c/d/child/memory.max", "1000");
  machine.set("a/b:c/d/memory.max", "5000");
  CHECK(machine.memory() == 5000);
  machine.set("a/b:c/memory.max", "6000");
  CHECK(machine.memory() == 5000);
  machine.set("a/memory.max", "4000");
  CHECK(machine.memory() == 4000);
  machine.set("memory.max", "3000");
  CHECK(machine.memory() == 3000);

  machine.set("a/b:c/d/cpu.max", "max 100000");
  machine.set("a/cpu.max", "50000 100000");
  CHECK(machine.cpus() == 1);
}

TEST_CASE("v1 follows the path of each controller") {
  const Machine machine("5:memory:/m/n\n4:cpu,cpuacct:/a/b\n3:cpuset:/other\n0::/other");
  machine.set("memory/other/memory.limit_in_bytes", "1000");
  machine.set("memory/m/n/memory.limit_in_bytes", "5000");
  CHECK(machine.memory() == 5000);
  machine.set("memory/m/memory.limit_in_bytes", "4000");
  CHECK(machine.memory() == 4000);

  machine.set("cpu,cpuacct/a/b/cpu.cfs_quota_us", "150000");
  machine.set("cpu,cpuacct/a/b/cpu.cfs_period_us", "100000");
  CHECK(machine.cpus() == std::min(2, all_cpus()));
  machine.set("cpu,cpuacct/a/cpu.cfs_quota_us", "150000");
  machine.set("cpu,cpuacct/a/cpu.cfs_period_us", "200000");
  CHECK(machine.cpus() == 1);
}

TEST_CASE("the hosts path is not under the mount") {
  for (const char* own : {"2:memory:/docker/id\n1:cpuacct,cpu:/docker/id", ""}) {
    const Machine v1(own);
    v1.set("memory/memory.limit_in_bytes", "5000");
    v1.set("cpu/cpu.cfs_quota_us", "100000");
    v1.set("cpu/cpu.cfs_period_us", "100000");
    CHECK(v1.memory() == 5000);
    CHECK(v1.cpus() == 1);
  }
  const Machine v2("0::/docker/id/job");
  v2.set("memory.max", "5000");
  CHECK(v2.memory() == 5000);
  v2.set("job/memory.max", "4000");
  CHECK(v2.memory() == 4000);
}

}  // namespace
