"""The MAB's other policies, and the view of its models."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from linucb.compat.mabwiser import MAB, LearningPolicy, NeighborhoodPolicy

ARMS = ["a", "b", "c"]


@pytest.fixture
def real():
    return pytest.importorskip("mabwiser.mab", reason="needs the `peers` extra")


def random_log(rng, n=60):
    return np.resize(ARMS, n), rng.random(n).round(), rng.normal(1, 2, (n, 4))


def fitted_pair(real, rng, *policies, **options):
    log, pair = random_log(rng), [cls(ARMS, *policies, **options) for cls in (MAB, real.MAB)]
    for mab in pair:
        mab.fit(*log[: 3 if mab.is_contextual else 2])
    return pair


def table(expectations):
    return np.array([list(row.values()) for row in expectations])


@pytest.mark.parametrize(("epsilon", "scale"), [(0, False), (0.3, False), (1, False), (0.3, True)])
def test_lin_greedy_has_the_original_s_scores_and_choices(real, rng, epsilon, scale):
    policy = LearningPolicy.LinGreedy(epsilon, 2.5, scale)
    ours, theirs = fitted_pair(real, rng, policy, seed=7)
    assert type(ours) is MAB
    assert ours.learning_policy == theirs.learning_policy == policy
    for step in range(20):
        log = random_log(rng, 30)
        got, want = (table(mab.predict_expectations(log[2])) for mab in (ours, theirs))
        assert_allclose(got, want, rtol=1e-9, atol=1e-9)
        assert ours.predict(log[2]) == theirs.predict(log[2])
        for mab in ours, theirs:
            mab.partial_fit(*log)
            if step % 7 == 0:
                mab.add_arm(f"new {step}")


@pytest.mark.parametrize("seed", [0, True, 2**63, 2**200])
def test_a_seed_of_any_size_gives_the_original_s_choices(real, rng, seed):
    ours, theirs = fitted_pair(real, rng, LearningPolicy.LinGreedy(1), seed=seed)
    x = random_log(rng)[2]
    assert ours.predict(x) == theirs.predict(x)


@pytest.mark.parametrize("scale", [False, True])
def test_lin_ts_has_the_original_s_distribution(real, rng, scale):
    pair = fitted_pair(real, rng, LearningPolicy.LinTS(0.7, 2.5, scale))
    assert type(pair[0]) is MAB
    for x in rng.normal(size=(3, 1, 4)):
        got, want = (table(mab.predict_expectations(x.repeat(50_000, 0))) for mab in pair)
        assert stats.ks_2samp(got, want).pvalue.min() > 1e-3
        # The original gives each arm a copy of one random stream.
        assert abs(np.corrcoef(got.T)[0, 1]) < 0.05 < abs(np.corrcoef(want.T)[0, 1])


def test_lin_ts_draws_an_untrained_arm_from_the_prior():
    mab = MAB([0, 1], LearningPolicy.LinTS(alpha=3, l2_lambda=4))
    mab.fit([0], [1], [[1, 1]])
    draws = table(mab.predict_expectations([[3, 4]] * 5000))[:, 1]
    assert stats.kstest(draws, stats.norm(0, 3 * 5 / 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("policy", [LearningPolicy.LinTS(), LearningPolicy.LinGreedy(0.5)])
def test_the_stream_is_seeded_and_copied_and_survives_an_error(rng, policy):
    log = random_log(rng)
    first, second = (MAB(ARMS, policy, seed=seed) for seed in (1, 2))
    for mab in first, second:
        mab.fit(*log)
    twin = pickle.loads(pickle.dumps(first))
    with pytest.raises(ValueError, match="finite"):
        first.predict(log[2] * np.nan)
    choices = [max(row, key=row.get) for row in twin.predict_expectations(log[2])]
    assert first.predict(log[2]) == choices != second.predict(log[2])


@pytest.mark.parametrize("scale", [False, True])
def test_the_models_are_where_they_are_looked_for(real, rng, scale):
    unfitted = MAB(ARMS, LearningPolicy.LinUCB(scale=scale))
    assert not unfitted._is_initial_fit
    assert (unfitted._imp.arm_to_model["a"].beta, unfitted.coefficients) == (None, {})

    ours, theirs = fitted_pair(real, rng, LearningPolicy.LinUCB(l2_lambda=3, scale=scale))
    for mab in ours, theirs:
        mab.remove_arm("a")
    assert ours._is_initial_fit
    assert list(ours._imp.arm_to_model) == list(ours.coefficients) == ["b", "c"]
    for arm, want in theirs._imp.arm_to_model.items():
        got = ours._imp.arm_to_model[arm]
        assert_allclose(ours.coefficients[arm], want.beta, atol=1e-12)
        for name in "beta", "A", "A_inv", "Xty":
            assert_allclose(getattr(got, name), getattr(want, name), atol=1e-9, strict=True)
        assert (got.scaler is None) == (not scale)
        if scale:
            assert_allclose(got.scaler, [want.scaler.mean_, want.scaler.scale_])
            assert_allclose(got.scaler.transform(np.eye(4)), want.scaler.transform(np.eye(4)))


def test_the_view_is_read_only(rng):
    mab = MAB(ARMS, LearningPolicy.LinUCB())
    mab.fit(*random_log(rng))
    models = mab._imp.arm_to_model
    with pytest.raises(ValueError, match="read-only"):
        models["a"].beta[0] = 1
    with pytest.raises(AttributeError, match="beta"):
        models["a"].beta = np.ones(4)
    with pytest.raises(TypeError, match="assignment"):
        models["a"] = models["b"]


@pytest.mark.parametrize(
    "policies",
    [
        lambda: [LearningPolicy.UCB1(2)],
        lambda: [LearningPolicy.ThompsonSampling()],
        lambda: [LearningPolicy.EpsilonGreedy(), NeighborhoodPolicy.KNearest(5)],
        lambda: [LearningPolicy.LinUCB(), NeighborhoodPolicy.Radius(9)],
    ],
)
def test_other_policies_are_handed_over(real, rng, policies):
    ours, theirs = fitted_pair(real, rng, *policies(), seed=3)
    x = [rng.normal(size=(9, 4))] if theirs.is_contextual else []
    assert type(ours) is real.MAB
    assert pickle.loads(pickle.dumps(ours)).predict_expectations(*x) == theirs.predict_expectations(
        *x
    )


def test_a_simulator_compares_ours_with_one_that_was_handed_over(real, rng):
    from mabwiser.simulator import Simulator

    policies = {"ours": LearningPolicy.LinGreedy(), "theirs": LearningPolicy.UCB1()}
    log, predictions = random_log(rng, 200), []
    for cls in MAB, real.MAB:
        run = Simulator([(name, cls(ARMS, policy)) for name, policy in policies.items()], *log)
        run.run()
        predictions.append(run.bandit_to_predictions)
    assert predictions[0] == predictions[1]


def test_a_subclass_is_not_handed_over(real):
    subclass = type("Mine", (MAB,), {})
    with pytest.raises(TypeError, match="a subclass; got UCB1"):
        subclass(ARMS, LearningPolicy.UCB1())
    with pytest.raises(ValueError, match=r"neighborhood_policy .* a subclass"):
        subclass(ARMS, LearningPolicy.LinUCB(), NeighborhoodPolicy.Radius())


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.float32])
def test_contexts_of_narrow_types_are_read_as_float64(dtype):
    mab = MAB([0], LearningPolicy.LinGreedy(0), backend="threading")
    mab.fit([0] * 300, [1] * 300, np.ones((300, 1), dtype))
    assert mab.predict_expectations(np.ones((1, 1), dtype)) == {0: pytest.approx(300 / 301, 1e-12)}


def test_warm_start_breaks_ties_as_exact_arithmetic_does(rng):
    for tenths in rng.integers(1, 5, (100, 7, 2)).tolist():
        mab = MAB(list(range(7)), LearningPolicy.LinUCB())
        mab.fit([0, 1, 2], [2, 4, 6], [[1]] * 3)
        mab.warm_start(dict(enumerate(np.array(tenths) / 10)), 0.5)

        squared_cosines = [
            [Fraction((a * c + b * d) ** 2, (a * a + b * b) * (c * c + d * d)) for c, d in tenths]
            for a, b in tenths
        ]
        reach = sorted(sorted(row)[-2] for row in squared_cosines)[3]
        for arm, row in enumerate(squared_cosines[3:], 3):
            want = 1 + row.index(max(row[:3])) if max(row[:3]) >= reach else 0
            assert mab.coefficients[arm] == pytest.approx([want])
