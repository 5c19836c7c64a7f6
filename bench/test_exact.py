"""The exact search up to a size, beside 0.1.0 and the quoted times of R's BranchGLM."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import pdfast
from bench.conftest import fastest

NO_SLOWER = 0.95
"""Two timings of the same code differ by about so much."""

by_bic = partial(pdfast.exhaustive_select, criterion="bic", n_jobs=1)


@pytest.mark.floors
@pytest.mark.parametrize(("size", "rounds", "goal"), [(3, 9, 2.6), (4, 2, 4.4)])
def test_istanbul_by_row(race, istanbul, data_folder, first_release, size, rounds, goal):
    search = partial(pdfast.exhaustive_select, istanbul.X, istanbul.y, max_features=size, n_jobs=1)
    peers = {"0.1.0": first_release(size, rounds)}
    ranking = race(search, peers, floor=NO_SLOWER, goal=goal, rounds=rounds).ranking
    references = json.loads((data_folder.parent / "reference" / "ldefs_top10.json").read_text())
    expected = references[f"istanbul, max_features={size}"]
    assert ranking["indices"].tolist() == [tuple(row["indices"]) for row in expected]
    scores = [row["score"] for row in expected]
    np.testing.assert_allclose(ranking["score"], scores, atol=1e-4, rtol=0)


def test_istanbul_triples_selector(race, istanbul):
    X, y, _ = istanbul
    peers = {"the function": partial(pdfast.exhaustive_select, X, y, n_jobs=1)}
    race(lambda: pdfast.ExhaustiveSelector().fit(X, y), peers, floor=0.8, rounds=3)


@pytest.mark.parametrize("size", [3, 4])
def test_two_threads(race, istanbul, size):
    search = partial(pdfast.exhaustive_select, istanbul.X, istanbul.y, max_features=size)
    one_thread = fastest(partial(search, n_jobs=1), seconds=3)
    rounds = 9 if size == 3 else 2
    race(
        partial(search, n_jobs=2),
        {"one thread": one_thread},
        floor=1.7,
        rounds=rounds,
        memory=False,
    )


@pytest.mark.floors
@pytest.mark.parametrize(
    ("name", "branchglm", "floor", "goal"),
    [("istanbul", 2.3, 0.45, 0.1), ("spambase", 12.2, 1.2, 0.3)],
)
def test_bic_of_every_size(race, istanbul, other_table, slowness, name, branchglm, floor, goal):
    X, y, _ = istanbul if name == "istanbul" else other_table(name)
    columns = np.linspace(0, 752, 31).astype(int) if name == "istanbul" else range(30)
    search = partial(by_bic, X.iloc[:, columns], y, max_features=None)
    peers = {"BranchGLM (quoted)": branchglm * slowness}
    assert race(search, peers, floor=branchglm / floor, goal=branchglm / goal, rounds=3).exact


@pytest.mark.floors
def test_bic_triples(race, istanbul, slowness):
    search = partial(by_bic, istanbul.X, istanbul.y, max_features=3)
    race(search, {"2.5 s, scaled": 2.5 * slowness}, floor=1, goal=5, rounds=2, memory=False)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_resident_memory(benchmark, data_folder, capsys):
    program = """
import re, sys, pdfast
def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
search, read = pdfast.exhaustive_select, pdfast.read_table
before = megabytes("VmRSS")
table = read(sys.argv[1])
search(table.X, table.y, n_jobs=1)
print(megabytes("VmHWM") - before)
"""
    command = [sys.executable, "-c", program, data_folder / "pd_speech_features.csv"]
    megabytes = float(benchmark.pedantic(subprocess.check_output, [command], rounds=1))
    with capsys.disabled():
        print(f"\nReading and searching Istanbul: {megabytes:.0f} MB above the memory after import")
    assert megabytes < 150


def simulated(n_rows, n_columns, n_planted=3, intercept=0.0, discrete=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X = np.round(0.6 * X) if discrete else X
    return X, 0.8 * X[:, :n_planted].sum(axis=1) + intercept + rng.logistic(size=n_rows) > 0


SIMULATED = {
    "60x2000": partial(simulated, 60, 2000),
    "200x10000": partial(simulated, 200, 10_000),
    "50000x30": partial(simulated, 50_000, 30, n_planted=10),
    "noise": partial(simulated, 756, 753, n_planted=0),
    "rare_class": partial(simulated, 756, 753, intercept=-4.5),
    "discrete": partial(simulated, 756, 753, discrete=True),
    "tiny": partial(simulated, 40, 6),
}


@pytest.fixture(params=[*SIMULATED, "sonar", "spambase", "ionosphere", "glass"])
def untuned(request, other_table):
    name = request.param
    return SIMULATED[name]() if name in SIMULATED else other_table(name)[:2]


@pytest.mark.parametrize("criterion", ["ldefs", "bic"])
def test_sweep(race, untuned, criterion):
    search = partial(pdfast.exhaustive_select, *untuned, criterion=criterion, n_jobs=1)
    assert race(search, rounds=1, memory=False).exact


@pytest.mark.parametrize("added", ["recordings", "people", "simulated_people"])
def test_ten_times_the_rows(race, istanbul, added):
    """The peer is ten searches of the original, so twelve times its time is a ratio of 0.83."""
    X, y, groups = istanbul
    jitter = 1 + 0.01 * np.random.default_rng(0).normal(size=(10 * len(X), X.shape[1]))
    small, large = (
        (X, y, groups),
        (np.tile(X, (10, 1)) * jitter, np.tile(y, 10), np.tile(groups, 10)),
    )
    if added == "people":
        small, large = (X, y, None), (*large[:2], None)
    if added == "simulated_people":
        cohorts = [pdfast.datasets.make_voice_cohort(n_subjects=n) for n in (252, 2520)]
        small, large = [(cohort.X, cohort.y, cohort.groups) for cohort in cohorts]

    def search(X, y, groups):
        return pdfast.exhaustive_select(X, y, groups=groups, n_jobs=1)

    peers = {"10 x the original": 10 * fastest(partial(search, *small), seconds=1)}
    race(partial(search, *large), peers, floor=10 / 12, rounds=1)


def test_beam_of_30(race, istanbul):
    sizes = {"min_features": 30, "max_features": 30}
    search = partial(pdfast.beam_select, istanbul.X, istanbul.y, n_jobs=1, **sizes)
    race(search, {"5 s": 5.0}, floor=1, rounds=2)


@pytest.mark.parametrize("criterion", ["ldefs", "bic", "naive_bayes"])
def test_genetic_hit_rate(benchmark, oxford, capsys, criterion):
    """How many of 20 seeds reach the exact optimum on Oxford, at the default settings."""
    best = pdfast.exhaustive_select(oxford.X, oxford.y, criterion=criterion, max_features=22).score
    search = partial(pdfast.genetic_select, oxford.X, oxford.y, criterion=criterion, n_jobs=1)
    scores = benchmark.pedantic(lambda: [search(random_state=s).score for s in range(20)], rounds=1)
    with capsys.disabled():
        print(f"\n{criterion}: {sum(s > best - 1e-8 for s in scores)} of 20 seeds reach {best:.4f}")
    assert max(scores) < best + 1e-8


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("exhaustive", {"max_features": 6}),
        ("exhaustive", {"max_features": 4, "criterion": "knn"}),
        ("beam", {"max_features": 300}),
        ("genetic", {"criterion": "ldefs"}),
    ],
    ids=["ldefs", "knn", "beam", "genetic"],
)
def test_a_limit_of_one_second(race, istanbul, name, options):
    search = partial(getattr(pdfast, f"{name}_select"), istanbul.X, istanbul.y, **options)
    result = race(partial(search, time_limit=1), {"2 s": 2.0}, floor=1, rounds=2, memory=False)
    assert result.stopped
