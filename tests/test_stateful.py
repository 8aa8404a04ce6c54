"""Every public call in random order, bad calls included, against the reference."""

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

import linucb
from support import close, sphere, state

D, SHARED = 5, 2
RNGS = st.integers(0, 2**16).map(np.random.default_rng)
LABELS = st.sampled_from(["a", "b", 0, 5])
CATALOGUE = sphere(np.random.default_rng(0), 1500, D)


class Twins(RuleBasedStateMachine):
    """A policy and its reference. Subclasses say how to build one, learn and score."""

    @initialize(ridge=st.sampled_from([0.3, 1, 5]), ruled=st.booleans())
    def start(self, ridge, ruled):
        self.settings = {"ridge": ridge, "seed": 1} | ({"noise": 0.4} if ruled else {})
        self.pair = self.build()

    def both(self, name, *arguments, **options):
        return [getattr(policy, name)(*arguments, **options) for policy in self.pair]

    def batch_size(self, wanted):
        return wanted

    def refused(self, error, name, *arguments, **options):
        before = state(self.pair[0])
        with pytest.raises(error):
            getattr(self.pair[0], name)(*arguments, **options)
        assert state(self.pair[0]) == before

    @rule(rng=RNGS, n=st.sampled_from([0, 1, 3, 200]), weighted=st.booleans())
    def learn(self, rng, n, weighted):
        n = self.batch_size(n)
        weight = rng.choice([0, 0.5, 2], n) if weighted else None
        self.both("update", *self.rows(rng, n, self.pair[0]), rng.normal(size=n), weight=weight)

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

    @rule(how=st.sampled_from(["reset", "reseed", "pickle", "file"]))
    def replace(self, how):
        if how == "reset":
            self.both("reset")
        elif how == "reseed":
            self.pair = self.both("copy", seed=7)
        elif how == "pickle":
            self.pair = pickle.loads(pickle.dumps(self.pair))
        else:
            with tempfile.TemporaryDirectory() as folder:
                self.pair[0].save(Path(folder, "policy"))
                self.pair[0] = linucb.load(Path(folder, "policy"))

    @precondition(lambda self: getattr(self.pair[0], "alpha", None) is not None)
    @rule(alpha=st.sampled_from([0, 0.2, 3]))
    def anneal(self, alpha):
        for policy in self.pair:
            policy.alpha = alpha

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

    def scores(self):
        return self.pair[1].ucb(CATALOGUE)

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

    def scores(self):
        return CATALOGUE @ self.pair[1].sample()


class Disjoint(Twins):
    properties, shared = ("theta", "rounds", "radius"), ()

    def build(self):
        modules = (linucb, linucb.reference)
        return [m.DisjointLinUCB(D, ["b", 0], **self.settings) for m in modules]

    def rows(self, rng, n, policy):
        arms = [policy.arms[i] for i in rng.integers(len(policy.arms), size=n)]
        return [arms, *(rng.normal(size=(n, d)) for d in (D, *self.shared))]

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
        self.refused(ValueError, "select", *inputs, per_arm=per_arm, exclude=arms)


class Hybrid(Disjoint):
    properties, shared = ("theta", "shared_theta", "rounds"), (SHARED,)

    def build(self):
        modules, ridge = (linucb, linucb.reference), self.settings["ridge"]
        return [m.HybridLinUCB(D, SHARED, ["b", 0], ridge=ridge) for m in modules]


class References:
    """One reference policy for each member, behind the calls of a vector."""

    def __init__(self, members):
        self.members = members

    theta = property(lambda self: [member.theta for member in self.members])
    radius = property(lambda self: [member.radius for member in self.members])
    rounds = property(lambda self: [member.rounds for member in self.members])

    def update(self, x, reward, weight=None):
        for i, member in enumerate(self.members):
            member.update(x[i], reward[i], weight=None if weight is None else weight[i])

    def merge(self, other):
        for member, theirs in zip(self.members, other.members, strict=True):
            member.merge(theirs)

    def forget(self, keep):
        for member in self.members:
            member.forget(keep)

    def reset(self):
        for member in self.members:
            member.reset()

    def copy(self, seed):
        return References([member.copy(seed=seed) for member in self.members])

    def anneal(self, alpha):
        for member in self.members:
            member.alpha = alpha

    alpha = property(fset=anneal)


class Vector(Twins):
    properties, n = ("theta", "rounds", "radius"), 11  # enough to be interleaved

    def build(self):
        members = [linucb.reference.LinUCB(D, **self.settings) for _ in range(self.n)]
        return [linucb.VectorLinUCB(D, self.n, **self.settings), References(members)]

    def batch_size(self, wanted):
        return self.n

    def rows(self, rng, n, policy):
        return [rng.normal(size=(n, D))]

    @rule(rng=RNGS, shape=st.sampled_from([(9,), (300,), (n, 4)]))
    def play(self, rng, shape):
        arms, each = rng.normal(size=(*shape, D)), np.arange(self.n)
        stacked = np.broadcast_to(arms, (self.n, shape[-1], D))
        for _ in range(2):
            scores = np.array(
                [p.ucb(a) for p, a in zip(self.pair[1].members, stacked, strict=True)]
            )
            best = self.pair[0].select(arms)
            close(self.pair[0].ucb(arms), scores, 1e-9)
            close(scores[each, best], scores.max(axis=1), 1e-9)
            self.both("update", stacked[each, best], rng.normal(size=self.n))
        close(self.pair[0][3].gram, self.pair[1].members[3].gram, 1e-9)
        self.refused(ValueError, "select", arms * np.nan)


@pytest.mark.parametrize("machine", [Linear, Thompson, Disjoint, Hybrid, Vector])
def test_random_sequences_of_calls(machine):
    quick = settings(
        max_examples=40, stateful_step_count=30, deadline=None, derandomize=True, database=None
    )
    run_state_machine_as_test(machine, settings=quick)
