// The little that the C++ tests need: a check, a runner and random data.
#pragma once

#include <Eigen/Core>
#include <cstdio>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include "linucb/linucb.hpp"

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

using linucb::Index;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

inline void check(bool holds, const char* text, int line) {
  if (!holds) throw std::runtime_error("line " + std::to_string(line) + ": " + text);
}

template <class Call>
bool is_refused(const Call& call) {
  try {
    call();
  } catch (const std::invalid_argument&) {
    return true;
  }
  return false;
}

template <class Policy>
bool same(const Policy& a, const Policy& b) {
  const linucb::State first = a.state();
  const linucb::State second = b.state();
  bool equal = first.arms == second.arms;
  linucb::detail::for_each_saved_field(
      [&](auto, auto field) { equal &= first.*field == second.*field; });
  return equal;
}

// The next n × d standard normals of one fixed stream.
inline Matrix normals(Index n, Index d) {
  static linucb::detail::Random stream;
  Matrix values(n, d);
  stream.fill_normal({values.data(), values.size()});
  return values;
}

inline Matrix sphere(Index n, Index d) { return normals(n, d).rowwise().normalized(); }

inline int run(std::initializer_list<void (*)()> tests) noexcept {
  try {
    std::printf("on %s\n", linucb::instruction_set().c_str());
    for (const auto test : tests) test();
    return 0;
  } catch (const std::exception& error) {
    std::printf("failed: %s\n", error.what());
    return 1;
  }
}
