"""The `race` fixture, and the table of ratios that ends a benchmark run."""

import os
import subprocess
import time
import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

ROWS = []


def fastest(function, seconds=0.5):
    """Return the best time of as many calls as fit into `seconds`, and at least one."""
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(function):
    """Return the most memory that Python, NumPy and the kernels hold at once during a call."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="session")
def first_release(data_folder):
    """A function that times 0.1.0's search of Istanbul by row, up to a size."""
    if not (python := os.environ.get("PDFAST_010_PYTHON")):
        pytest.skip("set PDFAST_010_PYTHON to an interpreter that has pdfast 0.1.0")
    program = """
import sys, timeit, pdfast
assert pdfast.__version__ == "0.1.0"
table, size, rounds = pdfast.read_table(sys.argv[1]), *map(int, sys.argv[2:])
search = lambda: pdfast.exhaustive_select(table.X, table.y, max_features=size, n_jobs=1)
print(min(timeit.repeat(search, number=1, repeat=rounds)))
"""
    command = [python, "-c", program, data_folder / "pd_speech_features.csv"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}

    def seconds(size, rounds):
        return float(subprocess.check_output([*command, str(size), str(rounds)], env=environment))

    return seconds


@pytest.fixture(scope="session")
def slowness(first_release):
    """How much slower this machine is than the one on which 0.1.0 took 0.26 s for triples."""
    return first_release(3, rounds=9) / 0.26


def correlated_table(n_columns):
    """1,000 Gaussian rows with correlation 0.5^|i - j|, and a sum of ten even-spaced columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, n_columns))
    for j in range(1, n_columns):
        X[:, j] = 0.5 * X[:, j - 1] + 0.75**0.5 * X[:, j]
    return X, X[:, :: n_columns // 10].sum(axis=1), rng


@pytest.fixture
def race(benchmark, request):
    """Time `ours` and its peers at equal threads, record the ratio, and return our result.

    `peers` maps a name to a function to time, or to the seconds that the same job takes it (for a
    peer timed on a sample of the job). The fastest one counts. A ratio under the `floor` fails
    the run, and the `goal` is only printed. `memory=False` saves the call that measures memory.
    """

    def run(ours, peers=None, *, floor=None, goal=None, threads=1, rounds=None, memory=True):
        with threadpool_limits(threads):
            megabytes = peak_megabytes(ours) if memory else None
            result = benchmark.pedantic(ours, rounds=rounds) if rounds else benchmark(ours)
            times = {k: fastest(v) if callable(v) else v for k, v in (peers or {}).items()}
        seconds = benchmark.stats.stats.min
        peer = min(times, key=times.get, default=None)
        ratio = times[peer] / seconds if peer else None
        benchmark.extra_info.update(peers=times, ratio=ratio, peak_megabytes=megabytes)
        name = request.node.name.removeprefix("test_")
        ROWS.append((name, seconds, peer, ratio, floor, goal, megabytes))
        if floor and ratio < floor:
            pytest.fail(f"{ratio:.3g} times {peer} is below the floor of {floor:g}", pytrace=False)
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    def number(value):
        return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    if not ROWS:
        return
    line = "{:<58} {:>9} {:<22} {:>11} {:>8} {:>10} {:>8} {}".format
    terminalreporter.section("pdfast beside its peers")
    terminalreporter.line(line("", "seconds", "peer", "ratio", "floor", "goal", "peak MB", ""))
    for name, seconds, peer, ratio, floor, goal, megabytes in ROWS:
        verdict = "BELOW FLOOR" if floor and ratio < floor else ""
        figures = map(number, (ratio, floor, goal, megabytes))
        terminalreporter.line(line(name, number(seconds), peer or "", *figures, verdict))
