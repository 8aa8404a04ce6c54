import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from linucb.compat.contextualbandits import LinTS, LinUCB

X = np.array([[1.0, 2.0], [3.0, 1.0], [0.0, 1.0]])
A, R = np.array([0, 1, 2]), np.array([1.0, 0.0, 1.0])


@pytest.fixture
def real():
    return pytest.importorskip("contextualbandits.online", reason="needs the `peers` extra")


def fitted(contexts=X, **settings):
    return LinUCB(3, **settings).fit(contexts, A, R)


def names(policy):
    return np.arange(policy.nchoices) if policy.choice_names is None else policy.choice_names


@pytest.mark.parametrize("nchoices", [4, ["a", "b", "c", "d"], [3, 5, 7, 9]])
@pytest.mark.parametrize(
    "settings",
    [{}, {"alpha": 0.4, "lambda_": 3.0}, {"fit_intercept": False}, {"ucb_from_empty": False}],
)
def test_mixed_calls_match(real, nchoices, settings):
    rng = np.random.default_rng(1)
    ours, theirs = (cls(nchoices, use_float=False, **settings) for cls in (LinUCB, real.LinUCB))
    trained, compared = set(), 0
    for step in range(120):
        call = rng.choice(["partial_fit", "add_arm", "drop_arm"], p=[0.84, 0.08, 0.08])
        if step and call == "add_arm":
            arguments = [f"arm {step}"] if names(ours).dtype.kind == "U" else []
        elif step and call == "drop_arm" and ours.nchoices > 3:
            arguments = [int(rng.integers(ours.nchoices))]
            trained.discard(names(ours)[arguments[0]])
        else:  # fewer rows than features, so that the original penalises the intercept
            call, n = "partial_fit" if step else "fit", rng.integers(1, 5)
            arguments = rng.normal(size=(n, 6)), rng.choice(names(ours), n), rng.random(n).round()
            trained.update(arguments[1])
        for policy in ours, theirs:
            assert getattr(policy, call)(*arguments) is policy
        assert_array_equal(names(ours), names(theirs))
        x = rng.normal(size=(3, 6))
        assert_allclose(ours.decision_function(x), theirs.decision_function(x), 1e-9, 1e-9)
        for exploit in False, True:
            got, want = (p.predict(x, exploit, output_all_scores=True) for p in (ours, theirs))
            assert list(got) == list(want)
            for key in "score", "scores":
                assert got[key].shape == want[key].shape
                assert_allclose(got[key], want[key], 1e-9, 1e-9)
        if ours.nchoices - len(trained) < 2:  # several untrained arms tie at random
            compared += 1
            assert_array_equal(ours.predict(x), theirs.predict(x))
            assert_array_equal(ours.predict(x[0]), theirs.predict(x[0]))
            assert_array_equal(ours.predict(x, True), theirs.predict(x, True))
            assert_array_equal(ours.topN(x, 3), theirs.topN(x, 3))
    assert compared > 60


def global_generator():
    np.random.seed(5)  # noqa: NPY002
    return np.random


@pytest.mark.parametrize("name", ["LinUCB", "LinTS"])
@pytest.mark.parametrize(
    "state", [lambda: 5, lambda: 5.5, lambda: np.random.RandomState(5), global_generator]
)
def test_an_unfitted_policy_draws_the_same(real, name, state):
    classes = globals()[name], getattr(real, name)
    ours, theirs = (cls(["a", "b", "c"], random_state=state()) for cls in classes)
    for _ in range(5):
        got, want = (p.predict(X, output_score=True) for p in (ours, theirs))
        assert_array_equal(got["choice"], want["choice"])
        assert_array_equal(got["score"], want["score"])
        assert_array_equal(ours.decision_function(X), theirs.decision_function(X))


@pytest.mark.parametrize("options", [{"online": False}, {"partial_fit": True}, {}])
def test_rejection_sampling(real, options):
    from contextualbandits.evaluation import evaluateRejectionSampling

    class Afresh(real.LinUCB):
        """The original, but that a second fit does not add to the first."""

        def fit(self, X, a, r):
            self.is_fitted &= not len(X)
            return super().fit(X, a, r)

    rng = np.random.default_rng(2)
    x, a = rng.normal(size=(900, 4)), rng.integers(2, size=900)
    r = (x[np.arange(900), a] > 0).astype(float)
    results = []
    for cls in LinUCB, Afresh:
        policy = cls(2, fit_intercept=False, use_float=False, random_state=3)
        policy.fit(x[:50], a[:50], r[:50])
        results.append(evaluateRejectionSampling(policy, x, a, r, **options))
    assert results[0] == results[1]
    assert results[0][0] > 0.6  # a random policy earns 0.5


def test_rejection_sampling_with_refits(real):
    from contextualbandits.evaluation import evaluateRejectionSampling

    rng = np.random.default_rng(2)
    x, a = rng.normal(size=(900, 4)), rng.integers(2, size=900)
    r = (x[np.arange(900), a] > 0).astype(float)
    assert evaluateRejectionSampling(LinUCB(2, random_state=3), x, a, r)[0] > 0.6


def test_the_intercept_is_penalised_however_rows_are_batched():
    rng = np.random.default_rng(3)
    x, r = rng.normal(size=(20, 2)), rng.random(20)
    rows, queries = np.c_[x, np.ones(20)], np.c_[X, np.ones(3)]
    inverse = np.linalg.inv(2 * np.eye(3) + rows.T @ rows)
    want = queries @ inverse @ rows.T @ r + 0.5 * np.diag(queries @ inverse @ queries.T) ** 0.5
    policy = LinUCB(2, lambda_=2).fit(x, [0] * 20, r).reset_alpha(0.5)
    assert_allclose(policy.decision_function(X)[:, 0], want, rtol=1e-12)


def test_a_second_fit_starts_afresh():
    assert_array_equal(fitted().fit(X, A, R).decision_function(X), fitted().decision_function(X))


def test_a_fit_on_no_rows_changes_nothing():
    policy = fitted()
    before = pickle.dumps(policy)
    assert pickle.dumps(policy.fit(X[:0], A[:0], R[:0])) == before
    assert not LinUCB(3).fit(X[:0], A[:0], R[:0]).is_fitted


@pytest.mark.parametrize("form", [pd.DataFrame, np.vstack, np.atleast_2d])
def test_names_in_one_column_or_row(form):
    assert LinUCB(form(["a", "b", "c"])).choice_names.tolist() == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_matrices_and_whole_floats():
    policy = LinUCB(3).fit(np.matrix(X), np.matrix(A), np.matrix(R).T)
    assert_array_equal(policy.topN(X, 2.0), fitted().topN(X, 2))
    with pytest.raises(TypeError, match="float"):
        policy.topN(X, 1.5)


@pytest.mark.parametrize("cls", [LinUCB, LinTS])
def test_coefficients(cls):
    policy = cls(["a", "b"], lambda_=2)
    assert policy.coefficients == {}
    coefficients = policy.fit([[1, 2]], ["b"], [8]).coefficients
    assert_allclose([coefficients["a"], coefficients["b"]], [[0, 0, 0], [1, 2, 1]])


def thompson_draws(cls, rng, **settings):
    """Return the scores of one context, and the mean and variance of arm 0's ridge regression."""
    x, r, query = rng.normal(size=(12, 3)), rng.random(12).round(), np.array([1.0, -1, 2])
    policy = cls(2, lambda_=2.0, fit_intercept=False, v_sq=0.25, random_state=1, **settings)
    scores = policy.fit(x, np.zeros(12, int), r).decision_function(np.tile(query, (10_000, 1)))
    solved = np.linalg.solve(2 * np.eye(3) + x.T @ x, query)
    return scores, solved @ x.T @ r, solved @ query


def test_lin_ts_from_an_interval_has_the_original_s_distribution(real):
    got, want = (
        thompson_draws(cls, np.random.default_rng(4), sample_from="ci")[0]
        for cls in (LinTS, real.LinTS)
    )
    assert stats.ks_2samp(got[:, 0], want[:, 0]).pvalue > 1e-3
    assert not got[:, 1].any()
    assert not want[:, 1].any()


def test_lin_ts_draws_from_the_posterior(rng):
    scores, mean, variance = thompson_draws(LinTS, rng)
    assert stats.kstest(scores[:, 0], stats.norm(mean, (0.25 * variance) ** 0.5).cdf).pvalue > 1e-3
    policy = LinTS(3).fit(X, A, R).reset_v_sq(0)
    assert_array_equal(policy.decision_function(X), fitted(alpha=0).decision_function(X))


def test_the_original_s_draws_are_wider_than_the_posterior(real, rng):
    scores, _, variance = thompson_draws(real.LinTS, rng)
    assert scores[:, 0].var() > 20 * 0.25 * variance


def test_zero_alpha_and_zero_seed():
    policy = fitted(alpha=0, random_state=0)
    assert_array_equal(
        policy.decision_function(X), policy.predict(X, True, output_all_scores=True)["scores"]
    )


def test_untrained_arms_tie_at_random():
    policy = LinUCB(4, random_state=0).fit([[1.0]], [0], [0])
    counts = np.bincount(policy.predict(np.ones((3000, 1))))
    assert_allclose(counts, [0, 1000, 1000, 1000], rtol=0.1)


def test_names_of_mixed_kinds_stay_as_they_are():
    policy = LinUCB([1, "1", (2, 3)], alpha=0).fit(np.eye(3), [1, "1", (2, 3)], [1, 1, 1])
    assert policy.predict(np.eye(3)).tolist() == [1, "1", (2, 3)]


def test_sparse_rows():
    rows = sparse.csr_matrix(X)
    assert_array_equal(fitted(rows).decision_function(rows), fitted().decision_function(X))


def test_the_original_leaves_the_intercept_of_sparse_rows_unpenalised(real, rng):
    x, arms, csr = rng.normal(size=(3, 5)), np.zeros(3, int), sparse.csr_matrix
    dense, of_sparse, ours = (
        cls(2, use_float=False).fit(form(x), arms, R).predict(x, True, output_all_scores=True)
        for cls, form in [(real.LinUCB, np.array), (real.LinUCB, csr), (LinUCB, csr)]
    )
    assert_allclose(ours["scores"], dense["scores"], rtol=1e-9)
    assert of_sparse["scores"][:, 0].mean() == pytest.approx(R.mean(), rel=1e-9)
    assert dense["scores"][:, 0].mean() != pytest.approx(R.mean(), rel=1e-2)


def test_copies_continue():
    policy = fitted(random_state=1).add_arm().add_arm()
    twins = [policy, copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))]
    first, *rest = (twin.partial_fit(X, A, R).decision_function(X).tolist() for twin in twins)
    assert rest == [first, first]


def test_columns_are_checked():
    frame = pd.DataFrame(X, columns=["u", "v"])
    policy = LinUCB(3).fit(frame, pd.Series(A), pd.DataFrame(R))
    assert_array_equal(policy.decision_function(frame), fitted().decision_function(X))
    for wrong in frame[["v", "u"]], frame.rename(columns={"v": "w"}):
        with pytest.raises(ValueError, match="columns"):
            policy.predict(wrong)
        with pytest.raises(ValueError, match="columns"):
            policy.partial_fit(wrong, A, R)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda p: p.fit(X * [1, np.nan], A, R), "finite"),
        (lambda p: p.partial_fit(X, A, [1, 1, np.nan]), "reward"),
        (lambda p: p.partial_fit(X, [0, 1, 7], R), "7"),
        (lambda p: p.partial_fit(X, A[:2], R), "a and r"),
        (lambda p: p.predict(np.ones((1, 3))), r"\(n, 2\)"),
        (lambda p: p.topN(X, 4), "nchoices"),
        (lambda p: p.reset_alpha(-1), "alpha"),
        (lambda p: p.drop_arm(3), "position"),
        (lambda p: p.add_arm("d"), "arm_name"),
        (lambda p: p.add_arm(fitted_classifier=p), "fitted_classifier"),
        (lambda p: p.add_arm(n_w_rew=1), "n_w_rew"),
        (lambda p: LinUCB(3, beta_prior="auto"), "beta_prior"),
        (lambda p: LinUCB(3, smoothing=(1, 2)), "smoothing"),
        (lambda p: LinUCB(3, assume_unique_reward=True), "assume_unique_reward"),
        (lambda p: LinUCB(3, method="qr"), "method"),
        (lambda p: LinUCB(3, lambda_=0), "lambda_"),
        (lambda p: LinUCB(0), "nchoices"),
        (lambda p: LinTS(3, beta_prior="auto"), "beta_prior"),
        (lambda p: LinTS(3, sample_from="mean"), "sample_from"),
        (lambda p: LinTS(3).reset_v_sq(-1), "v_sq"),
    ],
)
def test_refusals_lose_nothing(call, words):
    policy = fitted()
    before = pickle.dumps(policy)
    with pytest.raises(ValueError, match=words):
        call(policy)
    assert pickle.dumps(policy) == before
