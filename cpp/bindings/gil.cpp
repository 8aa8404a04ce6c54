#include "gil.hpp"

#include <pybind11/pybind11.h>

#include <atomic>
#include <thread>

#include "base/counts.hpp"
#include "base/interrupt.hpp"
#include "base/platform.hpp"

namespace linucb::bindings {
namespace {

namespace py = pybind11;
using namespace detail;

std::thread::id main_thread;
// A fork waits for these, so that its child inherits no policy that is locked or half updated.
std::atomic<int> calls_in_flight{0};
// The forks under way. Each holds the GIL while it waits, so none may start while a call needs the
// GIL for the handlers, and no call may ask for it during one.
std::atomic<int> forks{0};
constexpr int in_handlers = -1;

void run_handlers(PyThreadState* thread) {
  if (int none = 0; !forks.compare_exchange_strong(none, in_handlers)) return;
  PyEval_RestoreThread(thread);
  const bool raised = PyErr_CheckSignals() != 0;
  forks = 0;
  PyEval_SaveThread();
  if (raised) throw Interrupted();
}

void take_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // At exit Python ends a daemon thread by unwinding from here. That would release our arrays
    // without the GIL, so the thread sleeps until the process is gone.
    platform::sleep_forever();
  }
}

int note_main_thread(void* /*unused*/) {
  main_thread = std::this_thread::get_id();
  return 0;
}

// A handler that forks cannot wait for the call that it has interrupted.
void before_fork() {
  for (int now = forks; now == in_handlers || !forks.compare_exchange_weak(now, now + 1);
       now = forks) {
    if (now == in_handlers && std::this_thread::get_id() == main_thread) return;
    take_gil(PyEval_SaveThread());
  }
}

void after_fork(bool in_child) {
  if (forks > 0) forks = in_child ? 0 : forks - 1;
  if (in_child) note_main_thread(nullptr);
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  const bool watched = std::this_thread::get_id() == main_thread;
  std::exception_ptr error;
  ++calls_in_flight;
  ++counts.gil_releases;
  PyThreadState* thread = PyEval_SaveThread();
  try {
    std::optional<Watch> watch;
    if (watched) watch.emplace([thread] { run_handlers(thread); });
    work();
  } catch (...) {
    error = std::current_exception();
  }
  --calls_in_flight;
  take_gil(thread);
  if (error && PyErr_Occurred() != nullptr) throw py::error_already_set();
  if (error) std::rethrow_exception(error);
}

void watch_forks_and_signals() {
  using namespace py::literals;
  Py_AddPendingCall(note_main_thread, nullptr);  // which Python makes on that thread
  py::module_::import("os").attr("register_at_fork")(
      "before"_a = py::cpp_function(before_fork),
      "after_in_parent"_a = py::cpp_function([] { after_fork(false); }),
      "after_in_child"_a = py::cpp_function([] { after_fork(true); }));
  const auto wait_for_calls = [] {
    while (calls_in_flight > 0 && forks != in_handlers) std::this_thread::yield();
  };
  platform::at_fork(wait_for_calls, nullptr);
}

}  // namespace linucb::bindings
