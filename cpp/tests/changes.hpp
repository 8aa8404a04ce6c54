// Every call that changes a policy, for the tests that disturb each one at every possible point.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "api/labelled_policy.hpp"
#include "base/counts.hpp"
#include "support.hpp"

struct Sizes {
  Index dim, models, rows;
};

// Calls visit(name, policy, change) for the changes that every class has.
template <class Policy, class Visit>
void for_common_changes(const std::string& name, const Policy& blank, const Policy& trained,
                        const Visit& visit) {
  const linucb::State state = trained.state();
  visit(name + " merge", blank, [&](Policy& p) { p.merge(trained); });
  linucb::State renamed = state;
  renamed.lineage.clear();  // so that it gets an origin of its own
  Policy unrelated = trained;
  unrelated.restore(renamed);
  visit(name + " merge into a trained one", trained, [&](Policy& p) { p.merge(unrelated); });
  visit(name + " forget", trained, [&](Policy& p) { p.forget(0.5); });
  visit(name + " reset", trained, [&](Policy& p) { p.reset(); });
  visit(name + " assignment", blank, [&](Policy& p) { p = trained; });
  Policy emptied = trained;
  emptied.forget(0);
  visit(name + " restore", emptied, [&](Policy& p) { p.restore(state); });
}

// A choice is a change too, since it moves the random stream on. `out` takes its result.
template <class Policy, class Visit>
void for_linear_changes(const std::string& name, const Policy& blank, const Sizes& sizes,
                        std::vector<Index>& out, const Visit& visit) {
  const Matrix x = sphere(sizes.rows, sizes.dim);
  const Vector weights = x.col(1).cwiseAbs();
  Policy trained = blank;
  trained.update(x, x.col(0));
  for_common_changes(name, blank, trained, visit);
  visit(name + " one row", trained, [&](Policy& p) { p.update(x.row(0), 1); });
  visit(name + " few rows", trained, [&](Policy& p) { p.update(x.topRows(3), x.col(0).head(3)); });
  visit(name + " batch", trained, [&](Policy& p) { p.update(x, x.col(0), weights); });
  visit(name + " first row", blank, [&](Policy& p) { p.update(x.row(0), 1); });
  const Matrix huge = 1e14 * x.topRows(3);
  visit(name + " huge rows", blank, [&](Policy& p) { p.update(huge, x.col(0).head(3)); });
  visit(name + " select", trained, [&](Policy& p) { out[0] = p.select(x); });

  Policy exploring = trained;
  exploring.set_epsilon(0.9);
  visit(name + " choose", exploring, [&](Policy& p) { out[0] = p.choose(x, {}, 3).arm; });
  visit(name + " a slate with epsilon", exploring, [&](Policy& p) { out[0] = p.top_k(x, 3)[2]; });
  const std::vector<Index> among{9, 2, 7, 4};
  const Vector prices = x.col(1);
  visit(name + " a slate with its chances", exploring,
        [&](Policy& p) { out[0] = p.choose_slate(x, {3}, {{}, {}, among, prices}, 3).arms[2]; });

  const Vector user = normals(1, 1);
  visit(name + " select from crossed arms", trained,
        [&](Policy& p) { out[0] = p.select(linucb::Crossed(user, x)); });

  const linucb::ArmSet set(x);
  const linucb::ArmSet changed = set.extended(x.topRows(40)).without(std::vector<Index>{0, 5});
  visit(name + " select from a changed set", trained,
        [&](Policy& p) { out[0] = p.select(changed); });
  for (int round = 0; round < 12; ++round) {  // in which the shortlists are built and refreshed
    visit(name + " top_k", trained, [&](Policy& p) { out[0] = p.top_k(set, 3)[2]; });
    trained.update(x.row(trained.select(set)), 1);
  }
}

template <class Visit>
void for_vector_changes(const linucb::Settings& settings, const Sizes& sizes,
                        std::vector<Index>& out, const Visit& visit) {
  using linucb::VectorLinUCB;
  const Matrix x = sphere(sizes.models, sizes.dim);
  const Matrix arms = sphere(20, sizes.dim);
  const Vector weights = x.col(1).cwiseAbs();
  const auto select = [&](VectorLinUCB& p) { p.select(arms, {out.data(), sizes.models}); };
  const VectorLinUCB blank(sizes.dim, sizes.models, settings);
  VectorLinUCB trained = blank;
  trained.update(x, x.col(0));
  visit("vector select", trained, select);
  select(trained);  // which interleaves small models, if ties go to the first arm
  for_common_changes("vector", blank, trained, visit);
  visit("vector update", trained, [&](VectorLinUCB& p) { p.update(x, x.col(0), weights); });

  std::vector<Index> members(sizes.models, 1);
  members[0] = 2;
  visit("vector select for members", trained,
        [&](VectorLinUCB& p) { p.select(arms, {out.data(), sizes.models}, false, {}, members); });
  visit("vector update of members", trained,
        [&](VectorLinUCB& p) { p.update(x, x.col(0), weights, members); });
  visit("vector grow", trained, [&](VectorLinUCB& p) { p.grow(5); });
}

// `shared` is nothing, or the hybrid model's shared features of each row.
template <class Policy, class Visit, class... Shared>
void for_per_arm_changes(const std::string& name, const Policy& blank, const Matrix& x,
                         std::vector<Index>& out, const Visit& visit, const Shared&... shared) {
  const Index k = blank.arms().size();
  std::vector<Index> arms(x.rows());
  for (Index i = 0; i < x.rows(); ++i) arms[i] = i % 2 == 0 ? 0 : i % k;
  Policy trained = blank;
  trained.add_arm("a label too long to be stored inline");
  trained.update(arms, x, shared..., x.col(0));
  for_common_changes(name, blank, trained, visit);
  visit(name + " one row", trained, [&](Policy& p) { p.update(1, x.row(0), shared.row(0)..., 1); });
  visit(name + " batch", trained, [&](Policy& p) { p.update(arms, x, shared..., x.col(0)); });
  visit(name + " add_arm", trained, [&](Policy& p) { p.add_arm("another label, just as long"); });
  visit(name + " remove_arm", trained, [&](Policy& p) { p.remove_arm(1); });

  linucb::Contexts contexts = linucb::Contexts::one(x.row(0));
  ((contexts = contexts.with_shared(shared.topRows(k + 1))), ...);
  visit(name + " select", trained, [&](Policy& p) { p.select(contexts, {out.data(), 1}); });
  visit(name + " top_k", trained, [&](Policy& p) { out[0] = p.top_k(contexts, 2)[1]; });
  trained.set_epsilon(0.9);
  visit(name + " choose", trained, [&](Policy& p) {
    double chance = 0;
    p.choose(contexts, {out.data(), 1}, {&chance, 1}, {}, 3);
  });
}

// With a period of two rows, a short batch forgets in turn and a long one is reweighted.
template <class Visit>
void for_discounted_changes(Index dim, const Visit& visit) {
  using namespace linucb;
  Settings settings;
  settings.alpha = 1;
  settings.discount = 0.98;
  const Matrix x = sphere(2 * dim + 40, dim);
  std::vector<Index> models(x.rows());
  for (Index i = 0; i < x.rows(); ++i) models[i] = i % 2;
  HybridLinUCB hybrid(dim, dim, 3, settings);
  hybrid.update(2, x.row(0), x.row(1), 1);
  const PriorSettings prior{x.row(0), Matrix(x.transpose() * x)};
  DisjointLinUCB disjoint(dim, 3, settings, prior);
  disjoint.update(2, x.row(0), 1);
  VectorLinUCB vector(dim, 3, settings, prior);
  vector.update(x.topRows(3), x.col(0).head(3));
  visit("discounted vector", vector,
        [&](VectorLinUCB& p) { p.update(x.topRows(3), x.col(1).head(3)); });
  for (const Index n : {Index{5}, x.rows()}) {
    const MatrixView rows = x.topRows(n);
    const VectorView y = x.col(0).head(n);
    const Span<const Index> whose(models.data(), n);
    visit("discounted hybrid", hybrid, [&](HybridLinUCB& p) { p.update(whose, rows, rows, y); });
    visit("discounted disjoint", disjoint, [&](DisjointLinUCB& p) { p.update(whose, rows, y); });
    visit("discounted members", vector, [&](VectorLinUCB& p) { p.update(rows, y, {}, whose); });
  }
}

// Young members, of which the first is about to mature, and batches that are decided in blocks.
template <class Visit>
void for_young_and_block_changes(std::vector<Index>& out, const Visit& visit) {
  using namespace linucb;
  constexpr Index dim = 32, members = 3;
  Settings settings;
  settings.noise = settings.epsilon = 0.3;
  settings.seed = 1;
  settings.theta_bound = 1;
  const Matrix x = sphere(200, dim);
  const std::vector<Index> whose{0, 0, 0, 0, 0, 0, 0, 0, 1};
  const VectorLinUCB blank(dim, members, settings);
  VectorLinUCB young = blank;
  young.update(x.topRows(9), x.col(0).head(9), {}, whose);
  for_common_changes("young", blank, young, visit);
  visit("young update", young,
        [&](VectorLinUCB& p) { p.update(x.topRows(members), x.col(1).head(members)); });
  visit("young select", young, [&](VectorLinUCB& p) { p.select(x, {out.data(), members}); });

  DisjointLinUCB disjoint(dim, 100, settings);
  const Matrix contexts = x.topRows(20).cwiseAbs();
  disjoint.update(std::vector<Index>(20, 7), contexts, Vector::Constant(20, 100).eval());
  const auto select = [&](DisjointLinUCB& p) {
    std::array<Index, 20> arms{};
    p.select(Contexts::many(contexts), {arms.data(), 20});
    out[0] = std::accumulate(arms.begin(), arms.end(), Index{0});
  };
  detail::counts = {};
  DisjointLinUCB twin = disjoint;
  select(twin);
  CHECK(detail::counts.ceilings > 0);
  visit("named arms in a block", disjoint, select);
}

// A vector whose members are IDs, with a vacant slot.
template <class Visit>
void for_open_changes(linucb::Settings settings, Index dim, const Visit& visit) {
  using namespace linucb;
  using namespace linucb::detail;
  settings.seed = 1;
  const Matrix x = sphere(20, dim);
  const auto id = [](Index i) { return Label("an ID too long to be inline " + std::to_string(i)); };
  const auto learn = [&](LabelledPolicy& p, Index first, Index count) {
    ModelNames names{{}, LabelList()};
    for (Index i = first; i < first + count; ++i) names.each->mixed.push_back(id(i));
    Observations rows{{x.topRows(count), x.col(0).head(count)}};
    p.learn(rows, names);
  };
  const LabelledPolicy blank(Method::ucb, {dim, {}, {}, {}, true}, Labels(), settings);
  LabelledPolicy trained = blank;
  learn(trained, 0, 20);
  trained.remove_members({{}, {id(3)}});
  LabelledPolicy shard = blank;
  learn(shard, 19, 2);
  visit("members join", trained, [&](LabelledPolicy& p) { learn(p, 18, 4); });
  visit("members go", trained,
        [&](LabelledPolicy& p) { p.remove_members({{}, {id(9), id(1), id(5)}}); });
  visit("members are merged", trained, [&](LabelledPolicy& p) { p.merge(shard); });
}

// A row that refutes theta_bound, for each way in which models share a prior.
template <class Visit>
void for_rises(Index dim, const Visit& visit) {
  using namespace linucb;
  Settings settings;
  settings.noise = 0.1;
  const Matrix x = sphere(3, dim);
  const Vector huge = Vector::Constant(3, 100);
  DisjointLinUCB disjoint(dim, 3, settings);
  disjoint.update(1, x.row(1), 0.1);
  const auto rise = [&](DisjointLinUCB& p) { p.update(0, x.row(0), 100); };
  visit("a rise for all arms", disjoint, rise);
  DisjointLinUCB risen(dim, 3, settings);
  rise(risen);
  CHECK(risen.theta_bound() > 1);
  visit("a rise by a merge", disjoint, [&](DisjointLinUCB& p) { p.merge(risen); });
  visit("a rise for each member", VectorLinUCB(dim, 3, settings),
        [&](VectorLinUCB& p) { p.update(x, huge); });
}

template <class Visit>
void for_each_class(linucb::Settings settings, const Sizes& sizes, std::vector<Index>& out,
                    const Visit& visit) {
  using namespace linucb;
  const auto [dim, models, rows] = sizes;
  settings.seed = 1;
  for_linear_changes("LinTS", LinTS(dim, settings), sizes, out, visit);
  const Matrix x = sphere(rows, dim);
  for_per_arm_changes("DisjointLinTS", DisjointLinTS(dim, models, settings), x, out, visit);
  if (settings.ridge) for_vector_changes(settings, sizes, out, visit);
  settings.ties = Ties::random;
  for_vector_changes(settings, sizes, out, visit);
  for_linear_changes("LinUCB", LinUCB(dim, settings), sizes, out, visit);
  const Matrix shared = sphere(rows, 4);
  for_per_arm_changes("disjoint", DisjointLinUCB(dim, models, settings), x, out, visit);
  for_per_arm_changes("hybrid", HybridLinUCB(dim, 4, models, settings), x, out, visit, shared);
}

// Calls visit(name, policy, change). A change writes what it returns to `out`.
template <class Visit>
void for_each_change(const Sizes& sizes, std::vector<Index>& out, const Visit& visit) {
  out.resize(sizes.models);
  for_each_class(textbook(), sizes, out, visit);
  for_each_class({}, {3, 3, 44}, out, visit);  // self-tuned, and small since a refit has many steps
  for_open_changes(textbook(), 32, visit);
  for_open_changes({}, 3, visit);
  for_rises(sizes.dim, visit);
  for_discounted_changes(sizes.dim, visit);
  for_young_and_block_changes(out, visit);
}

// What became of a change that was to be disturbed at its n-th point.
enum class Outcome : std::uint8_t { stopped, went_on, too_few_points };

// Disturbs a change at each point in turn, with disturbed(n, call), and returns how often it
// stopped. Then it must have changed nothing, and a second try must give the undisturbed result.
template <class Policy, class Change, class Disturbed>
Index require_all_or_nothing(const std::string& name, const Policy& before, const Change& change,
                             std::vector<Index>& out, const Disturbed& disturbed) {
  Policy expected = before;
  std::fill(out.begin(), out.end(), -1);
  change(expected);
  const std::vector<Index> result = out;
  Index stops = 0;
  for (Index n = 0;; ++n) {
    Policy policy = before;
    std::fill(out.begin(), out.end(), -1);
    const Outcome outcome = disturbed(n, [&] { change(policy); });
    if (outcome == Outcome::stopped) {
      ++stops;
      CHECK_MESSAGE(same(policy, before), name, " stopped, but not as it was");
      change(policy);
    }
    CHECK_MESSAGE((same(policy, expected) && out == result), name, " went wrong");
    if (outcome == Outcome::too_few_points) return stops;
  }
}
