// The calls of a vector that have a row for each of several members.
#include "one_model.hpp"

namespace linucb::bindings {
namespace {

using ArmStack = ArmsArray<2, 3>;

// The members that a call names, or all. A vector may grow, so its size is read under the lock.
struct MemberList : Maybe<LabelList> {
  using Maybe::Maybe;
  static bool accepts(handle given) {
    return given.is_none() || LabelList::accepts_integers(given);
  }

  Members members() const { return *this ? Members((*this)->integers) : std::nullopt; }
  Work work(Index rows, Index learned = 0) const {
    return {rows, *this ? std::optional(length((*this)->integers)) : std::nullopt, learned};
  }
  Work work(const ArmStack& given) const { return work(given.cost() + threading::call_rows); }
  // The number of rows, once the arms are known to fit it.
  Index rows(const Policy& policy, const ArmStack& given) const {
    const Index m = *this ? length((*this)->integers) : policy.models().size();
    if (given.ndim < 3 || given.length == m) return m;
    fail("arms must have shape (K, d) or (", m, ", K, d), got ", given.length, " matrices");
  }
};

bool has_row_each(const Mask<2>& available) { return available && available->array.ndim() == 2; }

void require_mask(const Mask<2>& available, Index rows, Index arms) {
  if (!available) return;
  const auto& flags = available->array;
  require_size("available", flags.shape(flags.ndim() - 1), arms, "flags, one for each arm");
  if (has_row_each(available)) {
    require_size("available", flags.shape(0), rows, "rows, one for each decision");
  }
}

object select_each(Guarded& self, const ArmStack& given, const Mask<2>& available,
                   const Exclude& exclude, const MemberList& whose) {
  const Filter filter = filter_of(available, exclude);
  return to_array(self.run(whose.work(given).choosing(), [&](Policy& p) {
    std::vector<Index> best(whose.rows(p, given));
    require_mask(available, length(best), given.each);
    p.select(given.arms, best, filter, given.ndim == 3, whose.members());
    return best;
  }));
}

object choose_each(Guarded& self, const ArmStack& given, const Mask<2>& available,
                   const Exclude& exclude, const MemberList& whose) {
  const Filter filter = filter_of(available, exclude);
  std::vector<Index> best;
  std::vector<double> chances;
  self.run(whose.work(given).choosing(), [&](Policy& p) {
    best.resize(whose.rows(p, given));
    chances.resize(best.size());
    require_mask(available, length(best), given.each);
    p.select(given.arms, best, filter, given.ndim == 3, whose.members(), {chances.data()});
  });
  return py::make_tuple(to_array(std::move(best)), to_array(std::move(chances)));
}

// `evaluate` calls it for any policy with one model, which is then every row's member.
object chances_of_each(Guarded& self, const ArmStack& given, const Mask<2>& available,
                       const Exclude& exclude, const MemberList& whose,
                       const Maybe<Integer>& draws) {
  const Filter filter = filter_of(available, exclude);
  const Index times = self.draws(draws);
  Buffer<double> chances;
  const Index m = self.run(whose.work(given).choosing(times), [&](Policy& p) {
    const Index rows = whose.rows(p, given);
    require_mask(available, rows, given.each);
    chances.resize(result_size(rows, given.each));
    p.probabilities(given.arms, chances, filter, times, given.ndim == 3, whose.members());
    return rows;
  });
  return to_array(std::move(chances), {m, given.each});
}

object top_each(Guarded& self, const ArmStack& given, const Mask<2>& available,
                const Exclude& exclude, const MemberList& whose, const Integer& k) {
  const Filter filter = filter_of(available, exclude);
  Index m = 0;
  std::vector<Index> best = self.run(whose.work(given).choosing(), [&](Policy& p) {
    m = whose.rows(p, given);
    require_mask(available, m, given.each);
    return p.top_k(given.arms, k.value, filter, given.ndim == 3, whose.members(),
                   has_row_each(available));
  });
  const Index each = m > 0 ? length(best) / m : std::min(k.value, given.each);
  return to_array(std::move(best), {m, each});
}

template <Quantity Wanted>
object score_each(Guarded& self, const ArmStack& given, const MemberList& whose) {
  Buffer<double> scores;
  const Index m = self.run(whose.work(given), [&](const Policy& p) {
    const Index rows = whose.rows(p, given);
    scores.resize(result_size(rows, given.each));
    p.evaluate(Wanted, given.arms, scores, given.ndim == 3, whose.members());
    return rows;
  });
  return to_array(std::move(scores), {m, given.each});
}

object learn_each(Guarded& self, const Array<2>& x, const Array<1>& rewards,
                  const Maybe<Array<1>>& weights, const MemberList& whose) {
  const Observations rows{batch_of(x, rewards, weights), "x"};
  self.run(whose.work(threading::update_rows, x.length),
           [&](Policy& p) { p.learn(rows, whose.members()); });
  return py::none();
}

}  // namespace

void bind_vector(PolicyClass& cls) {
  def_round<select_each, select_row>(cls, "select_each", "arms available exclude members");
  def_round<choose_each, choose_row>(cls, "choose_each", "arms available exclude members");
  def_round<top_each, top_rows>(cls, "top_each", "arms available exclude members k");
  def_round<learn_each, learn_rows<Array<1>, Number>>(cls, "learn_each", "x reward weight members");
  cls.def("ucb_each", taking_handles(score_each<Quantity::ucb>))
      .def("chances_of_each", taking_handles(chances_of_each))
      .def("mean_each", taking_handles(score_each<Quantity::mean>))
      .def("width_each", taking_handles(score_each<Quantity::width>));
  cls.def("members", [](Guarded& self) {
    return self.run(0, [](const Policy& policy) { return policy.models().size(); });
  });
  cls.def("member", [](Guarded& self, Index i) {
    return std::make_unique<Guarded>(
        self.run(0, [&](const Policy& all) { return Policy(all, i, 1); }));
  });
  cls.def("grow", [](Guarded& self, Index count) {
    // It may move all the models that there are.
    self.run(std::max<Index>(1, count), [&](Policy& policy) { policy.grow(count); });
  });
}

}  // namespace linucb::bindings
