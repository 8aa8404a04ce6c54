// The three entries of a policy, for its ordinary methods and its fast ones.
#pragma once

#include <string_view>

#include "bindings.hpp"

namespace linucb::bindings {

// Every argument that an entry may take. Those that are left out are null or None.
struct Arguments {
  handle features, shared, per_arm, models, available, exclude, among, offset, epsilon, k, fill,
      draws, out, reward, weight;
};

// The argument that has this name in a public method or in _core.pyi, or null.
handle Arguments::* argument_named(std::string_view name);

Arguments arguments_of(handle features, const py::kwargs& keywords);
// Reads the parts of a filter that name no arm into the request, and the others into `parts`.
bool read_filter(const Arguments& given, Request& request, NamedParts& parts);

// Each returns null, having done nothing, unless all the arguments are native.
object decide(SharedPolicy& self, Wanted wanted, const Arguments& given);
object score(SharedPolicy& self, Quantity quantity, const Arguments& given);
object learn(SharedPolicy& self, const Arguments& given);

}  // namespace linucb::bindings
