#pragma once

#include "gil.hpp"
#include "linucb/detail/facade.hpp"
#include "native.hpp"
#include "policy/shared_policy.hpp"

namespace linucb::bindings {

using namespace detail;

// A policy that Python threads may share. None waits for it while holding the GIL.
class Guarded {
 public:
  explicit Guarded(Policy policy)
      : dim(policy.dim()),
        shared_dim(policy.models().shared_dim()),
        ridge(policy.models().prior().ridge()),
        is_vector(policy.is_vector()),
        method(policy.method()),
        shared_(std::move(policy)) {}

  // Returns body(policy), which must not touch Python. If the work is long, the GIL is released. A
  // body that only reads takes a const Policy.
  template <class Body>
  auto run(const Work& work, const Body& body) {
    const auto closed_up = [&](Policy& policy) {
      policy.close_up();
      return body(policy);
    };
    return run_with_vacancies(work, closed_up, std::is_invocable_v<Body, const Policy&>);
  }

  // The same for the calls that Policy allows before `close_up`.
  template <class Body>
  auto run_with_vacancies(const Work& work, const Body& body,
                          bool only_reads = std::is_invocable_v<Body, const Policy&>) {
    if (const SharedPolicy::Brief brief(shared_, work); brief.policy) return body(*brief.policy);
    using Result = std::invoke_result_t<Body, Policy&>;
    if constexpr (std::is_void_v<Result>) {
      without_gil([&] { shared_.run(std::cref(body), only_reads); });
    } else {
      std::optional<Result> result;
      const auto keep = [&](Policy& policy) { result.emplace(body(policy)); };
      without_gil([&] { shared_.run(keep, only_reads); });
      return *std::move(result);
    }
  }

  // As Work::rows, for work that is O(d³) in each model.
  Index cubic() const { return threading::update_rows * (dim + shared_dim); }

  // The draws that a call for chances makes.
  Index draws(const Maybe<Integer>& given) const {
    if (method == Method::ucb) return 1;
    return given ? given->value : default_draws;
  }

  Policy copy() {
    return run(1, [](const Policy& policy) { return policy; });
  }

  const Index dim, shared_dim;
  const double ridge;
  const bool is_vector;
  const Method method;

 private:
  SharedPolicy shared_;
};

using PolicyClass = py::class_<Guarded>;

void bind_arm_set(py::module_& module);
PolicyClass bind_policy(py::module_& module);
void bind_rows(PolicyClass& cls);
void bind_vector(PolicyClass& cls);
void bind_per_arm(PolicyClass& cls);
void bind_drivers(py::module_& module);
void bind_logs(py::module_& module);

}  // namespace linucb::bindings
