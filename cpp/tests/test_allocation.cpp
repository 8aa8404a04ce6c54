// A round allocates nothing once the buffers have grown, and a failed allocation changes nothing.
#include <atomic>
#include <cstdlib>
#include <new>

#include "check.hpp"

namespace {
std::atomic<long> allocations{0}, failing{-1};  // the count, and the number of the one to fail
}

// Everything that allocates, Eigen included, comes through these in glibc.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t size);
// NOLINTEND(bugprone-reserved-identifier)

extern "C" void* malloc(std::size_t size) noexcept {
  return allocations++ == failing ? nullptr : __libc_malloc(size);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocations++ == failing ? nullptr : __libc_memalign(alignment, size);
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

// Fails each allocation of a change in turn.
template <class Policy, class Change>
void is_all_or_nothing(Policy policy, const Change& change) {
  const Policy before = policy;
  for (long n = 0;; ++n) {
    try {
      failing = allocations + n;
      change(policy);
      failing = -1;
      return CHECK(n > 0 && !same(policy, before));
    } catch (const std::bad_alloc&) {
      CHECK(same(policy, before));
    }
  }
}

void failed_allocations_change_nothing() {
  const Matrix x = normals(200, 3);
  std::vector<Index> arms(200);
  std::fill_n(arms.begin(), 100, 1);
  DisjointLinUCB disjoint(3, 2);
  HybridLinUCB hybrid(3, 3, 2);
  VectorLinUCB vector(3, 200);
  is_all_or_nothing(disjoint, [&](auto& p) { p.update(arms, x, x.col(0)); });
  is_all_or_nothing(hybrid, [&](auto& p) { p.update(arms, x, x, x.col(0)); });
  is_all_or_nothing(hybrid, [&](auto& p) { p.add_arm("a label too long to be stored inline"); });
  hybrid.update(arms, x, x, x.col(0));
  is_all_or_nothing(HybridLinUCB(3, 3, 1), [&](auto& p) { p.merge(hybrid); });
  is_all_or_nothing(hybrid, [&](auto& p) { p.forget(0.5); });
  is_all_or_nothing(hybrid, [&](auto& p) { p.reset(); });
  is_all_or_nothing(HybridLinUCB(3, 3, 2), [&](auto& p) { p.restore(hybrid.state()); });
  vector.select(x.topRows(5), arms);  // which interleaves it
  is_all_or_nothing(vector, [&](auto& p) { p.update(x, x.col(0), x.col(1).cwiseAbs().eval()); });
}

}  // namespace

int main() {
  return run({the_count_works, rounds_allocate_nothing, failed_allocations_change_nothing});
}
