#include "api/cost.hpp"

namespace linucb::detail {
namespace {

// Scoring one row takes about side² products. The 4 stands for the work that does not grow with d.
double side(const Policy& policy) {
  return static_cast<double>(policy.dim() + policy.shape().shared_dim.value_or(0) + 4);
}

// Whether it is brief to score this many pairs of a row and a model.
bool are_few(const Policy& policy, double pairs) {
  constexpr double max_products = 1e6;
  return pairs * side(policy) * side(policy) < max_products;
}

double models_or_one(const Policy& policy) {
  return static_cast<double>(std::max<Index>(1, policy.size()));
}

}  // namespace

bool is_brief(const Policy& policy, Effort effort) {
  if (effort == Effort::brief || effort == Effort::unbounded) return effort == Effort::brief;
  return are_few(
      policy, models_or_one(policy) * (effort == Effort::cubic ? update_rows * side(policy) : 1));
}

bool is_brief(const Policy& policy, const LabelledRequest& labelled) {
  const Request& request = labelled.request;
  const Axes& axes = request.axes;
  const Arms& features = request.features;
  const auto& [one, each] = labelled.members;
  Index m = axes.ndim == 3 ? axes.first : each ? each->size() : one ? 1 : policy.size();
  Index arms = axes.ndim == 3 ? axes.second : features.matrix.rows;
  if (policy.shape().arms) {
    m = axes.ndim == (request.per_arm ? 3 : 2) ? axes.first : 1;
    arms = std::max<Index>(1, policy.size());
  }
  const auto decisions = static_cast<double>(m);
  double pairs = 0;                     // of a row and a model, or other work that takes as long
  if (request.wanted != Wanted::arm) {  // each value in a table of chances counts as one product
    const auto k = static_cast<double>(request.k);
    const auto width = static_cast<double>(request.wanted == Wanted::chances ? arms : 0);
    pairs = decisions * k * (k + width) / (side(policy) * side(policy));
  }
  if (const std::optional<LabelLists>& among = labelled.among) {
    arms = among->labels.size() / std::max<Index>(1, length(among->starts) - 1);
  }

  const auto draws = static_cast<double>(policy.method() == Method::thompson ? request.draws : 1);
  if (policy.shape().arms) {
    return are_few(policy, pairs + (decisions + call_rows) * static_cast<double>(arms) * draws);
  }
  // A crossed item costs 1/p² of a row. The contraction's QR takes pq³ products, or 2q/p rows.
  if (const Index p = features.user.size; p > 0)
    arms = arms / (p * p) + 2 * features.matrix.cols / p;
  if (!policy.is_ready_to_decide()) pairs += models_or_one(policy);
  return are_few(policy, pairs + decisions * static_cast<double>(arms + call_rows) * draws);
}

bool is_brief(const Policy& policy, const Observations& rows) {
  const Discount& discount = policy.models().discount();
  const Index n = rows.batch.x.rows;
  double forgettings = discount ? static_cast<double>(n) : 0;  // at most
  if (discount && discount.is_pooled()) {
    forgettings = static_cast<double>(discount.pooled_due(n)) * models_or_one(policy);
  }
  if (policy.models().tuning()) {
    const double models = policy.shape().arms ? models_or_one(policy) : static_cast<double>(n);
    const bool is_long = !are_few(policy, update_rows * models * side(policy));
    if (is_long && policy.may_tune_on(rows)) return false;
  }
  return are_few(policy, update_rows * (static_cast<double>(n) + forgettings * side(policy)));
}

}  // namespace linucb::detail
