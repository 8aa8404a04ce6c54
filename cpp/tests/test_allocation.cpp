// A round allocates nothing, a small call allocates little, and a failed allocation changes
// nothing.
#include <Eigen/SparseCore>
#include <atomic>
#include <cstdlib>
#include <map>
#include <new>
#include <thread>

#include "api/labelled_policy.hpp"
#include "changes.hpp"

namespace {
std::atomic<long> allocations{0}, failing{-1};  // the count, and the number of the one to fail
std::atomic<std::size_t> allocated_bytes{0};

bool fails(std::size_t size) {
  allocated_bytes += size;
  return allocations++ == failing;
}
}  // namespace

// Everything that allocates, Eigen included, comes through these in glibc.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t size);
// NOLINTEND(bugprone-reserved-identifier)

extern "C" void* malloc(std::size_t size) noexcept {
  return fails(size) ? nullptr : __libc_malloc(size);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return fails(size) ? nullptr : __libc_memalign(alignment, size);
}

namespace {

using namespace linucb;

template <class Round>
long allocations_in_steady_state(const Round& round) {
  for (int t = 0; t < 2048; ++t) round();  // the last refit before 4,096 rows
  const long before = allocations;
  for (int t = 0; t < 2000; ++t) round();
  return allocations - before;
}

TEST_CASE("the count works") {
  CHECK(allocations_in_steady_state([] { CHECK(LinUCB(3, textbook()).gram().size() == 9); }) >=
        3 * 2000L);
}

TEST_CASE("rounds allocate nothing") {
  set_num_threads(2);
  Settings settings = textbook();
  settings.noise = 0.1;
  settings.theta_bound = 1;
  const Matrix few = sphere(10, 16);
  const Matrix many = sphere(40'000, 16);
  const ArmSet set(many);
  const std::vector<Index> exclude{1, 2};
  for (const Arms& arms : {Arms(few), Arms(many.topRows(3000)), Arms(set)}) {
    LinUCB ucb(16, settings);
    LinTS sampler(16, textbook());
    CHECK(allocations_in_steady_state([&] {
            const VectorView x = arms.matrix.row(ucb.select(arms, {{}, exclude}));
            ucb.update(x, x[0]);
            sampler.update(few.row(sampler.select(few)), 1);
          }) == 0);
  }
  DisjointLinUCB disjoint(16, 5, settings);
  HybridLinUCB hybrid(16, 16, 10, textbook());
  VectorLinUCB vector(16, 10, textbook());
  DisjointLinUCB self_tuned(16, 5);
  settings.discount = 0.9;
  LinUCB drifting(16, settings);
  const Vector user = normals(2, 1);
  std::vector<Index> chosen(10);
  CHECK(allocations_in_steady_state([&] {
          disjoint.update(disjoint.select(few.row(0)), few.row(0), 1);
          self_tuned.update(self_tuned.select(few.row(0)), few.row(0), 1);
          hybrid.select(Contexts::one(few.row(0)).with_shared(few), {chosen.data(), 1});
          hybrid.update(chosen[0], few.row(0), few.row(chosen[0]), 1);
          vector.select(few, chosen);
          vector.update(few, few.col(0));
          drifting.update(many.row(drifting.select(Crossed(user, few.leftCols(8)))), 1);
        }) == 0);
}

// The bytes that calls on one or two arms or members allocate, in a policy with k of them.
std::size_t bytes_of_small_calls(Index k) {
  using namespace linucb::detail;
  const Matrix x = normals(2, 4);
  const std::vector<Index> arms{3, 5};
  Eigen::ArrayX<bool> flags = Eigen::ArrayX<bool>::Zero(k);
  flags[3] = flags[5] = true;
  LabelledPolicy labelled(Method::ucb, {4}, Labels(k), textbook());
  const LabelledPolicy one_arm(Method::ucb, {4}, Labels(1), textbook());
  Request slate(Contexts::one(x.row(0)), k);
  slate.is_slate = true;
  slate.k = 2;
  slate.filter.available = {flags.data(), k};
  slate.mask_axes = {1, k};
  Answer answer;
  VectorLinUCB vector(4, k, textbook());
  std::vector<Index> chosen(2);
  vector.select(x, chosen, false, {}, arms);  // the first choice sizes the search's bounds
  const std::size_t before = allocated_bytes;
  labelled.policy().learn({{x, x.col(0)}, {{}, arms}});
  labelled.policy().decide(slate, answer);
  labelled.merge(one_arm);
  labelled.remove(7);
  vector.select(x, chosen, false, {}, arms);
  vector.update(x, x.col(0), {}, arms);
  return allocated_bytes - before;
}

TEST_CASE("small calls allocate little") {
  const std::size_t among_few = bytes_of_small_calls(100);
  CHECK(among_few > 0);
  CHECK(bytes_of_small_calls(100'000) == among_few);
}

// The bytes that learning n sparse rows, and then choosing among them, allocate.
std::size_t bytes_of_sparse_calls(Index n) {
  const Eigen::SparseMatrix<double, Eigen::RowMajor> rows = Matrix::Identity(n, 100).sparseView();
  const Vector rewards = Vector::Ones(n);
  LinUCB policy(100, textbook());
  const std::size_t before = allocated_bytes;
  policy.update(rows, rewards);
  policy.select(rows);
  return allocated_bytes - before;
}

TEST_CASE("a sparse batch allocates nothing for its rows") {
  set_num_threads(1);
  const std::size_t of_few =
      bytes_of_sparse_calls(2500);  // which is more than one chunk of Moments
  CHECK(of_few > 0);
  CHECK(bytes_of_sparse_calls(20'000) == of_few);
}

// Fails a call's allocation number n. A new thread has yet to allocate its working memory too.
Outcome starved(Index n, const std::function<void()>& call) {
  Outcome outcome = Outcome::stopped;
  std::thread([&] {
    failing = allocations + n;
    try {
      call();
      outcome = allocations > failing ? Outcome::went_on : Outcome::too_few_points;
    } catch (const std::bad_alloc&) {
      outcome = Outcome::stopped;
    }
    failing = -1;
  }).join();
  return outcome;
}

TEST_CASE("failed allocations change nothing") {
  std::vector<Index> out;
  std::map<std::string, Index> stops;
  const auto visit = [&](const std::string& name, const auto& policy, const auto& change) {
    stops[name] += require_all_or_nothing(name, policy, change, out, starved);
  };
  set_num_threads(2);
  for_each_change({3, 9, 200}, out, visit);
  for_each_change({30, 3, 6000}, out, visit);  // for the shortlists and the threads
  for (const auto& each : stops) {
    const bool needs_none = each.first == "disjoint select" || each.first == "DisjointLinTS select";
    CHECK_MESSAGE((each.second == 0) == needs_none, each.first);
  }
}

}  // namespace
