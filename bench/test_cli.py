"""Whole commands, from the start of the interpreter to its exit."""

import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    return python


@pytest.fixture
def table(data_folder):
    return data_folder / "pd_speech_features.csv"


def test_command_help(race, run):
    done = race(lambda: run("-m", "pdfast", "--help"), {"a limit of 0.5 s": 0.5}, floor=1, rounds=5)
    assert "examples:" in done.stdout


def test_command_audit_istanbul(race, run, table):
    done = race(lambda: run("-m", "pdfast", "audit", table), rounds=3, memory=False)
    assert "equal features" in done.stdout


def test_command_select_istanbul(race, run, table):
    script = (
        "import sys, pandas, pdfast; X = pandas.read_csv(sys.argv[1], header=1);"
        "y, groups = X.pop('class'), X.pop('id');"
        "print(pdfast.exhaustive_select(X, y, groups=groups, n_jobs=1))"
    )
    done = race(
        lambda: run("-m", "pdfast", "select", table, "--jobs", 1),
        {"the same in a script": lambda: run("-c", script, table)},
        rounds=3,
        memory=False,
    )
    assert "The ranking is exact" in done.stdout


def test_command_evaluate_istanbul_with_report(race, run, table, tmp_path):
    done = race(
        lambda: run("-m", "pdfast", "evaluate", table, "--report", "out.html"),
        {"a limit of 60 s": 60},
        floor=1,
        rounds=1,
        memory=False,
    )
    assert "252 subjects" in done.stdout
    assert (tmp_path / "out.html").exists()
