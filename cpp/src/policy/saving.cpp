// A policy as a State, and back.
#include "policy/policy.hpp"

namespace linucb::detail {

State Policy::state() const {
  State state;
  models_.save(all_but(vacancies_.slots(), models_.size()), state);
  state.streams = streams_.save(vacancies_.slots());
  state.lineage = lineage_.save();
  state.initial_settings = with_assigned(initial_settings_);
  if (!shape_.is_open) state.initial_members = initial_shape_.members;
  state.ridge = models_.first_prior()->ridge();
  state.prior = prior().given();
  return state;
}

void Policy::finish_loading(const State& state) {
  streams_.load(state.streams);
  if (const std::optional<Index> n = state.initial_members) {
    if (*n < 1 || *n > shape_.members.value_or(0)) {
      fail("impossible state: it cannot have grown from initial_members=", *n);
    }
    initial_shape_.members = n;
  }
  if (shape_.arms) initial_shape_.arms = length(state.initial_arms);
  if (shape_.is_open) initial_shape_.members = 0;
  if (shape_.is_open && models_.totals(0).rows != 0)
    fail("impossible state: the blank member has rows");
  initial_settings_ = with_assigned(state.initial_settings);
  models_.finish_loading(state);
  lineage_ = Lineage::load(state.lineage);
  // A state without a lineage gets an origin from its content, which is the same at each loading.
  const std::optional<std::uint64_t> origin = lineage_.empty() ? models_.hash() : std::nullopt;
  if (origin) lineage_ = Lineage(*origin);
}

}  // namespace linucb::detail
