#pragma once

#include <vector>

#include "linucb/lin_ucb.hpp"

namespace linucb {

// n independent LinUCB policies that step together.
//
// `arms` is one K × d matrix for all of them or, with `stacked`, n such matrices one below another.
class VectorLinUCB : public detail::Facade {
 public:
  VectorLinUCB(Index dim, Index n, const Settings& settings = {});

  Index size() const;
  Settings settings() const { return Facade::settings(); }  // NOLINT(*-shadowing-*): a copy
  LinUCB operator[](Index i) const;                         // a copy
  std::vector<double> theta() const;                        // n × d, row-major
  std::vector<double> radius() const;
  std::vector<Index> rounds() const;
  using Facade::set_alpha;

  void select(const Arms& arms, Span<Index> out, bool stacked = false);
  // `out` is n × K, row-major.
  void ucb(const Arms& arms, Span<double> out, bool stacked = false) const;
  // Policy i learns row i.
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {});
  void merge(const VectorLinUCB& other);
};

}  // namespace linucb
