// The three entries of a policy, for its ordinary methods and its fast ones.
#pragma once

#include <string_view>

#include "bindings.hpp"

namespace linucb::bindings {

// Every argument that an entry may take. Those that are left out are null or None.
struct Arguments {
  handle features, shared, per_arm, models, available, exclude, among, k, fill, draws, out, reward,
      weight;
};

// The argument that has this name in a public method or in _core.pyi, or null.
handle Arguments::* argument_named(std::string_view name);

// Each returns null, having done nothing, unless all the arguments are native.
object decide(SharedPolicy& self, Wanted wanted, const Arguments& given);
object score(SharedPolicy& self, Quantity quantity, const Arguments& given);
object learn(SharedPolicy& self, const Arguments& given);

}  // namespace linucb::bindings
