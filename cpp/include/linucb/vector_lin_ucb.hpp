#pragma once

#include <vector>

#include "linucb/lin_ucb.hpp"

namespace linucb {

// n independent LinUCB policies, its members, such as one for each user. It inherits some calls
// from Facade, in detail/facade.hpp.
//
// A call makes m decisions: one for each entry of `members`, or by default for each member. `arms`
// is one K × d matrix for all of them or, with `stacked`, m such matrices one below another.
class VectorLinUCB : public detail::Facade {
 public:
  VectorLinUCB(Index dim, Index n, const Settings& settings = {}, const PriorSettings& prior = {});

  Index size() const;  // n
  // A copy of member i, with a random stream of its own. It is const, so that `vector[i].update`,
  // which would change only the copy, does not compile.
  const LinUCB operator[](Index i) const;  // NOLINT(*-const-return-type)
  std::vector<double> theta() const;       // each member's estimate θ̂, n × d and row-major
  std::vector<double> radius() const;      // each member's radius
  std::vector<Index> rounds() const;       // the number of rows that each member has learned
  using Facade::set_alpha;

  // Writes the arm to play in each decision. Throws if the filter leaves a decision no arm.
  void select(const Arms& arms, Span<Index> out, bool stacked = false, const Filter& filter = {},
              const Members& members = {});
  // The k arms to play in each decision, best first. If fewer are left, a slate is padded with
  // `fill`. Without `fill`, all the slates are shorter if they share one filter. If each has its
  // own flags or lists, the call throws.
  std::vector<Index> top_k(const Arms& arms, Index k, bool stacked = false,
                           const Filter& filter = {}, const Members& members = {},
                           std::optional<Index> fill = {});
  // As `top_k`, with the chance that each arm had of its place.
  Slates choose_slate(const Arms& arms, const Places& places, bool stacked = false,
                      const Filter& filter = {}, const Members& members = {});
  // The chance that `top_k` puts each arm in each place, m × k × K. No random stream moves.
  std::vector<double> slate_probabilities(const Arms& arms, const Places& places,
                                          bool stacked = false, const Filter& filter = {},
                                          const Members& members = {});
  // As `select`, and writes the chance that each chosen arm had.
  void choose(const Arms& arms, Span<Index> out, Span<double> probabilities, bool stacked = false,
              const Filter& filter = {}, const Members& members = {});
  // These four write each arm's chance of being selected, its upper bound, its mean and its width.
  // `out` is m × K, row-major. No random stream moves.
  void probabilities(const Arms& arms, Span<double> out, bool stacked = false,
                     const Filter& filter = {}, const Members& members = {});
  void ucb(const Arms& arms, Span<double> out, bool stacked = false,
           const Members& members = {}) const;
  void mean(const Arms& arms, Span<double> out, bool stacked = false,
            const Members& members = {}) const;
  void width(const Arms& arms, Span<double> out, bool stacked = false,
             const Members& members = {}) const;
  // Row i is learned by members[i], or by default by member i. Without `weights`, each row has the
  // weight 1.
  void update(const MatrixView& x, const VectorView& rewards, const VectorView& weights = {},
              const Members& members = {});
  // Adds this many members that have learned nothing. `reset` removes them.
  void grow(Index count);
  // Adds the observations of a vector of the same size, member by member, as LinUCB::merge does.
  void merge(const VectorLinUCB& other);
};

}  // namespace linucb
