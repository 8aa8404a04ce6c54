#include "base/threads.hpp"

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/platform.hpp"
#include "linucb/runtime.hpp"

namespace linucb {

using namespace detail;

namespace {

int default_threads() {
  for (const char* name : {"LINUCB_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const std::string text = platform::environment(name);
    if (text.empty()) continue;
    char* end = nullptr;
    const long n = std::strtol(text.c_str(), &end, 10);
    const bool ours = name[0] == 'L';  // OpenMP's may be a list, and is not ours to refuse
    if (n >= 1 && n <= limit::max_threads && (*end == '\0' || !ours)) return static_cast<int>(n);
    if (ours) fail(name, " must be between 1 and ", limit::max_threads, ", got '", text, "'");
  }
  return platform::cpu_count();
}

std::atomic<int>& thread_limit() {
  static std::atomic<int> most{default_threads()};
  return most;
}

// One call of `run_tasks`. Its caller and the pool's helpers take tasks in turn, until one throws.
struct Job {
  void (*task)(const void*, Index);
  const void* context;
  Index count;
  bool watched = Watch::current != nullptr;
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};
  std::shared_mutex running{};  // each helper shares it, except at its polls
  std::mutex turnstile{};       // the caller holds it to keep helpers from running again

  void work() noexcept {
    try {
      for (Index i = next++; i < count; i = next++) task(context, i);
    } catch (...) {
      fail();
    }
  }

  // `work` for a helper. At each poll it waits for any check of the caller's to end.
  void help() noexcept {
    if (!watched) return work();
    std::shared_lock lock(running);
    const auto check = [&] {
      lock.unlock();
      turnstile.lock();
      turnstile.unlock();
      lock.lock();
      if (failed) throw Interrupted();
    };
    const Watch watch(check, 0);
    work();
  }

  // A signal's handler may change what the helpers are reading. The check then throws, and they
  // stop without reading further.
  void check_while_helpers_wait(const Check& check) {
    const std::lock_guard closed(turnstile);
    const std::lock_guard alone(running);
    try {
      check();
    } catch (...) {
      fail();
      error = std::current_exception();  // ahead of any task's
      throw;
    }
  }

  void poll_caller() noexcept {
    try {
      if (!failed) poll();
    } catch (...) {
      fail();
    }
  }

  void fail() noexcept {
    next = count;
    if (!failed.exchange(true)) error = std::current_exception();
  }
};

// Workers sleep until a job wants more helpers. The caller never waits for one to wake.
class Pool {
 public:
  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    if (job_ != nullptr) {
      lock.unlock();
      return job.work();
    }
    const AroundChecks pausing([&job](const Check& check) { job.check_while_helpers_wait(check); });
    start_workers(helpers);
    job_ = &job;
    wanted_ = helpers;
    lock.unlock();
    posted_.notify_all();
    job.work();
    lock.lock();
    wanted_ = 0;
    while (working_ > 0) {
      if (drained_.wait_for(lock, poll_interval) == std::cv_status::no_timeout) continue;
      lock.unlock();
      job.poll_caller();
      lock.lock();
    }
    job_ = nullptr;
  }

  void stop_if_idle() {
    std::unique_lock lock(mutex_);
    if (job_ != nullptr) return;
    std::vector<std::thread> leaving = std::exchange(workers_, {});
    ++shift_;
    lock.unlock();
    posted_.notify_all();
    for (std::thread& worker : leaving) worker.join();
  }

 private:
  void start_workers(int helpers) {
    try {
      while (length(workers_) < helpers) workers_.emplace_back(&Pool::serve, this, shift_);
    } catch (const std::exception&) {
      return;  // the system allows no more threads: those that exist will do
    }
  }

  // A worker's loop. It returns once `stop_if_idle` has ended the shift in which it was started.
  void serve(int shift) {
    try {
      Workspace::of_this_thread();  // now, so that it cannot fail in the middle of a change
    } catch (const std::bad_alloc&) {
      return;
    }
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(lock, [&] { return wanted_ > 0 || shift != shift_; });
      if (shift != shift_) return;
      --wanted_;
      ++working_;
      Job& job = *job_;
      lock.unlock();
      job.help();
      lock.lock();
      if (--working_ == 0) drained_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, drained_;
  Job* job_ = nullptr;
  std::vector<std::thread> workers_;
  int shift_ = 0, wanted_ = 0, working_ = 0;
};

// A pool is never destroyed. A forked child has none of its threads, so it starts another.
Pool& pool() {
  alignas(Pool) static char place[sizeof(Pool)];
  static Pool* current = [] {
    platform::in_forked_child([] { new (&pool()) Pool; });
    return new (place) Pool;
  }();
  return *current;
}

}  // namespace

int get_num_threads() { return thread_limit().load(std::memory_order_relaxed); }

void set_num_threads(Index n) {
  thread_limit() = static_cast<int>(require_between<Index>("n", n, 1, limit::max_threads));
}

void detail::stop_idle_threads() { pool().stop_if_idle(); }

void detail::run_tasks(Index count, int threads, void (*task)(const void*, Index),
                       const void* context) {
  Job job{task, context, count};
  pool().run(job, static_cast<int>(std::min<Index>(threads, count)) - 1);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace linucb
