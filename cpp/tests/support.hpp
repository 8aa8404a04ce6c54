// What the C++ tests share: doctest, a comparison of policies, and random data.
#pragma once

#include <doctest.h>

#include <Eigen/Core>
#include <stdexcept>
#include <string>

#include "linucb/linucb.hpp"

#define CHECK_REFUSED(...) CHECK_THROWS_AS(static_cast<void>(__VA_ARGS__), std::invalid_argument)

using linucb::Index;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

// The settings of a policy that does not tune itself: a ridge of 1, and an alpha or a noise of 1.
inline linucb::Settings textbook() {
  linucb::Settings settings;
  settings.ridge = 1;
  return settings;
}

// Whether two Settings or two States are equal in every field that a file holds.
template <class Struct>
bool same_fields(const Struct& a, const Struct& b) {
  bool equal = true;
  Struct::for_each_field([&](const char* /*name*/, auto field) {
    if constexpr (std::is_same_v<decltype(a.*field), const linucb::Settings&>) {
      equal = equal && same_fields(a.*field, b.*field);
    } else {
      equal = equal && a.*field == b.*field;
    }
  });
  return equal;
}

template <class Policy>
bool same(const Policy& a, const Policy& b) {
  linucb::State first = a.state();
  linucb::State second = b.state();
  // Each policy that learns its first row takes an origin of its own, so only their numbers count.
  for (auto* words : {&first.lineage, &second.lineage}) words->assign(words->size(), 0);
  return first.arms == second.arms && same_fields(first, second);
}

// The next n × d standard normals of one fixed stream.
inline Matrix normals(Index n, Index d) {
  static linucb::detail::Random stream;
  Matrix values(n, d);
  stream.fill_normal({values.data(), values.size()});
  return values;
}

inline Matrix sphere(Index n, Index d) { return normals(n, d).rowwise().normalized(); }

inline Vector scores_of(const linucb::LinUCB& policy, const linucb::Arms& arms) {
  Vector scores(arms.matrix.rows);
  policy.ucb(arms, scores);
  return scores;
}
