"""Exact least squares, beside R's leaps and the published times of lmSubsets."""

import itertools
import json
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import pdfast
from bench.conftest import correlated_table

by_bic = partial(pdfast.exhaustive_select, criterion="bic", task="regression", top=1, n_jobs=1)


def from_the_others(istanbul, target, size):
    return partial(by_bic, istanbul.X.drop(columns=target), istanbul.X[target], max_features=size)


@pytest.mark.long
@pytest.mark.floors
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R and its package leaps")
def test_triples_beside_leaps(race, istanbul, tmp_path):
    X = istanbul.X[["PPE", *istanbul.X.columns.drop("PPE")]]
    ((X - X.mean()) / X.std()).to_csv(tmp_path / "table.csv", index=False)
    program = """
        table <- as.matrix(read.csv("table.csv"))
        search <- function() leaps::regsubsets(table[, -1], table[, 1], nvmax=3, really.big=TRUE)
        cat(system.time(search())[3])
    """
    printed = subprocess.check_output(["Rscript", "-e", program], cwd=tmp_path, text=True)
    peers = {"leaps": float(printed.split()[-1])}
    race(from_the_others(istanbul, "PPE", 3), peers, floor=400, goal=1300, rounds=9)


@pytest.mark.parametrize(
    "target", [pytest.param("PPE", marks=pytest.mark.floors), "DFA", "mean_MFCC_2nd_coef"]
)
@pytest.mark.parametrize(
    ("size", "floor", "goal"),
    [(3, 0.1, 0.03), (4, 1.5, 0.3), pytest.param(5, 30, 5, marks=pytest.mark.long)],
)
def test_istanbul(race, istanbul, data_folder, slowness, target, size, floor, goal):
    result = race(
        from_the_others(istanbul, target, size),
        {f"{floor} s, scaled": floor * slowness},
        floor=1 if target == "PPE" else None,
        goal=floor / goal,
        rounds=5 if size == 3 else 1,
        memory=size == 3,
    )
    references = json.loads((data_folder.parent / "reference" / "least_squares.json").read_text())
    if reference := references.get(f"istanbul {target}, size {size}"):
        assert list(result.features) == reference["features"]


@pytest.mark.floors
def test_each_size_of_60(race, slowness):
    X, signal, rng = correlated_table(60)
    search = partial(by_bic, X, signal + rng.normal(size=1000), max_features=None, per_size=True)
    race(search, {"lmSubsets (quoted)": 0.93 * slowness}, floor=2, goal=10, rounds=3)


@pytest.mark.floors
def test_each_size_of_diabetes(race, slowness):
    X, y = load_diabetes(return_X_y=True)
    products = [X[:, a] * X[:, b] for a, b in itertools.combinations(range(10), 2)]
    terms = np.column_stack([X, np.delete(X, 1, axis=1) ** 2, *products])
    search = partial(by_bic, terms, y, max_features=10, per_size=True)
    race(search, {"lmSubsets (quoted)": 8.8 * slowness}, floor=2, goal=10, rounds=3)


@pytest.mark.parametrize("copies", [1, 100])
def test_more_rows_cost_only_the_gram_matrix(race, copies, capsys):
    """Repeating a subject's rows changes no score, so the search itself is the same."""
    X, signal, rng = correlated_table(60)
    rows, y = np.tile(np.arange(1000), copies), signal + rng.normal(size=1000)
    search = partial(by_bic, X[rows], y[rows], groups=rows, per_size=True)
    whole = race(partial(search, max_features=None), rounds=2).seconds
    with capsys.disabled():
        print(f"\n{len(rows)} rows: {whole - search(max_features=1).seconds:.2f} s after set-up")
