"""Tables on which bounds rule out little, beside 0.1.0's seconds on the reference machine."""

from functools import partial

import numpy as np
import pytest

import pdfast
from bench.conftest import fastest
from pdfast.criteria import LDEFS

search = partial(pdfast.exhaustive_select, n_jobs=1)
pytestmark = pytest.mark.floors


def alike(rng, n_rows=756):
    """Every two columns are correlated 0.5, and each has a coefficient of 0.01."""
    X = (rng.normal(size=(n_rows, 753)) + rng.normal(size=(n_rows, 1))) / np.sqrt(2)
    return X, 0.01 * X.sum(axis=1) + rng.logistic(size=n_rows) > 0


def weak_and_wide(rng):
    X = rng.normal(size=(72, 7129))
    return X, 0.5 * X[:, :3].sum(axis=1) + rng.logistic(size=72) > 0


def make_case(name, X, y):
    """Return the table, the options and 0.1.0's seconds, extrapolated where it was stopped."""
    rng = np.random.default_rng(0)
    bic, classes = {"criterion": "bic"}, {"task": "classification"}
    return {
        "alike": lambda: (*alike(rng), {}, 30),
        "alike_7560_rows": lambda: (*alike(rng, 7560), {}, 1500),
        "ten_classes": lambda: (X, rng.integers(10, size=756), {}, 70),
        "thirty_classes": lambda: (rng.normal(size=X.shape), np.arange(756) % 30, classes, 32),
        "every_12th_row": lambda: (X[::12], y[::12], bic, 37),
        "every_25th_row": lambda: (X[::25], y[::25], bic, 93),
        "nine_positives": lambda: (X, rng.permutation(756) < 9, bic, 47),
        "permuted_labels": lambda: (X, rng.permutation(y), {"criterion": "aic"}, 41),
        "top_1000": lambda: (X, y, {"top": 1000}, 1.4),
        "top_10000": lambda: (X, y, {"top": 10_000}, 8),
        "top_100000": lambda: (X, y, {"top": 100_000}, 2500),
        "weak_and_wide": lambda: (*weak_and_wide(rng), {"max_features": 3}, 250),
    }[name]()


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        *["alike", "alike_7560_rows", "ten_classes", "thirty_classes"],
        *["every_12th_row", "every_25th_row", "nine_positives", "permuted_labels"],
        *["top_1000", "top_10000", "top_100000", "weak_and_wide"],
    ],
)
def test_cliff(race, istanbul, slowness, benchmark, name):
    X, y, options, seconds = make_case(name, istanbul.X.to_numpy(), istanbul.y.to_numpy())
    peers = {"0.1.0 (quoted)": seconds * slowness}
    result = race(partial(search, X, y, **options), peers, floor=3, rounds=1, memory=False)
    benchmark.extra_info["max_features"] = result.max_features
    assert result.exact


def test_a_negative_price_costs_nothing_at_one_size(race, istanbul):
    triples = partial(search, istanbul.X, istanbul.y, min_features=3, max_features=3)
    peers = {"the usual price": fastest(triples, seconds=3)}
    race(partial(triples, criterion=LDEFS(threshold=0.05)), peers, floor=0.9, rounds=4)
