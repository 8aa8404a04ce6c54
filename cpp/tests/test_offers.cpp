// Lists of arms, offsets and slates in the forms that C++ gives them, and sets with IDs. The arrays
// have no spare room, so a sanitizer sees any read past their ends.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "arms/catalogue.hpp"
#include "search/offsets.hpp"
#include "support.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;
using Positions = std::vector<Index>;

Positions best_of(const Vector& scores, Positions arms, Index k) {
  std::sort(arms.begin(), arms.end(), [&](Index a, Index b) { return scores[a] > scores[b]; });
  arms.resize(k);
  return arms;
}

TEST_CASE("a live row and its position follow from each other") {
  constexpr Index rows = 70'000;
  Random random;
  for (const double share : {0.0, 0.001, 0.5, 0.999, 1.0}) {
    Positions gone;  // which leave some pages empty
    for (Index row = 0; row < 60'000; ++row) {
      if ((row < 15'000 || row > 35'000) && random.uniform() < share) gone.push_back(row);
    }
    const Index half = length(gone) / 2;
    const Retired retired = Retired().with({gone.data() + half, length(gone) - half}).with(gone);
    REQUIRE(retired.list() == gone);
    bool are_right = true;
    for (Index row = 0, live = 0; row < rows; ++row) {
      are_right = are_right && retired.live_before(row) == live;
      if (!retired(row)) are_right = are_right && retired.live_row(live++) == row;
    }
    CHECK(are_right);
  }
}

TEST_CASE("no rounding lets an offset lift an arm past its bounds") {
  Random random;
  const auto number = [&] {
    return std::ldexp(random.uniform() - 0.5, static_cast<int>(random.below(70)));
  };
  bool hold = true;
  for (int trial = 0; trial < 200'000; ++trial) {
    const std::vector<double> values{number(), number()};
    const Offsets offsets{values, {}, std::max(values[0], values[1])};
    const double score = trial % 2 == 0 ? number() : number() - values[0];
    const double least = offsets.lowered(score + values[0]);
    hold = hold && score >= least && offsets.ceiling(score, 0) >= least;
  }
  CHECK(hold);
}

TEST_CASE("each row of a batch has its own lists and offsets") {
  const Matrix x = sphere(2000, 24);
  const Matrix offsets = 0.1 * normals(2, 2000);
  VectorLinUCB vector(24, 2, textbook());
  vector.update(x.topRows(2), x.col(0).head(2));
  Matrix scores(2, 2000);
  vector.ucb(x, {scores.data(), scores.size()});
  scores += offsets;

  const Positions among{1999, 7, 0, 3, 8, 1500, 2};
  const Positions among_starts{0, 4, 7};
  const Positions exclude{8};
  const Positions exclude_starts{0, 0, 1};
  const Filter filter{{}, exclude,        among,       {offsets.data(), offsets.size()},
                      {}, exclude_starts, among_starts};
  Positions expected = best_of(scores.row(0), {1999, 7, 0, 3}, 3);
  for (const Index arm : best_of(scores.row(1), {1500, 2}, 2)) expected.push_back(arm);
  expected.push_back(-1);
  const ArmSet set = ArmSet(x.topRows(1000)).extended(x.bottomRows(1000));
  for (const Arms& arms : {Arms(x), Arms(set)}) {
    CHECK(vector.top_k(arms, 3, false, filter, {}, -1) == expected);
    CHECK_REFUSED(vector.top_k(arms, 3, false, filter));
  }
  Filter wrong = filter;
  const Positions past_the_end{0, 4, 8};
  wrong.among_starts = past_the_end;
  CHECK_REFUSED(vector.top_k(x, 1, false, wrong));
}

TEST_CASE("a slate has the chances of its table") {
  const Matrix x = sphere(6, 3);
  const Positions among{5, 1, 2};
  Filter filter;
  filter.among = among;
  filter.epsilon = 0.4;
  const auto check = [](const std::vector<double>& table, const Slates& slate) {
    REQUIRE(table.size() == 4 * 6);
    CHECK(std::abs(std::accumulate(table.begin(), table.end(), 0.0) - 3) < 1e-12);
    for (Index j = 0; j < 3; ++j) CHECK(slate.probabilities[j] == table[6 * j + slate.arms[j]]);
    CHECK((slate.arms[3] == -1 && slate.probabilities[3] == 0));
  };
  LinTS linear(3, textbook());
  const auto table = linear.slate_probabilities(x, {4, -1}, filter, 20);
  check(table, linear.choose_slate(x, {4, -1}, filter, 20));
  DisjointLinUCB named(3, 6);
  const Contexts context = Contexts::one(x.row(0));
  check(named.slate_probabilities(context, {4, -1}, filter),
        named.choose_slate(context, {4, -1}, filter));
  VectorLinUCB vector(3, 1);
  check(vector.slate_probabilities(x, {4, -1}, false, filter),
        vector.choose_slate(x, {4, -1}, false, filter));
  CHECK(linear.choose_slate(x, {4}, filter).probabilities.size() == 3);
}

TEST_CASE("a set with IDs holds at most twice its live rows, and frees the others") {
  constexpr Index live = 300;
  Matrix rows = sphere(live, 24);
  std::vector<Label> ids;
  ids.reserve(live);
  for (Index i = 0; i < live; ++i)
    ids.emplace_back("an ID too long to be inline " + std::to_string(i));
  ArmSet set(Catalogue::of(rows, ids));
  const std::weak_ptr<const Segment> first = set.catalogue()->segments[0];
  LinUCB policy(24, textbook());
  Random random;
  for (int change = 0; change < 2000; ++change) {
    const Index i = random.below(live);
    rows.row(i) = sphere(1, 24);
    set = ArmSet(set.catalogue()->extended(rows.row(i), std::vector{ids[i]}));
    REQUIRE((set.size() == live && set.catalogue()->rows() <= 2 * live));
    if (change % 10 != 0) continue;
    const Index best = policy.select(rows);
    policy.update(rows.row(best), rows(best, 0));
    REQUIRE(set.catalogue()->id_at(policy.select(set)) == ids[policy.select(rows)]);
  }
  CHECK(first.expired());
}

TEST_CASE("replay chooses among the arms on offer") {
  constexpr Index n = 400;
  Positions actions(n);
  Positions among(2 * n);
  Positions starts(n + 1);
  for (Index i = 0; i < n; ++i) {
    among[2 * i] = i % 3;
    among[2 * i + 1] = 3;
    actions[i] = among[2 * i + i % 2];
    starts[i + 1] = 2 * (i + 1);
  }
  const Vector rewards = Vector::Ones(n);
  const std::vector<double> offset{0, 0, 0, 100};
  Log log{rewards, actions, rewards, 0.5};
  log.offers = {{}, {}, among, offset, {}, {}, starts};
  const auto run = replay(DisjointLinUCB(1, 4, textbook()), log);
  CHECK(run.policy.rounds() == Positions{0, 0, 0, n / 2});
}

}  // namespace
