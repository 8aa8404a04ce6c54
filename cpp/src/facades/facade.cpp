#include "linucb/detail/facade.hpp"

#include "policy/policy.hpp"

namespace linucb::detail {

Facade::Facade(Policy policy) : policy_(std::make_unique<Policy>(std::move(policy))) {}
Facade::Facade(const Facade& other) : Facade(other.core()) {}
Facade::Facade(Facade&& other) noexcept = default;
Facade::~Facade() = default;

Facade& Facade::operator=(const Facade& other) { return *this = Facade(other); }

// In place, so that references to `settings()`, `arms()` and `radius()` stay valid.
Facade& Facade::operator=(Facade&& other) noexcept {
  if (policy_ && other.policy_ && this != &other) {
    core() = std::move(other.core());
  } else {
    policy_.swap(other.policy_);
  }
  return *this;
}

Index Facade::dim() const { return core().dim(); }
const Settings& Facade::settings() const { return core().settings(); }
void Facade::forget(double keep) { core().forget(keep); }
void Facade::reset() { core().reset(); }
void Facade::reseed(std::uint64_t seed) { core().reseed(seed); }
void Facade::clear_cache() { core().clear_cache(); }
State Facade::state() const { return core().state(); }
void Facade::restore(const State& state) { core().restore(state); }

void Facade::set_alpha(double alpha) {
  Settings changes;
  changes.alpha = alpha;
  core().assign(changes);
}

}  // namespace linucb::detail
