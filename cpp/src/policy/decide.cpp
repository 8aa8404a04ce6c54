// Policy::decide checks a request, hands its decisions to a search, and gives the results their
// shape. The random streams move on only once every decision has been made.
#include <algorithm>

#include "policy/among_vectors.hpp"
#include "policy/policy.hpp"

namespace linucb::detail {
namespace {

Chances allocate_chances(const CheckedRequest& checked, Output<double>& out) {
  const Wanted wanted = checked.request.wanted;
  if (wanted == Wanted::chances_among && !checked.request.filter.among) {
    fail("these chances need among");
  }
  Index width = 1;
  if (wanted == Wanted::chances) width = checked.arms;
  if (wanted == Wanted::chances_among) width = checked.offered();
  return {out.allocate(checked.decisions, array_size(checked.places(), width)), width, wanted};
}

// Shortens each of m rows from `each` values to its first `kept`.
template <class T>
void shorten_rows(Output<T>& rows, Index m, Index each, Index kept) {
  T* const values = rows.values.data;
  for (Index row = 1; kept < each && row < m; ++row) {
    std::copy_n(values + row * each, kept, values + row * kept);
  }
  rows.values.size = m * kept;
}

}  // namespace

void Policy::decide(const Request& request, Answer& answer) {
  if (!decide_plainly(request, answer)) decide_in_full(request, answer);
}

void Policy::decide_in_full(const Request& request, Answer& answer) {
  // CheckedRequest lets a lone feature vector pass, for `score`.
  if (!shape_.arms && request.axes.ndim == 1) fail("arms must have shape (K, d) or (m, K, d)");
  Exploration how = exploration();
  if (request.filter.epsilon) how.epsilon = checked_epsilon(*request.filter.epsilon);
  DecideCall call(request, shape_, vacancies_, how, streams_);
  const Index m = call.decisions, places = call.places();
  if (request.is_slate && call.is_named && call.is_batch && !request.is_padded()) {
    require_between<Index>("k, for a batch,", request.k, 1, call.arms);
  }
  call.chosen = answer.arms.allocate(m, places);
  if (request.wanted != Wanted::arm) call.chances = allocate_chances(call, answer.chances);

  const bool draws = !call.exploration.is_argmax();
  if (draws) streams_.start_if_unseeded();
  const Index found = call.is_named ? decide_among_named(call) : decide_among_vectors(call);
  if (found == 0 && !request.is_slate) {
    fail("no arm is left to choose: there are none, or among, available and exclude rule out all");
  }
  const bool is_table = request.wants_table();
  for (Index row = 0; draws && found > 0 && !is_table && row < m; ++row) {
    ++streams_[call.member(row)].position;
  }

  shorten_rows(answer.arms, m, places, found);
  answer.arms.axes = request.is_slate ? call.result_axes().with(found) : call.result_axes();
  if (request.wanted == Wanted::arm) return;
  const Index width = call.chances.width;
  shorten_rows(answer.chances, m, places * width, found * width);
  answer.chances.axes = is_table ? answer.arms.axes.with(width) : answer.arms.axes;
}

Index Policy::decide_among_vectors(const DecideCall& call) {
  if (call.decisions > 1 && decide_interleaved(call)) return 1;
  decides_for_some_ = decides_for_some_ || call.decisions < size();
  models_.separate();
  search_.follow(models_);
  return AmongVectors(call, models_, search_).decide();
}

}  // namespace linucb::detail
