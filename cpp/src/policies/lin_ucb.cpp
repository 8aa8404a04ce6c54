#include "linucb/lin_ucb.hpp"

#include <algorithm>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "linucb/detail/radius.hpp"
#include "memory.hpp"
#include "search/ball.hpp"
#include "search/scan.hpp"

namespace linucb {

using namespace detail;

LinUCB::LinUCB(Index dim, const Settings& settings)
    : LinearModel(dim, settings, settings.ties == Ties::random) {}

void LinUCB::set_alpha(double alpha) {
  assign_alpha(settings_, alpha);
  radius_ = alpha;
}

Index LinUCB::rank(const Arms& arms, Index k, const Filter& filter, Index* out) {
  require_columns(arms.matrix);
  const bool random = settings_.ties == Ties::random;
  Ranking ranking(k, arms.matrix.rows, filter, random ? &random_ : nullptr);
  search_.rank(estimator_, radius_, arms, ranking);
  const Index count = ranking.finish(out);
  if (random && count > 0) ++random_.position;
  return count;
}

Index LinUCB::select(const Arms& arms, const Filter& filter) {
  Index best = 0;
  if (rank(arms, 1, filter, &best) == 0) fail_no_arm();
  return best;
}

std::vector<Index> LinUCB::top_k(const Arms& arms, Index k, const Filter& filter) {
  std::vector<Index> best = room_for_top(k, arms.matrix.rows);
  best.resize(rank(arms, k, filter, best.data()));
  return best;
}

void LinUCB::best_direction(Span<double> out, double norm) const {
  require_size("out", out.size, dim(), "values");
  require_between("norm", norm, 0.0, 1e100);
  best_unit_vector(estimator_, radius_, out);
  for (double& value : out) value *= norm;
}

double LinUCB::ucb(const VectorView& x) const { return evaluate(Quantity::ucb, x); }

void LinUCB::ucb(const Arms& arms, Span<double> out) const {
  evaluate(Quantity::ucb, arms.matrix, out);
}

bool LinUCB::contains(const VectorView& theta) const {
  require_size("theta", theta.size, dim(), "values");
  require_finite("theta", MatrixView::of_row(theta));
  return within(estimator_.distance(theta), radius_);
}

// θ̂ + r·Wᵀu, where u = Wx/‖Wx‖.
void LinUCB::optimistic_theta(const VectorView& x, Span<double> out) const {
  require_size("x", x.size, dim(), "features");
  require_size("out", out.size, dim(), "values");
  require_finite("x", MatrixView::of_row(x));
  std::vector<double> direction(dim());
  std::vector<double> u(padded(dim()));
  copy(x, direction.data());
  if (std::any_of(direction.begin(), direction.end(), [](double value) { return value != 0; })) {
    normalise(direction);
    estimator_.whiten(direction.data(), u.data());
    normalise(u);
  }
  estimator_.unwhiten(u.data(), out.data);
  for (Index j = 0; j < dim(); ++j) out[j] = estimator_.theta()[j] + radius_ * out[j];
}

}  // namespace linucb
