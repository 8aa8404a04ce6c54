"""The bandit and the policies that the flags of `linucb simulate` describe."""

import re
from argparse import Namespace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._policies.disjoint import DisjointLinTS, DisjointLinUCB
from .._policies.linear import LinTS, LinUCB
from .._simulation.contextual_bandit import ContextualBandit
from .._simulation.linear_bandit import LinearBandit
from .._simulation.pairing import AnyBandit
from .files import read_array

RULES = ("mixture", "log_det", "worst_case")
_NOISE = 0.1


class _Truth(NamedTuple):
    """What the policies are told of the bandit."""

    noise: float
    theta_bound: float
    arm_bound: float
    sources: dict[str, str]  # where each setting came from, for the error if a policy refuses it


def input_files(args: Namespace) -> list[tuple[str, str]]:
    """Return each flag that names a file to read, with the file."""
    flags = {f"--{name}": getattr(args, name) for name in ("theta", "contexts", "means", "labels")}
    files = [*flags.items(), ("--arms", _arms_file(args))]
    files += [("--changes", word.partition("=")[2] or None) for word in args.changes or []]
    return [(flag, path) for flag, path in files if path is not None]


def bandit_for(args: Namespace) -> AnyBandit:
    """Return the linear or contextual bandit, and refuse the flags that do not apply to it."""
    if args.reward == "bernoulli" and args.noise is not None:
        raise ValueError("--noise does not apply to --reward bernoulli")
    if args.contexts is not None:
        return _contextual_bandit(args)
    _refuse(args, ["means", "labels", "single-pass"], "needs --contexts")
    return _linear_bandit(args)


def policies_for(args: Namespace, bandit: AnyBandit) -> dict[str, Any]:
    """Return a policy for each rule."""
    rules = [rule for word in args.rules for rule in word.split(",")]
    if args.delta is not None and not set(rules) & set(RULES):
        raise ValueError(f"--delta applies only to {', '.join(RULES)}")
    with np.errstate(over="ignore", invalid="ignore"):  # the policy refuses an infinite setting
        truth = _linear_truth(bandit) if isinstance(bandit, LinearBandit) else _fitted_truth(bandit)
        try:
            return {rule: _policy(rule, bandit, truth, args) for rule in rules}
        except ValueError as error:
            setting = str(error).partition(" ")[0]
            if setting in truth.sources and getattr(args, setting, None) is None:
                raise ValueError(f"{error}; it is {truth.sources[setting]}") from error
            raise


def _refuse(args: Namespace, names: list[str], reason: str) -> None:
    for name in names:
        if getattr(args, name.replace("-", "_")) is not None:
            raise ValueError(f"--{name} {reason}")


def _arms_file(args: Namespace) -> str | None:
    """Return --arms, unless it is a count or the word "ball"."""
    is_file = args.arms is not None and re.fullmatch(r"ball|-?\d+(_\d+)*", args.arms) is None
    return args.arms if is_file else None


def _linear_bandit(args: Namespace) -> LinearBandit:
    path = _arms_file(args)
    arms: Any = None if path is None else read_array("--arms", path, 2)
    theta = None if args.theta is None else read_array("--theta", args.theta, 1)
    dims = {array.shape[-1] for array in (arms, theta) if array is not None} | {args.dim} - {None}
    if len(dims) > 1:
        raise ValueError(f"--dim, --arms and --theta disagree on the dimension: {sorted(dims)}")
    is_count = path is None and args.arms != "ball"
    draw = partial(LinearBandit.random, dim=dims.pop() if dims else 16, reward=args.reward)
    if is_count:
        arms = draw(int(args.arms or 1000), seed=args.seed).arms
    if theta is None:
        theta = draw(1, seed=args.seed).theta  # a seed's θ does not depend on the count of arms

    changes = {}
    for word in args.changes or []:
        number, has_file, file = word.partition("=")
        if not re.fullmatch(r"[0-9]+", number) or int(number) in changes:
            raise ValueError(f"--changes takes ROUND or ROUND=FILE, once for a round, got {word!r}")
        seed = (args.seed + int(number)) % 2**64
        changes[int(number)] = (
            read_array("--changes", file, 1) if has_file else draw(1, seed=seed).theta
        )

    noise = _NOISE if args.noise is None else args.noise
    kind = {"reward": args.reward, "delay": args.delay, "changes": changes}
    if arms is not None:
        return LinearBandit(arms, theta, noise, offer=args.offer, **kind)
    _refuse(args, ["offer"], "needs a list of arms, and the ball has none")
    return LinearBandit.ball(theta, noise, **kind)


def _contextual_bandit(args: Namespace) -> ContextualBandit:
    _refuse(args, ["arms", "dim", "theta", "offer", "changes"], "does not go with --contexts")
    if (args.means is None) == (args.labels is None):
        raise ValueError("--contexts needs either --means or --labels")
    contexts = read_array("--contexts", args.contexts, 2)
    kind = {"delay": args.delay, "replace": not args.single_pass}
    if args.labels is not None:
        if args.reward != "normal":
            raise ValueError("--reward does not apply to --labels, which earn 1 or 0")
        labels = read_array("--labels", args.labels, 1)
        return ContextualBandit.from_labels(contexts, labels, noise=args.noise or 0, **kind)
    default = _NOISE if args.reward == "normal" else 0
    noise = default if args.noise is None else args.noise
    means = read_array("--means", args.means, 2)
    return ContextualBandit(contexts, means, noise=noise, reward=args.reward, **kind)


def _largest_norm(rows: Any) -> float:
    """Return the length of the longest row, or 1 if all are 0: a bound must be positive."""
    return float(np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=float).max())) or 1


def _linear_truth(bandit: LinearBandit) -> _Truth:
    size = max(float(np.linalg.norm(theta)) for theta in (bandit.theta, *bandit.changes.values()))
    sources = {
        "theta_bound": "the norm of --theta",
        "arm_bound": "the largest norm in --arms",
        "ridge": "worked out from --noise and --theta, unless --ridge is given",
    }
    arm_bound = 1 if bandit.arms is None else _largest_norm(bandit.arms[:])
    return _Truth(bandit.noise, size or 1, arm_bound, sources)


def _fitted_truth(bandit: ContextualBandit) -> _Truth:
    """Let the least-squares fit to the means stand for θ*, and count its error as noise."""
    contexts, arms = bandit.contexts, len(bandit.arms)
    if len(labels := bandit._compiled.labels()):  # labels need no (n, K) table of means
        moments, squares = np.zeros((arms, bandit.dim)), float(len(labels))
        np.add.at(moments, labels, contexts)
    else:
        moments, squares = bandit.means.T @ contexts, float(np.vdot(bandit.means, bandit.means))
    gram = contexts.T @ contexts
    if not np.isfinite(gram.trace() * squares):
        raise ValueError("--contexts or --means is too large: the products overflow")
    thetas = np.linalg.lstsq(gram, moments.T, rcond=None)[0].T
    error = np.sqrt(max(0, squares - np.sum(thetas * moments)) / (len(contexts) * arms))
    noise = bandit.noise if bandit.reward == "bernoulli" else float(np.hypot(bandit.noise, error))
    sources = dict.fromkeys(("noise", "theta_bound", "ridge"), "from a linear fit to the rewards")
    sources["arm_bound"] = "the largest norm in --contexts"
    return _Truth(noise, _largest_norm(thetas), _largest_norm(contexts), sources)


def _policy(rule: str, bandit: AnyBandit, truth: _Truth, args: Namespace) -> Any:
    ucb: Any = partial(LinUCB, bandit.dim)
    thompson: Any = partial(LinTS, bandit.dim)
    if isinstance(bandit, ContextualBandit):
        ucb = partial(DisjointLinUCB, bandit.dim, bandit.arms)
        thompson = partial(DisjointLinTS, bandit.dim, bandit.arms)
    if rule == "default":
        return ucb(discount=args.discount)
    settings = {"ridge": args.ridge, "discount": args.discount}
    if rule == "ts":
        if args.ridge is None:  # the ridge that the rules default to
            settings["ridge"] = bandit.dim * np.float64(truth.noise / truth.theta_bound) ** 2 or 1
        return thompson(noise=truth.noise, **settings)
    if rule.startswith("alpha="):
        try:
            alpha = float(rule.removeprefix("alpha="))
        except ValueError:
            raise ValueError(f"--rules: alpha must be a number, got {rule!r}") from None
        return ucb(alpha=alpha, **settings)
    if rule not in RULES:
        raise ValueError(
            f"--rules takes default, {', '.join(RULES)}, alpha=NUMBER and ts, got {rule!r}"
        )
    if rule == "worst_case":
        settings["arm_bound"] = truth.arm_bound
    return ucb(
        rule=rule, noise=truth.noise, theta_bound=truth.theta_bound, delta=args.delta, **settings
    )
