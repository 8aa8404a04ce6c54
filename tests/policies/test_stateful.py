"""Every public call in random order, bad calls included, against the reference."""

import io
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from scipy import sparse

import linucb
from support import close, prior, refused, sphere

D, SHARED = 6, 2
RNGS = st.integers(0, 2**16).map(np.random.default_rng)
LABELS = st.sampled_from(["a", "b", 0, 5])
CATALOGUE = sphere(np.random.default_rng(0), 1500, D)


class Twins(RuleBasedStateMachine):
    """A policy and its reference. Subclasses say how to build one, learn and score."""

    @property
    def draws(self):
        return {} if hasattr(self.pair[0], "ucb") else {"draws": 3}

    def offer(self, rng):
        return [rng.normal(size=(5, D))]

    @initialize(
        ridge=st.sampled_from([0.3, 1, 5]),
        ruled=st.booleans(),
        shape=st.sampled_from([None, "mean", "diagonal", "matrix"]),
        discount=st.sampled_from([1, 1, 0.9, 0.99]),
    )
    def start(self, ridge, ruled, shape, discount):
        self.common = {"ridge": ridge, "seed": 1, "discount": discount}
        self.settings = self.common | ({"noise": 0.4} if ruled else {})
        if shape:
            self.settings |= prior(np.random.default_rng(0), D, shape)
        if shape in ("diagonal", "matrix"):
            del self.settings["ridge"]
        self.pair = self.build()

    def both(self, name, *arguments, **options):
        return [getattr(policy, name)(*arguments, **options) for policy in self.pair]

    def batch_size(self, wanted):
        return wanted

    def refused(self, error, name, *arguments, **options):
        with refused(self.pair[0], error):
            getattr(self.pair[0], name)(*arguments, **options)

    @rule(rng=RNGS, n=st.sampled_from([0, 1, 3, 200]), weighted=st.booleans())
    def learn(self, rng, n, weighted):
        n = self.batch_size(n)
        weight = rng.choice([0, 0.5, 2], n) if weighted else None
        self.both("update", *self.rows(rng, n, self.pair[0]), rng.normal(size=n), weight=weight)

    @rule(rng=RNGS, n=st.sampled_from([2, 200]))
    def learn_sparse_rows(self, rng, n):
        n = self.batch_size(n)
        *others, x = self.rows(rng, n, self.pair[0])
        self.both("update", *others, sparse.csr_array(x * (x > 0.5)), rng.normal(size=n))

    @rule(rng=RNGS, n=st.sampled_from([1, 200]), bad=st.sampled_from([np.nan, np.inf, 1e300]))
    def learn_badly(self, rng, n, bad):
        n = self.batch_size(n)
        rows = self.rows(rng, n, self.pair[0])
        self.refused(ValueError, "update", *rows, np.r_[np.ones(n - 1), bad])
        self.refused(TypeError, "update", *rows, ["1"] * n)
        rows[-1][-1, -1] = bad
        self.refused(ValueError, "update", *rows, np.ones(n))

    @rule(keep=st.sampled_from([0, 1e-9, 0.5, 1]))
    def forget(self, keep):
        self.refused(ValueError, "forget", keep + 1.5)
        self.both("forget", keep)

    @rule(rng=RNGS)
    def merge(self, rng):
        others, n = self.build(), self.batch_size(6)
        rows, rewards = self.rows(rng, n, others[0]), rng.normal(size=n)
        for policy, other in zip(self.pair, others, strict=True):
            other.update(*rows, rewards)
            policy.merge(other)
        self.refused(ValueError, "merge", self.pair[0])

    @rule(how=st.sampled_from(["reset", "reseed", "pickle", "file", "buffer"]))
    def replace(self, how):
        if how == "reset":
            self.both("reset")
        elif how == "reseed":
            self.pair = self.both("copy", seed=7)
        elif how == "pickle":
            self.pair = pickle.loads(pickle.dumps(self.pair))
        elif how == "buffer":
            self.pair[0].save(buffer := io.BytesIO())
            self.pair[0] = linucb.load(buffer)
        else:
            with tempfile.TemporaryDirectory() as folder:
                self.pair[0].save(Path(folder, "policy"))
                self.pair[0] = linucb.load(Path(folder, "policy"))

    @precondition(lambda self: getattr(self.pair[0], "alpha", None) is not None)
    @rule(alpha=st.sampled_from([0, 0.2, 3]))
    def anneal(self, alpha):
        for policy in self.pair:
            policy.alpha = alpha

    @rule(rng=RNGS, epsilon=st.sampled_from([0.1, 1]))
    def explore(self, rng, epsilon):
        offer = self.offer(rng)
        for policy in self.pair:
            policy.epsilon = epsilon
        close(*self.both("probabilities", *offer, **self.draws))
        (ours, chance), (theirs, expected) = self.both("choose", *offer, **self.draws)
        assert np.all(ours == theirs)
        close(chance, expected)
        for policy in self.pair:
            policy.epsilon = 0

    @invariant()
    def agree(self):
        for name in self.properties:
            close(*(getattr(policy, name) for policy in self.pair), 1e-9)


class Linear(Twins):
    kind, properties = "LinUCB", ("theta", "gram", "cholesky", "log_det_ratio", "rounds", "radius")
    arm_set = linucb.ArmSet(CATALOGUE)

    def build(self):
        return [getattr(m, self.kind)(D, **self.settings) for m in (linucb, linucb.reference)]

    def rows(self, rng, n, policy):
        return [rng.normal(size=(n, D))]

    def scores(self, arms=CATALOGUE):
        return self.pair[1].ucb(arms)

    @rule(rng=RNGS, listed=st.booleans())
    def recommend(self, rng, listed):
        items, gone = CATALOGUE[:, :3], rng.integers(len(CATALOGUE), size=500 * listed)
        offer = linucb.Crossed(
            sphere(rng, 2), linucb.ArmSet(items).without(gone) if listed else items
        )
        slate, scores = self.pair[0].top_k(offer, 3), self.scores(offer[:])
        close(scores[slate], -np.sort(-np.delete(scores, gone))[:3], 1e-9)
        self.both("update", offer[slate], rng.normal(size=3))
        self.refused(ValueError, "select", linucb.Crossed([1, np.nan], items))

    @rule(rng=RNGS, listed=st.booleans(), k=st.sampled_from([1, 4]))
    def play(self, rng, listed, k):
        arms = self.arm_set if listed else CATALOGUE
        for _ in range(4):
            mask = rng.random(len(arms)) < 0.8
            best = self.pair[0].top_k(arms, k, available=mask)
            scores = self.scores()
            close(scores[best], -np.sort(-scores[mask])[:k], 1e-9)
            i, scores = self.pair[0].select(arms, exclude=[0]), self.scores()
            close(scores[i], scores[1:].max(), 1e-9)
            self.both("update", arms[i], rng.normal())
        self.refused(ValueError, "select", arms, exclude=[len(arms)])
        self.refused(ValueError, "select", arms, available=np.zeros(len(arms), bool))

    @rule(rng=RNGS, m=st.sampled_from([1, 5]))
    def decide_a_batch(self, rng, m):
        arms, masks = rng.normal(size=(m, 9, D)), np.eye(m, 9) == 0
        slates = self.pair[0].top_k(arms, 3, available=masks)
        scores = np.where(masks, [self.scores(each) for each in arms], -np.inf)
        close(np.take_along_axis(scores, slates, -1), -np.sort(-scores)[:, :3], 1e-9)
        self.both("update", arms[np.arange(m), slates[:, 0]], rng.normal(size=m))
        self.refused(
            ValueError, "select", arms, available=np.arange(m * 9).reshape(m, 9) < 9 * (m - 1)
        )

    @rule(rng=RNGS)
    def query(self, rng):
        x = rng.normal(size=D)
        for name in ("mean", "width"):
            close(*self.both(name, x), 1e-9)
        if self.kind == "LinUCB":
            close(*self.both("optimistic_theta", x), 1e-9)
            close(*map(self.pair[1].ucb, self.both("best_direction")), 1e-7)
            assert len(set(self.both("contains", x / 3))) == 1
            self.pair[0].clear_cache()


class Thompson(Linear):
    kind, properties = "LinTS", ("theta", "gram", "rounds")

    def scores(self, arms=CATALOGUE):
        return arms @ self.pair[1].sample()


class Disjoint(Twins):
    properties, shared = ("theta", "rounds", "radius"), ()

    def build(self):
        modules = (linucb, linucb.reference)
        return [m.DisjointLinUCB(D, ["b", 0], **self.settings) for m in modules]

    def rows(self, rng, n, policy):
        arms = [policy.arms[i] for i in rng.integers(len(policy.arms), size=n)]
        return [arms, *(rng.normal(size=(n, d)) for d in (D, *self.shared))]

    def offer(self, rng):
        k = len(self.pair[0].arms)
        return [rng.normal(size=D), *(rng.normal(size=(k, d)) for d in self.shared)]

    @rule(rng=RNGS)
    def merge_known_arms(self, rng):
        others = self.build()
        rows, rewards = self.rows(rng, 6, others[0]), rng.normal(size=6)
        for policy, other in zip(self.pair, others, strict=True):
            other.update(*rows, rewards)
            policy.merge(other, add_arms=False)

    @rule(label=LABELS)
    def add_or_remove(self, label):
        if label not in self.pair[0].arms:
            self.refused(KeyError, "remove_arm", label)
            self.both("add_arm", label)
        elif len(self.pair[0].arms) > 1:
            self.refused(ValueError, "add_arm", label)
            self.both("remove_arm", label)

    @rule(rng=RNGS, batch=st.sampled_from([(), (3,)]), per_arm=st.booleans())
    def decide(self, rng, batch, per_arm):
        arms = self.pair[0].arms
        assert arms == self.pair[1].arms
        inputs = [rng.normal(size=(*batch, len(arms), D) if per_arm else (*batch, D))]
        inputs += [rng.normal(size=(*batch, len(arms), d)) for d in self.shared]
        for name in ("mean", "width", "ucb"):
            ours, scores = self.both(name, *inputs, per_arm=per_arm)
            close(ours, scores, 1e-9)
        order = self.pair[0].top_k(*inputs, len(arms), per_arm=per_arm)
        positions = np.frompyfunc(arms.index, 1, 1)(order).astype(int)
        close(np.take_along_axis(scores, positions, -1), -np.sort(-scores), 1e-9)
        assert np.all(self.pair[0].select(*inputs, per_arm=per_arm) == order[..., 0])
        padded = self.pair[0].top_k(*inputs, len(arms) + 1, per_arm=per_arm, fill="none")
        assert np.all(padded[..., :-1] == order)
        assert np.all(padded[..., -1] == "none")
        self.refused(ValueError, "select", *inputs, per_arm=per_arm, exclude=arms)


class Hybrid(Disjoint):
    properties, shared = ("theta", "shared_theta", "rounds"), (SHARED,)

    def build(self):
        modules = (linucb, linucb.reference)
        return [m.HybridLinUCB(D, SHARED, ["b", 0], **self.common) for m in modules]


class Vector(Twins):
    properties = ("theta", "rounds", "radius")

    def build(self):
        n = len(self.pair[0]) if hasattr(self, "pair") else 11  # enough to be interleaved
        return [m.VectorLinUCB(D, n, **self.settings) for m in (linucb, linucb.reference)]

    def batch_size(self, wanted):
        return len(self.pair[0])

    def rows(self, rng, n, policy):
        return [rng.normal(size=(n, D))]

    @rule(count=st.sampled_from([0, 1, 4]))
    def grow(self, count):
        self.refused(ValueError, "grow", -1)
        self.both("grow", count)

    @rule(rng=RNGS, count=st.sampled_from([9, 300]), stacked=st.booleans(), named=st.booleans())
    def play(self, rng, count, stacked, named):
        n = len(self.pair[0])
        members = rng.integers(n, size=rng.choice([1, 3, 60])) if named else None
        each = np.arange(len(members) if named else n)
        arms = rng.normal(size=(len(each), count, D)[not stacked :])
        played = np.broadcast_to(arms, (len(each), count, D))
        for _ in range(2):
            best = self.pair[0].select(arms, members=members)
            ours, scores = self.both("ucb", arms, members=members)
            close(ours, scores, 1e-9)
            close(scores[each, best], scores.max(axis=1), 1e-9)
            self.both("update", played[each, best], rng.normal(size=len(each)), members=members)
        close(self.pair[0][3].gram, self.pair[1][3].gram, 1e-9)
        self.refused(ValueError, "select", arms * np.nan, members=members)

    @rule(rng=RNGS, members=st.sampled_from([4, [4, 0, 4]]))
    def serve(self, rng, members):
        mask = rng.random((*np.shape(members), len(CATALOGUE))) < 0.5
        slates = self.pair[0].top_k(Linear.arm_set, 3, available=mask, members=members)
        scores = np.where(mask, self.pair[1].ucb(CATALOGUE, members=members), -np.inf)
        close(np.take_along_axis(scores, slates, -1), -np.sort(-scores)[..., :3], 1e-9)
        rows = CATALOGUE[slates.ravel()[:3]]
        self.both("update", rows, rng.normal(size=3), members=members)
        self.refused(ValueError, "update", rows, np.ones(3), members=len(self.pair[0]))


@pytest.mark.parametrize("machine", [Linear, Thompson, Disjoint, Hybrid, Vector])
def test_random_sequences_of_calls(machine):
    quick = settings(
        max_examples=40, stateful_step_count=30, deadline=None, derandomize=True, database=None
    )
    run_state_machine_as_test(machine, settings=quick)
