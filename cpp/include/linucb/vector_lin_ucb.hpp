#pragma once

#include <vector>

#include "linucb/lin_ucb.hpp"

namespace linucb {

// n independent LinUCB policies, such as one for each user.
//
// A call has m rows: one for each of `members`, or by default for each policy. `arms` is one K × d
// matrix for all the rows or, with `stacked`, m such matrices one below another.
class VectorLinUCB : public detail::Facade {
 public:
  VectorLinUCB(Index dim, Index n, const Settings& settings = {}, const PriorSettings& prior = {});

  Index size() const;
  // A copy with a random stream of its own. It is const, so that `vector[i].update` cannot teach a
  // temporary.
  const LinUCB operator[](Index i) const;  // NOLINT(*-const-return-type)
  std::vector<double> theta() const;       // n × d, row-major
  std::vector<double> radius() const;
  std::vector<Index> rounds() const;
  using Facade::set_alpha;

  void select(const Arms& arms, Span<Index> out, bool stacked = false, const Filter& filter = {},
              const Members& members = {});
  // k arms for each row, best first. If fewer are left, the rest are `fill`. Without it every
  // row gets that many, which is an error if each row has its own flags or lists.
  std::vector<Index> top_k(const Arms& arms, Index k, bool stacked = false,
                           const Filter& filter = {}, const Members& members = {},
                           std::optional<Index> fill = {});
  // What `top_k` would give, with its chances; and K chances for each place of each row.
  Slates choose_slate(const Arms& arms, const Places& places, bool stacked = false,
                      const Filter& filter = {}, const Members& members = {});
  std::vector<double> slate_probabilities(const Arms& arms, const Places& places,
                                          bool stacked = false, const Filter& filter = {},
                                          const Members& members = {});
  // What `select` would pick, and the chance of each pick.
  void choose(const Arms& arms, Span<Index> out, Span<double> probabilities, bool stacked = false,
              const Filter& filter = {}, const Members& members = {});
  // In these four `out` is m × K, row-major. The random streams do not move.
  void probabilities(const Arms& arms, Span<double> out, bool stacked = false,
                     const Filter& filter = {}, const Members& members = {});
  void ucb(const Arms& arms, Span<double> out, bool stacked = false,
           const Members& members = {}) const;
  void mean(const Arms& arms, Span<double> out, bool stacked = false,
            const Members& members = {}) const;
  void width(const Arms& arms, Span<double> out, bool stacked = false,
             const Members& members = {}) const;
  // Each row is learned by its member.
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {},
              const Members& members = {});
  // Adds this many blank members, which `reset` removes.
  void grow(Index count);
  void merge(const VectorLinUCB& other);
};

}  // namespace linucb
