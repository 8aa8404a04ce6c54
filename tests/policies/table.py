"""The table of policies: each class, with each row of settings, on each form of offer.

A contract is one test over this table. A new class, setting or form of offer adds a row here, and
every contract then holds it. Offers and rows to learn are dicts of keyword arguments, so that one
line of a test calls any class.
"""

import dataclasses
import functools
import itertools

import numpy as np
import pytest
from scipy import sparse

import linucb
from support import RADII, prior, sphere, textbook

COMMON = {"ridge", "discount", "epsilon", "seed"}
THOMPSON = COMMON | {"noise", "prior_mean", "prior_precision"}
UCB = THOMPSON | {"alpha", "ties", "rule", "theta_bound", "delta", "arm_bound"}
KEYWORDS = {
    "LinUCB": UCB,
    "LinTS": THOMPSON,
    "VectorLinUCB": UCB,
    "DisjointLinUCB": UCB,
    "DisjointLinTS": THOMPSON,
    "HybridLinUCB": COMMON | {"alpha", "ties"},
}
LINEAR, VECTOR = ["LinUCB", "LinTS"], ["VectorLinUCB"]
NAMED = ["DisjointLinUCB", "DisjointLinTS", "HybridLinUCB"]

# The forms of offer that each class takes, and whether a form is a batch of decisions.
CATALOGUES = ["array", "sparse", "ArmSet", "Crossed"]
FOR_MEMBERS = [
    "array for members",
    "ArmSet for members",
    "stack for members",
    "Crossed stack for members",
]
LINEAR_FORMS = dict.fromkeys(CATALOGUES, False) | {"stack": True, "Crossed stack": True}
VECTOR_FORMS = dict.fromkeys([*LINEAR_FORMS, *FOR_MEMBERS], True) | {"array for one member": False}
NAMED_FORMS = {"context": False, "contexts": True, "per_arm": False, "per_arm stack": True}
FORMS = {
    kind: forms
    for kinds, forms in [(LINEAR, LINEAR_FORMS), (VECTOR, VECTOR_FORMS), (NAMED, NAMED_FORMS)]
    for kind in kinds
}

# A row of settings joins names from `named_settings` with " + ". A class omits those that it lacks.
DISCOUNTS = [1e-3, 0.9, 0.95, 0.97, 0.99, 0.999]
RULES = ["alpha", "noise", "log_det", "worst_case"]
PRIORS = ["prior mean", "prior diagonal", "prior matrix"]
EVERYTHING = "noise + prior matrix + discount 0.99 + epsilon + random ties"
RANDOM = ["epsilon", "random ties", "epsilon + random ties"]
FIXED = [*RULES, *PRIORS, *RANDOM, "ridge", "discount 0.99", EVERYTHING]
# The priors of these change at a refit, so what they have learned is not all that they depend on.
TUNED = ["self-tuned", "self-tuned + discount 0.99 + epsilon", "rising", "rising + prior matrix"]
ROWS = [*FIXED, *TUNED]


def named_settings(dim):
    return {
        **dict(zip(RULES, RADII, strict=True)),
        **{name: prior(np.random.default_rng(1), dim, name.split()[1]) for name in PRIORS},
        **{f"discount {gamma}": {"discount": gamma} for gamma in DISCOUNTS},
        "ridge": {"ridge": 0.3},
        "self-tuned": {},
        "rising": {"noise": 0.05},
        "epsilon": {"epsilon": 0.4},
        "random ties": {"ties": "random"},
    }


@dataclasses.dataclass(frozen=True)
class Case:
    """One row of the table, at one size."""

    kind: str
    form: str
    row: tuple
    dim: int = 4
    count: int = 6  # of arms
    batch: int = 3  # the decisions in a batch, and the members of a vector
    labels: tuple = ()  # of named arms, in the place of 0, 1, 2, ...

    def __str__(self):
        sizes = f"d={self.dim} K={self.count} m={self.batch}"
        return "-".join(map(str, [self.kind, self.form, "+".join(self.row), sizes, *self.labels]))

    @property
    def settings(self):
        named, settings = named_settings(self.dim), {"seed": 5}
        for name in self.row:
            settings |= named[name]
        if settings.get("prior_precision") is not None:
            settings.pop("ridge", None)
        return settings

    @property
    def arms(self):
        return list(self.labels or range(self.count))

    @property
    def shared_dim(self):
        return self.dim % 11 + 1

    @property
    def decisions(self):
        """The shape that a batch adds in front of each result."""
        return (self.batch,) if FORMS[self.kind][self.form] else ()

    @property
    def scores(self):
        return ["mean", "width"] + ["ucb"] * self.kind.endswith("UCB")

    @property
    def draws(self):
        """The keywords that keep `choose` and `probabilities` quick."""
        return {"draws": 7} if self.kind.endswith("TS") else {}

    @property
    def sizes(self):
        """The constructor's positional arguments."""
        if self.kind == "HybridLinUCB":
            return self.dim, self.shared_dim, self.arms
        if self.kind in NAMED:
            return self.dim, self.arms
        return (self.dim, self.batch) if self.kind in VECTOR else (self.dim,)

    def new(self, module=linucb, **changes):
        settings = self.settings | changes
        given = settings if "self-tuned" in self.row else textbook(settings)
        return getattr(module, self.kind)(*self.sizes, **given)

    def trained(self, module=linucb, rows=20, **changes):
        policy = self.new(module, **changes)
        policy.update(**self.rows(np.random.default_rng(rows), rows))
        return policy

    def pair(self, rows=0):
        """A policy and its reference, after the same rows."""
        return [self.trained(module, rows) for module in (linucb, linucb.reference)]

    def rows(self, rng, n):
        """The keywords of `update`. The later named arms never learn, so that they tie."""
        rows = {"reward": rng.normal(size=n), "weight": rng.choice([0, 0.25, 1, 2.5], n)}
        if self.kind in NAMED:
            played = rng.integers(self.count // 2 + 1, size=n)
            rows |= {"arm": [self.arms[i] for i in played], "context": sphere(rng, n, self.dim)}
        else:
            rows["x"] = sphere(rng, n, self.dim)
        if self.kind == "HybridLinUCB":
            rows["shared"] = sphere(rng, n, self.shared_dim)
        if self.kind in VECTOR:
            rows["members"] = rng.integers(self.batch, size=n)
        return rows

    def offer(self, rng, distinct=None):
        """The keywords of a deciding or scoring call. The arms repeat `distinct` rows."""
        distinct = distinct or self.count
        repeats = rng.integers(distinct, size=self.count)

        def features(*batch, dim=self.dim):
            rows = rng.normal(size=(*batch, distinct, dim)).take(repeats, axis=-2)
            return rows.astype(rng.choice(["f4", "f8"]), order=rng.choice(["C", "C", "F"]))

        if self.kind in NAMED:
            offer = {"context": rng.normal(size=(*self.decisions, self.dim))}
            if self.form.startswith("per_arm"):
                offer = {"context": features(*self.decisions), "per_arm": True}
            if self.kind == "HybridLinUCB":
                offer["shared"] = features(*self.decisions, dim=self.shared_dim)
            return offer

        form, _, members = self.form.partition(" for ")
        arms = features(self.batch) if form == "stack" else features()
        if form == "sparse":
            arms = sparse.csr_array(arms * (arms > -0.5))
        elif form == "ArmSet":
            arms = linucb.ArmSet(arms[:2]).extended(arms[2:]).without([1] * (self.count > 4))
        elif form == "Crossed":
            arms = linucb.Crossed(rng.normal(size=2), features(dim=self.dim // 2))
        elif form == "Crossed stack":
            p = 2 - self.dim % 2
            items = features(dim=self.dim // p)
            items = linucb.ArmSet(items) if rng.random() < 0.5 else items
            arms = linucb.Crossed(rng.normal(size=(self.batch, p)), items)
        if members:
            return {"arms": arms, "members": rng.integers(self.batch, size=self.decisions or None)}
        return {"arms": arms}

    def filters(self, rng):
        """Keywords that narrow an offer in each way. All of them leave the last three arms."""
        last = np.arange(self.count) >= self.count - 3
        masks = (rng.random((*self.decisions, self.count)) < rng.choice([0.02, 0.5, 0.9])) | last
        others = self.arms[:-3]
        exclude = [others[i] for i in rng.integers(len(others), size=3)] if others else []
        filters = [{}, {"available": masks}, {"available": masks, "exclude": exclude}]
        if self.decisions:
            filters[1] = {"available": masks[0], "exclude": exclude[:1]}
        return filters

    def play(self, policy, rounds, seed=0):
        """Decide and learn in turn, and return the slates."""
        rng, slates = np.random.default_rng(seed), []
        for _ in range(rounds):
            slates.append(policy.top_k(**self.offer(rng), k=3).tolist())
            policy.update(**self.rows(rng, 2))
        return slates

    @functools.cached_property
    def fixed_offer(self):
        return self.offer(np.random.default_rng(0))

    def readings(self, policy):
        """All that a policy tells of what it has learned, and its scores on a fixed offer."""
        names = ["theta", "rounds", "ridge"]
        names += ["gram", "cholesky", "log_det_ratio"] * (self.kind in LINEAR)
        names += ["radius"] * self.kind.endswith("UCB")
        names += ["shared_theta"] * (self.kind == "HybridLinUCB")
        scores = {name: getattr(policy, name)(**self.fixed_offer) for name in self.scores}
        return {name: getattr(policy, name) for name in names} | scores


def cases(kinds=KEYWORDS, rows=ROWS, forms=None, **sizes):
    """The part of the table that has these classes, rows of settings and forms of offer."""
    found, named = [], named_settings(1)
    for kind, row in itertools.product(kinds, rows):
        names = tuple(name for name in row.split(" + ") if named[name].keys() <= KEYWORDS[kind])
        taken = [form for form in FORMS[kind] if forms is None or form in forms]
        found += [Case(kind, form, names, **sizes) for form in taken]
    return list(dict.fromkeys(found))


def policies(kinds=KEYWORDS, rows=ROWS, **sizes):
    """One case for each class and row of settings, for contracts in which no offer matters."""
    return cases(kinds, rows, ["array", "context"], **sizes)


def each(*parts):
    return pytest.mark.parametrize("case", [*dict.fromkeys(itertools.chain(*parts))], ids=str)


def row_of(rows, i):
    """Row i of the keywords of `update`."""
    return {name: column[i] for name, column in rows.items()}
