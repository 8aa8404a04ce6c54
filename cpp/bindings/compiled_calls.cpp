// The C functions through which a loop that Numba has compiled calls a policy, for one decision or
// row. They throw nothing and never touch Python, so they run with the GIL or without it. Unlike
// other calls, they may wait for a policy while holding the GIL. That cannot deadlock, since a long
// call unlocks the policy before it takes the GIL to check for signals: see SharedPolicy.
//
// python/linucb/_numba/calls.py mirrors Status, Call and the table. Cached loops have those layouts
// built in, so a change to one must also raise LAYOUT, in values.py.
#include <cstdio>

#include "bindings.hpp"

namespace linucb::bindings {
namespace {

enum class Status : std::uint8_t { done, bad_input, no_memory, failed };

// What every function takes: a policy, and features that are either a set or an array.
struct Call {
  SharedPolicy* policy;
  const ArmSet* set;
  Index policy_columns, set_columns;  // a hash of the column names, or 0 for none
  const char* data;
  Index itemsize, ndim;
  Index rows, cols, row_stride, col_stride;  // a vector is one row; strides count bytes
  // Set if the call fails, and valid until the next failure on this thread.
  const char* message;
};

Status failure(Call& call, Status status, const char* message) noexcept {
  thread_local char kept[512];
  std::snprintf(kept, sizeof(kept), "%s", message);
  call.message = kept;
  return status;
}

template <class Body>
Status status_of(Call& call, const Body& body) noexcept {
  try {
    body();
    return Status::done;
  } catch (const std::invalid_argument& error) {
    return failure(call, Status::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return failure(call, Status::no_memory, out_of_memory);
  } catch (const std::exception& error) {
    return failure(call, Status::failed, error.what());
  }
}

MatrixView matrix_of(const Call& call) {
  const auto offsets =
      reinterpret_cast<std::intptr_t>(call.data) | call.row_stride | call.col_stride;
  if ((offsets & (call.itemsize - 1)) != 0) {
    fail("the array is not aligned, as happens in a packed record; pass a copy");
  }
  const auto view = [&](const auto* first) {
    constexpr Index size = sizeof(*first);
    return MatrixView(first, call.rows, call.cols, call.row_stride / size, call.col_stride / size);
  };
  return call.itemsize == sizeof(float) ? view(reinterpret_cast<const float*>(call.data))
                                        : view(reinterpret_cast<const double*>(call.data));
}

Request request_of(const Call& call, bool per_arm) {
  if (call.policy->shape.arms && call.ndim != (per_arm ? 2 : 1)) {
    fail("in compiled code, context must have shape (d,), or with per_arm=True (K, d)");
  }
  if (call.set_columns != 0 && call.policy_columns != 0 &&
      call.set_columns != call.policy_columns) {
    fail("arms must have the columns that the policy learned from, in the same order");
  }
  Request request = call.set != nullptr ? Request(*call.set) : Request(matrix_of(call));
  if (call.ndim == 1) request.axes = {1, call.cols};
  request.per_arm = per_arm;
  return request;
}

void decide(const Call& call, const Request& request, Answer& answer) {
  if (!call.policy->shape.arms && call.ndim != 2) fail("arms must have shape (K, d)");
  call.policy->run([&](LabelledPolicy& labelled) { labelled.policy().decide(request, answer); });
}

Status select_arm(Call* call, Index per_arm, Index* arm) noexcept {
  return status_of(*call, [&] {
    Answer answer{Span(arm, 1)};
    decide(*call, request_of(*call, per_arm != 0), answer);
  });
}

Status choose_arm(Call* call, Index per_arm, Index draws, Index* arm, double* chance) noexcept {
  return status_of(*call, [&] {
    Request request = request_of(*call, per_arm != 0);
    request.wanted = Wanted::arm_and_chance;
    request.draws = draws;
    Answer answer{Span(arm, 1), Span(chance, 1)};
    decide(*call, request, answer);
  });
}

// How many values `score_means` gives.
Status count_arms(Call* call, Index* count) noexcept {
  return status_of(*call, [&] {
    if (call->policy->shape.arms) {
      *count = call->policy->run([](const LabelledPolicy& p) { return p.policy().size(); });
    } else {
      *count = call->set != nullptr ? call->set->size() : call->rows;
    }
  });
}

Status score_means(Call* call, Index per_arm, Index count, double* out) noexcept {
  return status_of(*call, [&] {
    const Request request = request_of(*call, per_arm != 0);
    Output<double> means(Span(out, count));
    call->policy->run([&](const LabelledPolicy& labelled) {
      labelled.policy().score(Quantity::mean, request, means);
    });
  });
}

// `arm` is ignored unless the policy has named arms.
Status learn_row(Call* call, Index arm, double reward, double weight) noexcept {
  return status_of(*call, [&] {
    SharedPolicy& shared = *call->policy;
    shared.require_changeable();
    if (call->ndim != 1) fail("in compiled code, update takes one row, of shape (d,)");
    Observations rows{Batch::of_row(matrix_of(*call).row(0), reward, weight)};
    if (shared.shape.arms) rows.models.one = arm;
    shared.run([&](LabelledPolicy& labelled) { labelled.policy().learn(rows); });
  });
}

template <auto... Functions>
void* const table[] = {reinterpret_cast<void*>(Functions)...};

template <class T>
std::uintptr_t address_of(const T* object) {
  return reinterpret_cast<std::uintptr_t>(object);
}

}  // namespace

void bind_compiled_calls(py::module_& module) {
  module.attr("compiled_calls") =
      address_of(table<select_arm, choose_arm, count_arms, score_means, learn_row>);
  module.def("address_of", [](const SharedPolicy& policy) { return address_of(&policy); })
      .def("address_of", [](const ArmSet& set) { return address_of(&set); });
}

}  // namespace linucb::bindings
