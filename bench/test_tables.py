"""Reading tables, beside pandas told exactly how each file is written."""

import re
from contextlib import nullcontext
from functools import cache
from itertools import product

import pandas as pd
import pyarrow as pa
import pytest

import pdfast
from pdfast.datasets import TableError, extract_features, limits, make_voice_cohort
from tests.datasets.hostile import HOSTILE


@pytest.fixture(autouse=True)
def threads(request):
    """Give both readers one thread, or as many as a test asks: threadpoolctl reaches neither."""
    count, before = getattr(request, "param", 1), pa.cpu_count()
    pa.set_cpu_count(count)
    has_threads = hasattr(pd.options.mode, "max_threads")
    with pd.option_context("mode.max_threads", count) if has_threads else nullcontext():
        yield count
    pa.set_cpu_count(before)


@pytest.fixture(scope="module")
def istanbul_lines(data_folder):
    return (data_folder / "pd_speech_features.csv").read_text().splitlines(keepends=True)


@pytest.mark.parametrize("copies", [1, 10])
def test_read_istanbul(race, tmp_path, istanbul_lines, copies):
    path = tmp_path / "table.csv"
    path.write_text("".join(istanbul_lines[:2] + istanbul_lines[2:] * copies))
    peers = {"pandas": lambda: pd.read_csv(path, header=1)}
    table = race(lambda: pdfast.read_table(path), peers, rounds=5, memory=False)
    assert table.X.shape == (756 * copies, 753)


@pytest.mark.parametrize(
    "spelling", [{"sep": ";", "decimal": ","}, {"quoting": 1}], ids=["decimal_commas", "quoted"]
)
def test_read_istanbul_resaved(race, tmp_path, istanbul, spelling):
    path = tmp_path / "table.csv"
    istanbul.X.assign(status=istanbul.y).to_csv(path, index=False, **spelling)
    peers = {"pandas": lambda: pd.read_csv(path, **spelling)}
    table = race(lambda: pdfast.read_table(path), peers, rounds=3, memory=False)
    assert table.X.equals(istanbul.X.astype(float))


@cache
def cohort_text(rows, columns):
    cohort = make_voice_cohort(rows // 2, columns, n_recordings=2, n_planted=1)
    frame = cohort.X.assign(id=cohort.groups, status=cohort.y)
    return frame.to_csv(index=False, float_format="%g", lineterminator="\n")


SPELLINGS = {
    "plain": str,
    "quoted": lambda text: '"' + text[:-1].replace(",", '","').replace("\n", '"\n"') + '"\n',
    "gaps": lambda text: re.sub(r",[\d.]{6}7,", ",,", text),
}


@pytest.mark.parametrize(
    ("rows", "columns", "spelling", "threads"),
    [
        *product([50_000], [30], ["plain", "quoted"], [1, 2]),
        *product([200], [10_000], SPELLINGS, [1]),
        *product([1_000_000], [1], ["plain", "quoted"], [1]),
    ],
    indirect=["threads"],
)
def test_read_shapes(race, tmp_path, rows, columns, spelling):
    (path := tmp_path / "table.csv").write_text(SPELLINGS[spelling](cohort_text(rows, columns)))
    peers = {"pandas": lambda: pd.read_csv(path)}
    floor, rounds = (0.5, 10) if columns == 30 else (None, 3)
    table = race(lambda: pdfast.read_table(path), peers, rounds=rounds, memory=False, floor=floor)
    assert table.X.shape == (rows, columns)


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_file(race, tmp_path, name):
    make, expected = HOSTILE[name]
    content = make()
    (path := tmp_path / "file").write_bytes(
        content.encode() if isinstance(content, str) else content
    )

    def read():
        try:
            return str(pdfast.read_table(path))
        except TableError as error:
            return str(error)

    assert expected in race(read, rounds=1)


def test_extract(race, data_folder):
    folder = data_folder / "recordings"
    assert len(race(lambda: extract_features(folder, n_jobs=1), rounds=2, memory=False)) == 12


def test_refuse_a_file_past_the_limit(race, tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 2**20)

    def refuse():
        with pytest.raises(TableError, match="limit"):
            pdfast.read_table(path)

    race(refuse, rounds=3)


def test_audit_istanbul(race, istanbul):
    assert (
        "repeated_recordings" in race(lambda: pdfast.audit(istanbul.X, istanbul.y), rounds=3).kinds
    )
