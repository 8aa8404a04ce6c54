#include "threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "errors.hpp"
#include "linucb/runtime.hpp"

namespace linucb {
namespace {

constexpr int max_threads = 1024;

int default_threads() {
  for (const char* name : {"LINUCB_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(name);
    if (text == nullptr || *text == '\0') continue;
    char* end = nullptr;
    const long n = std::strtol(text, &end, 10);
    const bool ours = name[0] == 'L';  // OpenMP's may be a list, and is not ours to refuse
    if (n >= 1 && n <= max_threads && (*end == '\0' || !ours)) return static_cast<int>(n);
    if (ours) detail::fail(name, " must be between 1 and ", max_threads, ", got '", text, "'");
  }
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::atomic<int>& thread_limit() {
  static std::atomic<int> limit{default_threads()};
  return limit;
}

struct Job {
  void (*task)(const void*, Index);
  const void* context;
  Index count;
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void work() noexcept {
    try {
      for (Index i = next++; i < count; i = next++) task(context, i);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

// Workers sleep until a job has a free seat. The caller never waits for one to wake.
class Pool {
 public:
  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    if (job_ != nullptr) {
      lock.unlock();
      return job.work();
    }
    hire(helpers);
    job_ = &job;
    seats_ = helpers;
    lock.unlock();
    posted_.notify_all();
    job.work();
    lock.lock();
    seats_ = 0;
    drained_.wait(lock, [this] { return working_ == 0; });
    job_ = nullptr;
  }

 private:
  void hire(int helpers) {
    try {
      for (; workers_ < helpers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // the system allows no more threads: those that exist will do
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(lock, [this] { return seats_ > 0; });
      --seats_;
      ++working_;
      Job& job = *job_;
      lock.unlock();
      job.work();
      lock.lock();
      if (--working_ == 0) drained_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, drained_;
  Job* job_ = nullptr;
  int workers_ = 0, seats_ = 0, working_ = 0;
};

// A pool is never destroyed. A forked child has none of its threads, so it starts another.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&pool()) Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

int get_num_threads() { return thread_limit().load(std::memory_order_relaxed); }

void set_num_threads(Index n) {
  thread_limit() = static_cast<int>(detail::require_between<Index>("n", n, 1, max_threads));
}

int detail::threads_for(double cycles) {
  constexpr double share = 2e5;  // several times what it costs to wake a thread
  if (cycles < 2 * share) return 1;
  return static_cast<int>(std::min<double>(get_num_threads(), cycles / share));
}

void detail::run_tasks(Index count, int threads, void (*task)(const void*, Index),
                       const void* context) {
  Job job{task, context, count};
  pool().run(job, static_cast<int>(std::min<Index>(threads, count)) - 1);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace linucb
