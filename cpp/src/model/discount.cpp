// How a bank learns a batch within which it is due to forget.
#include "model/bank.hpp"

namespace linucb::detail {

// Counted once for each model that forgets.
Index ModelBank::forgettings(const Lesson& lesson) const {
  if (discount_.is_pooled()) return discount_.pooled_due(lesson.size()) * size();
  Index count = 0;
  for (const Group& group : lesson.groups) {
    count += discount_.due(totals(group.model), group.rows.count);
  }
  return count;
}

void ModelBank::learn_and_forget_in_turn(const Lesson& lesson) {
  for (Index i = 0; i < lesson.size(); ++i) {
    const Index place = lesson.place_of(i);
    learn_row(place, lesson.rows, i);
    discount_.count(1);
    if (!discount_.is_due(totals(place))) continue;
    if (discount_.is_pooled()) {
      forget_in_place(discount_.keep());
    } else {
      separate_[place].forget(discount_.keep());
    }
  }
  if (discount_.is_pooled()) return set_radius(radius_);
  for (const Group& group : lesson.groups) update_radius(group.place);
}

// Forgetting scales each past row's weight. So a model may forget once, for the whole batch, and
// then learn each row at the weight that the later forgettings would have left it.
void ModelBank::forget_and_learn_reweighted(const Lesson& lesson) {
  const Batch& batch = lesson.rows.batch;
  const bool pooled = discount_.is_pooled();
  Buffer<double> weights(lesson.size());
  Observations reweighted = lesson.rows;
  reweighted.batch.weights = weights;
  if (pooled) forget_in_place(discount_.keep(discount_.pooled_due(lesson.size())));

  for (Group& group : lesson.groups) {
    const Totals& own = totals(group.place);
    const Index times = discount_.due(own, pooled ? lesson.size() : group.rows.count);
    if (!pooled) separate_[group.place].forget(discount_.keep(times));
    group.totals = {};
    for (Index j = 0; j < group.rows.count; ++j) {
      const Index i = group.rows[j];
      poll(50);
      weights[i] = batch.weight(i) * discount_.keep(times - discount_.due(own, pooled ? i : j));
      group.totals.add(row_totals(reweighted.batch, i, reweighted.argument));
    }
  }
  learn_without_forgetting({reweighted, lesson.groups, lesson.models});
  if (pooled) set_radius(radius_);
}

}  // namespace linucb::detail
