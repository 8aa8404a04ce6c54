#include <Eigen/Core>
#include <string>

#include "linucb/runtime.hpp"

std::string linucb::eigen_version() {
  const std::string tail =
      std::to_string(EIGEN_MAJOR_VERSION) + "." + std::to_string(EIGEN_MINOR_VERSION);
  return EIGEN_MAJOR_VERSION >= 5 ? tail : std::to_string(EIGEN_WORLD_VERSION) + "." + tail;
}
