"""Fixtures shared by tests/ and bench/: the public tables, found through PDFAST_DATA."""

import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


class Data(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None = None


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("PDFAST_DATA"):
        pytest.skip("set PDFAST_DATA to the folder of the public tables")
    return Path(os.environ["PDFAST_DATA"]).resolve()


@pytest.fixture(scope="session")
def istanbul(data_folder):
    frame = pd.read_csv(data_folder / "pd_speech_features.csv", header=1)
    return Data(frame.drop(columns=["id", "class"]), frame["class"], frame["id"])


@pytest.fixture(scope="session")
def oxford(data_folder):
    frame = pd.read_csv(data_folder / "parkinsons.data")
    subjects = frame["name"].str.rpartition("_")[0]
    return Data(frame.drop(columns=["name", "status"]), frame["status"], subjects)


@pytest.fixture(scope="session")
def other_table(data_folder):
    """A loader for "sonar", "spambase", "ionosphere" and "glass"."""

    def load(name):
        frame = pd.read_csv(next((data_folder / "other").glob(f"{name}.*")), header=None)
        return Data(frame.iloc[:, :-1], frame.iloc[:, -1])

    return load
