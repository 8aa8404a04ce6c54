// The policies with a model for each arm.
#include "linucb/disjoint_lin_ucb.hpp"
#include "linucb/hybrid_lin_ucb.hpp"
#include "policy/policy.hpp"

namespace linucb {

using namespace detail;

const Labels& PerArmFacade::arms() const { return core().arms(); }
std::vector<Index> PerArmFacade::rounds() const { return core().models().rounds(); }
const std::vector<double>& PerArmFacade::radius() const { return core().models().radii(); }
std::vector<double> PerArmFacade::theta() const { return core().models().thetas(); }
void PerArmFacade::add_arm(const Label& label) { core().add_arm(label); }
void PerArmFacade::remove_arm(Index arm) { core().remove_arm(arm); }

void PerArmFacade::select(const Contexts& contexts, Span<Index> out, const Filter& filter) {
  core().select(contexts, out, filter);
}
std::vector<Index> PerArmFacade::top_k(const Contexts& contexts, Index k, const Filter& filter) {
  return core().top_k(contexts, k, filter);
}
void PerArmFacade::ucb(const Contexts& contexts, Span<double> out) const {
  core().evaluate(Quantity::ucb, contexts, out);
}
void PerArmFacade::mean(const Contexts& contexts, Span<double> out) const {
  core().evaluate(Quantity::mean, contexts, out);
}
void PerArmFacade::width(const Contexts& contexts, Span<double> out) const {
  core().evaluate(Quantity::width, contexts, out);
}

DisjointLinUCB::DisjointLinUCB(Index dim, const Labels& arms, const Settings& settings)
    : PerArmFacade({Method::ucb, {dim, {}, arms}, settings}) {}
Index DisjointLinUCB::select(const VectorView& context, const Filter& filter) {
  Index best = 0;
  select(Contexts::one(context), {&best, 1}, filter);
  return best;
}
void DisjointLinUCB::update(Index arm, const VectorView& context, double reward, double weight) {
  core().learn(arm, {Batch::of_row(context, reward, weight), "context"});
}
void DisjointLinUCB::update(Span<const Index> arms, const MatrixView& contexts,
                            const VectorView& rewards, const VectorView& weights) {
  core().learn(arms, {{contexts, rewards, weights}, "context"});
}
void DisjointLinUCB::merge(const DisjointLinUCB& other) { core().merge(other.core()); }

HybridLinUCB::HybridLinUCB(Index dim, Index shared_dim, const Labels& arms,
                           const Settings& settings)
    : PerArmFacade({Method::ucb, {dim, {}, arms, shared_dim}, settings}) {}
Index HybridLinUCB::shared_dim() const { return core().models().shared_dim(); }
std::vector<double> HybridLinUCB::shared_theta() const { return core().models().shared_theta(); }
void HybridLinUCB::update(Index arm, const VectorView& context, const VectorView& shared,
                          double reward, double weight) {
  core().learn(arm,
               {Batch::of_row(context, reward, weight), "context", MatrixView::of_row(shared)});
}
void HybridLinUCB::update(Span<const Index> arms, const MatrixView& contexts,
                          const MatrixView& shared, const VectorView& rewards,
                          const VectorView& weights) {
  core().learn(arms, {{contexts, rewards, weights}, "context", shared});
}
void HybridLinUCB::merge(const HybridLinUCB& other) { core().merge(other.core()); }

}  // namespace linucb
