// The calls of a round for one model whose arms are feature vectors.
#pragma once

#include "arms_array.hpp"
#include "fast_call.hpp"

namespace linucb::bindings {

using ArmRows = ArmsArray<2, 2>;

template <int MostNdim>
Filter filter_of(const Mask<MostNdim>& available, const Exclude& exclude) {
  if (exclude && !exclude->others.empty()) fail("exclude must hold integers");
  return {flags_of(available), exclude ? exclude->integers : Span<const Index>()};
}

// One member of a vector, or the only model of another policy.
class OneModel {
 public:
  OneModel(const Guarded& self, const Maybe<Integer>& member) : number(member ? member->value : 0) {
    if (self.is_vector && !member) fail("members must be one number");
  }
  Members members() const { return Span(&number, 1); }

  const Index number;
};

inline object select_row(Guarded& self, const ArmRows& given, const Mask<1>& available,
                         const Exclude& exclude, const Maybe<Integer>& member) {
  const Filter filter = filter_of(available, exclude);
  const OneModel one(self, member);
  Index best = 0;
  self.run(Work(given.cost(), 1).choosing(),
           [&](Policy& p) { p.select(given.arms, {&best, 1}, filter, false, one.members()); });
  return py::int_(best);
}

inline object top_rows(Guarded& self, const ArmRows& given, const Mask<1>& available,
                       const Exclude& exclude, const Maybe<Integer>& member, const Integer& k) {
  const Filter filter = filter_of(available, exclude);
  const OneModel one(self, member);
  const auto rank = [&](Policy& p) {
    return p.top_k(given.arms, k.value, filter, false, one.members());
  };
  return to_array(self.run(Work(given.cost(), 1).choosing(), rank));
}

inline object choose_row(Guarded& self, const ArmRows& given, const Mask<1>& available,
                         const Exclude& exclude, const Maybe<Integer>& member,
                         const Maybe<Integer>& draws) {
  const Filter filter = filter_of(available, exclude);
  const OneModel one(self, member);
  Choice choice{};
  const Chances chance{&choice.probability, self.draws(draws)};
  self.run(Work(given.cost(), 1).choosing(chance.draws), [&](Policy& p) {
    p.select(given.arms, {&choice.arm, 1}, filter, false, one.members(), chance);
  });
  return py::make_tuple(choice.arm, choice.probability);
}

inline object chances_of_rows(Guarded& self, const ArmRows& given, const Mask<1>& available,
                              const Exclude& exclude, const Maybe<Integer>& member,
                              const Maybe<Integer>& draws) {
  const Filter filter = filter_of(available, exclude);
  const OneModel one(self, member);
  py::array_t<double> chances(given.each);
  const Span<double> out(chances.mutable_data(), given.each);
  const Index times = self.draws(draws);
  self.run(Work(given.cost(), 1).choosing(times), [&](Policy& p) {
    p.probabilities(given.arms, out, filter, times, false, one.members());
  });
  return std::move(chances);
}

// An array, unless there is one row. Python has checked `out`, if it is given.
template <Quantity Wanted>
object score_rows(Guarded& self, const ArmsArray<1, 2>& given, const Maybe<Integer>& member,
                  const Maybe<Contiguous<double, 1>>& out) {
  const OneModel one(self, member);
  const auto fill = [&](Span<double> scores) {
    self.run({given.cost(), 1}, [&](const Policy& p) {
      p.evaluate(Wanted, given.arms, scores, false, one.members());
    });
  };
  if (double score = 0; given.ndim == 1) {
    fill({&score, 1});
    return py::float_(score);
  }
  auto scores = out ? py::array_t<double>(out->array) : py::array_t<double>(given.each);
  fill({scores.mutable_data(), scores.size()});
  return std::move(scores);
}

template <class X, class Values>
object learn_rows(Guarded& self, const X& x, const Values& rewards, const Maybe<Values>& weights,
                  const Maybe<Integer>& member) {
  const Observations rows{batch_of(x, rewards, weights), "x"};
  const OneModel one(self, member);
  const Index n = x.matrix.rows;
  self.run({threading::update_rows * n, 1, n}, [&](Policy& p) {
    require_members(*one.members(), p.models().size());
    p.models().learn(one.number, rows);
  });
  return py::none();
}

}  // namespace linucb::bindings
