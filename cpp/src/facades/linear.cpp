// The policies whose arms are feature vectors.
#include "linucb/lin_ts.hpp"
#include "linucb/vector_lin_ucb.hpp"
#include "policy/policy.hpp"

namespace linucb {

using namespace detail;

namespace {

double evaluate_one(const Policy& policy, Quantity quantity, const VectorView& x) {
  double value = 0;
  policy.evaluate(quantity, MatrixView::of_row(x), {&value, 1});
  return value;
}

}  // namespace

const Estimator& LinearFacade::estimator() const { return core().models()[0]; }
Index LinearFacade::rounds() const { return static_cast<Index>(estimator().totals().rows); }
std::vector<double> LinearFacade::theta() const { return core().models().thetas(); }
std::vector<double> LinearFacade::cholesky() const { return estimator().cholesky(); }
std::vector<double> LinearFacade::gram() const { return estimator().gram(); }
double LinearFacade::log_det_ratio() const { return core().models().log_det_ratio(0); }

Index LinearFacade::select(const Arms& arms, const Filter& filter) {
  Index best = 0;
  core().select(arms, {&best, 1}, filter);
  return best;
}
std::vector<Index> LinearFacade::top_k(const Arms& arms, Index k, const Filter& filter) {
  return core().top_k(arms, k, filter);
}
double LinearFacade::mean(const VectorView& x) const {
  return evaluate_one(core(), Quantity::mean, x);
}
double LinearFacade::width(const VectorView& x) const {
  return evaluate_one(core(), Quantity::width, x);
}
void LinearFacade::mean(const Arms& arms, Span<double> out) const {
  core().evaluate(Quantity::mean, arms, out);
}
void LinearFacade::width(const Arms& arms, Span<double> out) const {
  core().evaluate(Quantity::width, arms, out);
}
void LinearFacade::update(const VectorView& x, double reward, double weight) {
  core().learn(0, {Batch::of_row(x, reward, weight), "x"});
}
void LinearFacade::update(const MatrixView& x, const VectorView& rewards,
                          const VectorView& weights) {
  core().learn(0, {{x, rewards, weights}, "x"});
}

LinUCB::LinUCB(Index dim, const Settings& settings)
    : LinearFacade({Method::ucb, {dim}, settings}) {}
double LinUCB::radius() const { return core().models().radii()[0]; }
void LinUCB::best_direction(Span<double> out, double norm) const {
  core().best_direction(out, norm);
}
double LinUCB::ucb(const VectorView& x) const { return evaluate_one(core(), Quantity::ucb, x); }
void LinUCB::ucb(const Arms& arms, Span<double> out) const {
  core().evaluate(Quantity::ucb, arms, out);
}
bool LinUCB::contains(const VectorView& theta) const { return core().contains(theta); }
void LinUCB::optimistic_theta(const VectorView& x, Span<double> out) const {
  core().optimistic_theta(x, out);
}
void LinUCB::merge(const LinUCB& other) { core().merge(other.core()); }

LinTS::LinTS(Index dim, const Settings& settings)
    : LinearFacade({Method::thompson, {dim}, settings}) {}
void LinTS::sample(Span<double> out) { core().sample(out); }
void LinTS::merge(const LinTS& other) { core().merge(other.core()); }

VectorLinUCB::VectorLinUCB(Index dim, Index n, const Settings& settings)
    : Facade({Method::ucb, {dim, n}, settings}) {}
Index VectorLinUCB::size() const { return core().models().size(); }
LinUCB VectorLinUCB::operator[](Index i) const { return LinUCB(Policy(core(), i, 1)); }
std::vector<double> VectorLinUCB::theta() const { return core().models().thetas(); }
std::vector<double> VectorLinUCB::radius() const { return core().models().radii(); }
std::vector<Index> VectorLinUCB::rounds() const { return core().models().rounds(); }
void VectorLinUCB::select(const Arms& arms, Span<Index> out, bool stacked) {
  core().select(arms, out, {}, stacked);
}
void VectorLinUCB::ucb(const Arms& arms, Span<double> out, bool stacked) const {
  core().evaluate(Quantity::ucb, arms, out, stacked);
}
void VectorLinUCB::update(const MatrixView& x, const VectorView& rewards,
                          const VectorView& weights) {
  core().learn_each({{x, rewards, weights}, "x"});
}
void VectorLinUCB::merge(const VectorLinUCB& other) { core().merge(other.core()); }

}  // namespace linucb
