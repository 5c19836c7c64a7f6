"""The best subset of any size, beside El0ps and beside targets in seconds."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import pdfast
from bench.conftest import correlated_table


@pytest.fixture(params=["colon", "prostate", "80_people"])
def short_table(request, data_folder, istanbul):
    if request.param == "80_people":
        kept = istanbul.groups.isin(np.random.default_rng(0).permutation(252)[:80])
        return [part[kept].to_numpy() for part in istanbul]
    frame = pd.read_csv(data_folder / "wide" / f"{request.param}.csv")
    return frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy(), None


def every_size(X, y, groups, **options):
    return partial(
        pdfast.exhaustive_select, X, y, groups=groups, max_features=None, n_jobs=1, **options
    )


@pytest.mark.floors
def test_beside_el0ps(race, short_table):
    pytest.importorskip("el0ps")
    from bench import el0ps_peer

    X, y, groups = short_table
    start = list(pdfast.beam_select(X, y, groups=groups, max_features=6).indices)
    winner, seconds = el0ps_peer.solve(X, y, groups, start)
    ours = every_size(*short_table, top=1)
    result = race(ours, {"El0ps": seconds}, floor=20, goal=100, rounds=5)
    assert (result.indices, result.exact) == (winner, True)


def test_ten_best_of_any_size(race, short_table):
    assert race(every_size(*short_table), rounds=3).exact


@pytest.mark.parametrize("name", ["wide/colon", "wide/prostate", "cohorts/uci489", "cohorts/uams"])
def test_default_call(race, data_folder, slowness, name):
    frame = pd.read_csv(data_folder / f"{name}.csv")
    groups, y = (
        frame.pop("subject") if "subject" in frame else None,
        frame.pop("label" if "label" in frame else frame.columns[-1]),
    )
    X = frame.select_dtypes("number")
    search = partial(pdfast.exhaustive_select, X, y, groups=groups, n_jobs=1)
    result = race(search, {"3 s, scaled": 3 * slowness}, floor=1, rounds=3)
    assert (result.max_features, result.exact) == (X.shape[1], True)


@pytest.mark.parametrize("top", [pytest.param(1, marks=pytest.mark.floors), 10])
def test_ten_of_300(race, slowness, top):
    X, signal, rng = correlated_table(300)
    y, sizes = signal + rng.logistic(size=1000) > 0, {"min_features": 10, "max_features": 10}
    search = partial(pdfast.exhaustive_select, X, y, top=top, n_jobs=1, **sizes)
    floor = 1 if top == 1 else None
    result = race(search, {"2 s, scaled": 2 * slowness}, floor=floor, goal=2 / 0.3, rounds=2)
    assert result.indices == tuple(range(0, 300, 30))


@pytest.mark.long
@pytest.mark.parametrize("top", [pytest.param(1, marks=pytest.mark.floors), 10])
def test_all_of_istanbul(race, istanbul, data_folder, slowness, top):
    references = json.loads((data_folder.parent / "reference" / "any_size.json").read_text())
    peers, floor = {"900 s, scaled": 900 * slowness}, 1 if top == 1 else None
    result = race(
        every_size(*istanbul, top=top), peers, floor=floor, goal=15, rounds=1, memory=False
    )
    assert list(result.indices) == references["istanbul, by subject"]["indices"]
    assert result.exact


@pytest.mark.long
@pytest.mark.floors
def test_istanbul_by_row_up_to_5(race, istanbul, slowness):
    search = partial(pdfast.exhaustive_select, istanbul.X, istanbul.y, max_features=5, n_jobs=1)
    result = race(
        search, {"33 s, scaled": 33 * slowness}, floor=1, goal=3.3, rounds=1, memory=False
    )
    assert result.indices == (133, 393, 398, 418, 426)
