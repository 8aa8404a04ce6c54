#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "base/counts.hpp"
#include "base/threads.hpp"

namespace linucb::bindings {
namespace {

namespace py = pybind11;
using namespace detail;

std::thread::id main_thread;
// A fork waits for the calls of other threads, and new calls wait for it, so that its child
// inherits no policy that is locked or half updated.
std::atomic<int> calls{0}, forks{0};
// This thread's share of `calls` and `forks`, so that it never waits for itself, as it would in a
// signal's handler or a fork's hook.
thread_local int own_calls = 0, own_forks = 0;
int generation = 0;  // the number of forks that led to this process

void begin_call() {
  ++calls;
  while (forks > 0 && own_calls + own_forks == 0) {
    --calls;
    std::this_thread::sleep_for(poll_interval);
    ++calls;
  }
  ++own_calls;
}

void take_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // At exit Python ends a daemon thread by unwinding from here. That would release our arrays
    // without the GIL, so the thread sleeps until the process is gone.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// Takes the GIL to run Python's signal handlers, and throws the exception of one that raises.
void run_handlers(PyThreadState* thread) {
  PyEval_RestoreThread(thread);
  const int before = generation;
  std::optional<py::error_already_set> raised;
  if (PyErr_CheckSignals() != 0) raised.emplace();
  const bool is_child = generation != before;  // a forked child lacks the pool's threads
  PyEval_SaveThread();
  if (raised) throw py::error_already_set(*raised);
  if (is_child) {
    throw std::runtime_error("a signal's handler forked, and the child cannot go on with the call");
  }
}

int note_main_thread(void* /*unused*/) {
  main_thread = std::this_thread::get_id();
  return 0;
}

void before_fork() {
  ++forks;
  ++own_forks;
  PyThreadState* thread = PyEval_SaveThread();
  while (calls > own_calls) std::this_thread::sleep_for(poll_interval);
  stop_idle_threads();  // since Python warns of a fork in a process with several threads
  take_gil(thread);
}

void after_fork(bool in_child) {
  --own_forks;
  --forks;
  if (!in_child) return;
  calls = own_calls;
  forks = own_forks;
  ++generation;
  note_main_thread(nullptr);
}

}  // namespace

ReleasedGil::ReleasedGil() {
  if (std::this_thread::get_id() == main_thread) watch_.emplace([this] { run_handlers(thread_); });
  ++counts.gil_releases;
  thread_ = PyEval_SaveThread();
  begin_call();
}

ReleasedGil::~ReleasedGil() {
  --own_calls;
  --calls;
  take_gil(thread_);
}

void watch_forks_and_signals() {
  using namespace py::literals;
  Py_AddPendingCall(note_main_thread, nullptr);  // Python makes the call on its main thread
  const py::module_ os = py::module_::import("os");
  if (!py::hasattr(os, "register_at_fork")) return;  // Windows has no fork
  os.attr("register_at_fork")("before"_a = py::cpp_function(before_fork),
                              "after_in_parent"_a = py::cpp_function([] { after_fork(false); }),
                              "after_in_child"_a = py::cpp_function([] { after_fork(true); }));
}

}  // namespace linucb::bindings
