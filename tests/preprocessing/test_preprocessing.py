import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pdfast import MRMRSelector, ZScoreNormalizer, information_gain

rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    "step", [ZScoreNormalizer(), ZScoreNormalizer(clip=2, min_max=True), MRMRSelector()]
)
def test_scikit_learn_contract(step):
    check_estimator(step, on_skip=None)


def test_normalizer_equals_scikit_learns_steps(oxford):
    X = oxford.X.mask(rng.random(oxford.X.shape) < 0.1)
    train, test = X[:120], X[120:]
    plain = make_pipeline(SimpleImputer(), StandardScaler()).fit(train)
    np.testing.assert_allclose(
        ZScoreNormalizer().fit(train).transform(test), plain.transform(test), atol=1e-10
    )
    unit = MinMaxScaler(clip=True).fit(plain.transform(train).clip(-2, 2))
    np.testing.assert_allclose(
        ZScoreNormalizer(clip=2, min_max=True).fit(train).transform(test),
        unit.transform(plain.transform(test).clip(-2, 2)),
        atol=1e-10,
    )


@pytest.mark.parametrize("min_max", [False, True])
def test_normalizer_zeroes_constant_and_empty_columns_at_any_scale(min_max):
    base = rng.normal(size=30)
    X = np.column_stack([np.full(30, 0.1), np.full(30, np.nan), base, base * 1e-20, base * 1e9])
    untouched = X.copy()
    normalizer = ZScoreNormalizer(min_max=min_max)
    Z = normalizer.fit_transform(X)
    assert not Z[:, :2].any()
    assert not normalizer.transform(np.ones((1, 5)))[:, :2].any()
    np.testing.assert_allclose(Z[:, 3:], Z[:, [2, 2]], atol=1e-12)
    np.testing.assert_array_equal(X, untouched)


@pytest.mark.parametrize(("cell", "message"), [(np.inf, "an infinite value"), ("?", "not numeric")])
@pytest.mark.parametrize("step", [ZScoreNormalizer(), MRMRSelector()])
def test_a_bad_cell_is_named(step, cell, message):
    with pytest.raises(ValueError, match=f"'jitter' .*{message}"):
        step.fit(pd.DataFrame({"ppe": [1, 2, 3], "jitter": [1, cell, 2]}), [0, 1, 1])


def plain_bins(column, bins):
    if len(set(column)) <= bins:
        return np.unique(column, return_inverse=True)[1]
    middles = [((column < value).sum() + (column <= value).sum() - 1) // 2 for value in column]
    return np.array(middles) * bins // len(column)


@given(arrays(float, (24, 3), elements=st.integers(-9, 9)), st.integers(2, 12), st.integers(2, 4))
def test_information_gain_equals_scikit_learns_on_plain_bins(X, bins, n_classes):
    y = np.arange(24) % n_classes
    expected = [mutual_info_score(y, plain_bins(column, bins)) for column in X.T]
    assert information_gain(X, y, bins=bins) == pytest.approx(expected, abs=1e-12)
    assert information_gain(np.exp(X), y, bins=bins) == pytest.approx(expected, abs=1e-12)


def test_a_constant_column_gains_nothing_beside_a_rare_class():
    y = np.repeat(["HC", "PD"], [2, 98])
    X = np.column_stack([np.full(100, 3.3), y == "HC"])
    assert information_gain(X, y).tolist() == [0, pytest.approx(mutual_info_score(y, y))]
    assert SelectKBest(information_gain, k=1).fit(X, y).get_support().tolist() == [False, True]


def test_mrmr_equals_a_plain_greedy_loop(oxford):
    codes = [plain_bins(column, 5) for column in oxford.X.to_numpy().T]
    chosen = []

    def merit(j):
        repeated = [mutual_info_score(codes[j], codes[k]) for k in chosen]
        return mutual_info_score(oxford.y, codes[j]) - np.mean(repeated or 0)

    for _ in range(5):
        chosen.append(max((j for j in range(22) if j not in chosen), key=merit))
    selector = MRMRSelector(5).fit(oxford.X, oxford.y)
    assert selector.order_.tolist() == chosen
    assert list(selector.get_feature_names_out()) == list(oxford.X.columns[sorted(chosen)])


def test_mrmr_takes_copies_late_and_constants_last():
    y = np.arange(200) % 2
    strong, weak = rng.normal(size=(2, 200)) + [[2], [1]] * y
    X = np.column_stack([np.ones(200), strong, strong, weak])
    assert MRMRSelector(9).fit(X, y).order_.tolist() == [1, 3, 2, 0]


@pytest.mark.parametrize("step", [ZScoreNormalizer(clip=0), MRMRSelector(0), MRMRSelector(bins=1)])
def test_bad_parameters_are_refused(step):
    with pytest.raises(ValueError, match="must be"):
        step.fit([[0], [1]], [0, 1])
