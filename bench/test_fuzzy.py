"""MamdaniSystem beside pyfuzzylite or fuzzylite, and the rule classifiers beside a small MLP.

Set PYFUZZYLITE_PYTHON to an interpreter that has pyfuzzylite 8. Without it, the peer is
`fuzzylite benchmark`. Either way, the `fuzzylite` program converts the systems.
"""

import os
import subprocess
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdfast import ANFISClassifier, MamdaniSystem, MFNNClassifier
from pdfast.fuzzy import Variable
from tests.fuzzy.helpers import (
    EVERY_OPERATOR,
    needs_fuzzylite,
    random_rows,
    random_system,
    write_fll,
)

PYFUZZYLITE = os.environ.get("PYFUZZYLITE_PYTHON")
FLOOR, GOAL = (15, 40) if PYFUZZYLITE else (33, 89)


@pytest.fixture
def peer(tmp_path):
    """Return a function that times the peer on a sample, and scales that to all rows of X."""

    def run(system, X):
        fll, sample = write_fll(system, tmp_path), np.asarray(X[:2048])
        if PYFUZZYLITE:
            rows, outputs = tmp_path / "rows.npy", tmp_path / "outputs.npy"
            np.save(rows, sample)
            script = Path(__file__).with_name("pyfuzzylite_peer.py")
            seconds = float(subprocess.check_output([PYFUZZYLITE, script, fll, rows, outputs]))
            same = np.isclose(system.evaluate(sample), np.load(outputs), 0, 1e-6, equal_nan=True)
            assert same.mean() > 0.999  # pyfuzzylite's Hamacher sum of 1 and 1 can round to 2/3
            return {"pyfuzzylite": seconds * len(X)}
        rows, report = tmp_path / "rows.fld", tmp_path / "report.tsv"
        np.savetxt(rows, sample)
        subprocess.check_output(["fuzzylite", "benchmark", fll, rows, "2", report])
        nanoseconds = min(map(float, report.read_text().split()[-2:]))  # the two runs' times
        return {"fuzzylite": nanoseconds * 1e-9 * len(X) / len(sample)}

    return run


@pytest.fixture
def tipper(data_folder):
    return MamdaniSystem.from_fis(data_folder / "fuzzy" / "tipper.fis")


def grid_system(n_rules, **options):
    """Three inputs of ten Gaussian terms, where every rule fires and has its own conclusion."""
    terms = {f"t{k}": ("gaussian", k, 3) for k in range(10)}
    ends = {f"t{k}": ("gaussian", 10 * k / n_rules, 2) for k in range(n_rules)}
    cells = np.random.default_rng(0).permutation(list(product(range(10), repeat=3)))[:n_rules]
    rules = [
        f"if a is t{a} and b is t{b} and c is t{c} then y is t{k}"
        for k, (a, b, c) in enumerate(cells)
    ]
    inputs = [Variable(name, (0, 9), terms) for name in "abc"]
    return MamdaniSystem(inputs, [Variable("y", (0, 10), ends)], rules, **options)


@needs_fuzzylite
@pytest.mark.parametrize("n_rows", [1, 100, 100_000])
def test_mamdani_tipper(race, peer, tipper, n_rows):
    X = random_rows(tipper, n_rows)
    targets = {"floor": FLOOR, "goal": GOAL} if n_rows > 100 else {}
    race(partial(tipper.evaluate, X), peer(tipper, X), rounds=50, **targets)


@needs_fuzzylite
@pytest.mark.parametrize("n_rows", [1, 100_000])
def test_mamdani_tipper_dataframe(race, peer, tipper, n_rows):
    X = pd.DataFrame(random_rows(tipper, n_rows), columns=["service", "food"])
    race(partial(tipper.evaluate, X), peer(tipper, X), rounds=50)


def test_mamdani_tipper_10_million_rows(race, tipper):
    """The output takes 80 MB of the peak."""
    race(partial(tipper.evaluate, random_rows(tipper, 10**7).astype(np.float32)), rounds=1)


@needs_fuzzylite
@pytest.mark.parametrize("name", ["SimpleDimmer", "mam22", "investment_portfolio"])
def test_mamdani_example(race, peer, data_folder, name):
    system = MamdaniSystem.from_fis(data_folder / "fuzzy" / f"{name}.fis")
    X = random_rows(system, 50_000)
    race(partial(system.evaluate, X), peer(system, X), rounds=5)


@needs_fuzzylite
@pytest.mark.parametrize("n_rules", [100, 300, 1000])
def test_mamdani_rules(race, peer, n_rules):
    system = grid_system(n_rules)
    X = random_rows(system, 512)
    race(partial(system.evaluate, X), peer(system, X), rounds=10)


@needs_fuzzylite
@pytest.mark.parametrize("operator", EVERY_OPERATOR, ids="-".join)
def test_mamdani_random(race, peer, operator):
    """Each is another system, with terms of every shape, hedges and weights."""
    seed = 100 + EVERY_OPERATOR.index(operator)
    system = random_system(seed, n_inputs=6, n_rules=12, plain=True, **dict([operator]))
    X = random_rows(system, 1024)
    race(partial(system.evaluate, X), peer(system, X), rounds=20)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("Model", [MFNNClassifier, ANFISClassifier])
@pytest.mark.parametrize("shape", ["756x10", "756x753", "60x2000", "50000x30"])
def test_rules_fit(race, Model, shape):
    X, y = make_classification(*map(int, shape.split("x")), random_state=0)
    mlp = make_pipeline(StandardScaler(), MLPClassifier(6, random_state=0))
    race(
        lambda: Model().fit(X, y), {"MLP, 6 hidden units": lambda: mlp.fit(X, y)}, rounds=2, floor=1
    )
