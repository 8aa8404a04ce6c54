"""The fastest NumPy, SciPy and Faiss that we know for each job, and checks of our answers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import blas, get_blas_funcs, lapack

from harness import Array, Rng, Run


def row_scorers(policy: Any, dtype: Any) -> list[Callable[[Array], Array]]:
    """Two ways to score rows in this precision: by V⁻¹, and by triangular BLAS."""
    inverse_factor = np.linalg.inv(policy.cholesky)
    upper = np.asfortranarray(inverse_factor.T, dtype)
    inverse = (inverse_factor.T @ inverse_factor).astype(dtype)
    theta, radius = policy.theta.astype(dtype), float(policy.radius)
    trmm = get_blas_funcs("trmm", (upper,))

    def plain(x: Array) -> Array:
        return x @ theta + radius * np.sqrt(np.einsum("ij,ij->i", x @ inverse, x))

    def triangular(x: Array) -> Array:
        z = trmm(1.0, upper, x.T, trans_a=1)
        return x @ theta + radius * np.sqrt(np.einsum("ij,ij->j", z, z))

    return [plain, triangular]


def scorers(policy: Any, arms: Array) -> list[Run]:
    """Three ways to score `arms` in their own precision: plain, cache-blocked, triangular BLAS."""
    plain, triangular = row_scorers(policy, arms.dtype)
    step = max(64, 32768 // arms.shape[1])

    def blocked(score: Any) -> Array:
        return np.concatenate([score(arms[i : i + step]) for i in range(0, len(arms), step)])

    return [partial(plain, arms), partial(blocked, plain), partial(blocked, triangular)]


def assert_best(policy: Any, arms: Array, choice: int) -> None:
    """Checks a choice against a full scan by NumPy, in float64."""
    scores = np.asarray(scorers(policy, arms.astype(float, copy=False))[1]())
    assert scores[choice] >= scores.max() - 1e-9, "the chosen arm is not the best"


def assert_slates(scores: Array, slates: Array) -> None:
    """Checks slates of ten against the scores of a full scan."""
    expected = np.argsort(-scores, axis=-1, kind="stable")[..., :10]
    np.testing.assert_array_equal(slates, expected, "a slate is not the full scan's")


def best_ten(scores: Array) -> Array:
    """The ten best columns of each row, in no order."""
    return np.argpartition(scores, -10, axis=-1)[..., -10:].copy()


def greedy_slates(thetas: Array, items: Array) -> Array:
    """Each θ's ten best items by their means."""
    starts = range(0, len(thetas), 64)
    return np.concatenate([best_ten(thetas[i : i + 64] @ items.T) for i in starts])


def faiss_slates(thetas: Array, items: Array) -> Array:
    """Each θ's ten best items by their means, by Faiss's exact search."""
    import faiss

    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(items.shape[1])
    index.add(items)
    return index.search(thetas, 10)[1]


def normal_equations(gram: Array, moment: Array, rows: Array, rewards: Array) -> Array:
    """The new θ̂, by way of the inverse Cholesky factor that widths need."""
    factor = lapack.dpotrf(blas.dsyrk(1.0, rows.T, 1.0, gram, lower=1), lower=1)[0]
    inverse_factor = lapack.dtrtri(factor, lower=1)[0]
    return inverse_factor @ (moment + rewards @ rows) @ inverse_factor


def crossed_fit(users: Array, items: Array, rewards: Array) -> Array:
    """Θ, (p, q), from the rows user ⊗ item, which are formed and summed a block at a time."""
    d = users.shape[1] * items.shape[1]
    gram, moment = np.eye(d), np.zeros(d)
    for i in range(0, len(rewards), 2048):
        x = (users[i : i + 2048, :, None] * items[i : i + 2048, None]).reshape(-1, d)
        gram += x.T @ x
        moment += rewards[i : i + 2048] @ x
    return np.linalg.solve(gram, moment).astype(items.dtype).reshape(users.shape[1], -1)


def sherman_morrison(inverse: Array, theta: Array, x: Array, reward: float) -> None:
    u = inverse @ x
    gain = u / (1 + x @ u)
    theta += gain * (reward - x @ theta)
    inverse -= gain[:, None] * u


def incremental_play(arms: Array, rewards: list[float]) -> Run:
    """Plays fixed arms, updating the means and squared widths in O(Kd) a round."""
    inverse, means = np.eye(arms.shape[1]), np.zeros(len(arms))
    variances = np.einsum("ij,ij->i", arms, arms)

    def play() -> None:
        for reward in rewards:
            i = (means + np.sqrt(variances)).argmax()
            u = inverse @ arms[i]
            scale, overlap = 1 / (1 + arms[i] @ u), arms @ u
            np.add(means, overlap * (scale * (reward - means[i])), out=means)
            np.subtract(variances, overlap * overlap * scale, out=variances)
            np.subtract(inverse, u[:, None] * (u * scale), out=inverse)

    return play


def incremental_pass(arms: Array) -> Run:
    """The O(Kd) part of one round of `incremental_play`, all in the arms' own precision."""
    means, variances = np.zeros(len(arms), arms.dtype), np.ones(len(arms), arms.dtype)
    gain = arms[0] / 100

    def play() -> None:
        (means + np.sqrt(variances)).argmax()
        overlap = arms @ gain
        np.add(means, overlap * 0.5, out=means)
        np.subtract(variances, overlap * overlap, out=variances)

    return play


def faiss_scan(arms: Array) -> Callable[[Array], int]:
    """The best arm for a float32 θ by Faiss's 8-bit scan, which is approximate."""
    import faiss

    faiss.omp_set_num_threads(1)
    kind = faiss.ScalarQuantizer.QT_8bit
    index = faiss.IndexScalarQuantizer(arms.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.train(arms)
    index.add(arms)
    return lambda theta: index.search(theta[None], 1)[1].item()


class Vectorised:
    """n policies with alpha=1 on the same arms, with O(Kd) updates in preallocated arrays."""

    def __init__(self, n: int, arms: Array) -> None:
        self.arms, self.each = arms, np.arange(n)
        self.inverse = np.tile(np.eye(arms.shape[1]), (n, 1, 1))
        self.variances = np.tile(np.einsum("ij,ij->i", arms, arms), (n, 1))
        self.means, self.overlap, self.spare = np.zeros((3, n, len(arms)))

    def select(self) -> Array:
        np.sqrt(self.variances, out=self.spare)
        self.spare += self.means
        return self.spare.argmax(axis=1)

    def update(self, chosen: Array, rewards: Array) -> None:
        scale = 1 / np.sqrt(1 + self.variances[self.each, chosen])
        surprise = scale * (rewards - self.means[self.each, chosen])
        u = (self.inverse @ self.arms[chosen, :, None])[:, :, 0] * scale[:, None]
        np.matmul(u, self.arms.T, out=self.overlap)
        self.means += np.multiply(self.overlap, surprise[:, None], out=self.spare)
        self.variances -= np.square(self.overlap, out=self.overlap)
        self.inverse -= np.einsum("ni,nj->nij", u, u)


def simulation(rng: Rng, arms: Array, theta: Array, noise: float, rounds: int, runs: int) -> Array:
    """Plays all the runs together, and returns each one's regret."""
    policies, truth, regret = Vectorised(runs, arms), arms @ theta, np.zeros(runs)
    for _ in range(rounds):
        chosen = policies.select()
        policies.update(chosen, truth[chosen] + noise * rng.normal(size=runs))
        regret += truth.max() - truth[chosen]
    return regret


def disjoint_play(inverse: Array, thetas: Array, contexts: list[Array]) -> None:
    """One round for each context, with a reward of 0.5."""
    k, d = thetas.shape
    stacked = inverse.reshape(k * d, d)
    for x in contexts:
        u = (stacked @ x).reshape(k, d)
        a = (thetas @ x + np.sqrt(u @ x)).argmax()
        gain = u[a] / (1 + u[a] @ x)
        thetas[a] += gain * (0.5 - thetas[a] @ x)
        inverse[a] -= gain[:, None] * u[a]


def contracting(policy: Any, items: Array) -> Callable[[Array], Array]:
    """Scores user ⊗ item in the items' precision, with the user contracted into the model first."""
    q, radius = items.shape[1], policy.radius
    p = policy.dim // q
    inverse = np.linalg.inv(policy.gram).astype(items.dtype).reshape(p, -1)
    theta = policy.theta.astype(items.dtype).reshape(p, q)
    blocks = np.array_split(items, len(items) // 2048 + 1)

    def scores(user: Array) -> Array:
        mean, spread = user @ theta, user @ (user @ inverse).reshape(q, p, q)
        return np.concatenate(
            [x @ mean + radius * np.sqrt(np.einsum("ij,ij->i", x @ spread, x)) for x in blocks]
        )

    return scores


def disjoint_slates(inverse: Array, thetas: Array, contexts: Array) -> Run:
    """Each context's ten best arms, by one matrix product over their packed outer products."""
    d, size = thetas.shape[1], 500
    i, j = np.triu_indices(d)
    packed = inverse[:, i, j] * np.where(i == j, 1, 2).astype(inverse.dtype)
    starts = np.r_[0, np.cumsum(np.arange(d, 0, -1))]
    products = np.empty((len(i), size), inverse.dtype)

    def run() -> Array:
        choices = []
        for block in np.split(contexts, len(contexts) // size):
            x = np.ascontiguousarray(block.T)
            for row in range(d):
                np.multiply(x[row:], x[row], out=products[starts[row] : starts[row + 1]])
            choices.append(best_ten(block @ thetas.T + np.sqrt(products.T @ packed.T)))
        return np.concatenate(choices)

    return run
