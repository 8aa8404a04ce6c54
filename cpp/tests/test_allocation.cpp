// A round allocates nothing once the buffers have grown.
#include <atomic>
#include <cstdlib>
#include <new>

#include "check.hpp"

namespace {
std::atomic<long> allocations{0};
}

// Everything that allocates, Eigen included, comes through these in glibc.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t size);
// NOLINTEND(bugprone-reserved-identifier)

extern "C" void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}

namespace {

using namespace linucb;

template <class Round>
long allocations_in_steady_state(const Round& round) {
  for (int t = 0; t < 2000; ++t) round();
  const long before = allocations;
  for (int t = 0; t < 2000; ++t) round();
  return allocations - before;
}

void the_count_works() {
  CHECK(allocations_in_steady_state([] { CHECK(LinUCB(3).gram().size() == 9); }) >= 3 * 2000L);
}

void rounds_allocate_nothing() {
  set_num_threads(2);
  Settings settings;
  settings.noise = 0.1;
  const Matrix few = sphere(10, 16);
  const Matrix many = sphere(40'000, 16);
  const ArmSet set(many);
  const std::vector<Index> exclude{1, 2};
  for (const Arms arms : {Arms(few), Arms(many.topRows(3000)), Arms(set)}) {
    LinUCB ucb(16, settings);
    LinTS sampler(16);
    CHECK(allocations_in_steady_state([&] {
            const VectorView x = arms.matrix.row(ucb.select(arms, {{}, exclude}));
            ucb.update(x, x[0]);
            sampler.update(few.row(sampler.select(few)), 1);
          }) == 0);
  }
  DisjointLinUCB disjoint(16, 5, settings);
  HybridLinUCB hybrid(16, 16, 10);
  VectorLinUCB vector(16, 10);
  std::vector<Index> chosen(10);
  CHECK(allocations_in_steady_state([&] {
          disjoint.update(disjoint.select(few.row(0)), few.row(0), 1);
          hybrid.select(Contexts::one(few.row(0)).with_shared(few), {chosen.data(), 1});
          hybrid.update(chosen[0], few.row(0), few.row(chosen[0]), 1);
          vector.select(few, chosen);
          vector.update(few, few.col(0));
        }) == 0);
}

}  // namespace

int main() { return run({the_count_works, rounds_allocate_nothing}); }
