import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdfast
from pdfast import SelectionResult
from tests.search.helpers import noise, planted

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def table():
    X, y = planted()
    return pd.DataFrame(X).add_prefix("f").rename(columns={"f4": "<script>é"}), y


def words(result):
    return " ".join(str(result).split())


def test_the_printout_is_candid():
    X, y = planted()
    plain = words(pdfast.exhaustive_select(X, y))
    for part in ("4,095 subsets", "is exact", "150 rows were counted as independent", "evaluate"):
        assert part in plain
    assert "size limit" not in plain
    assert "empty model" not in plain
    assert "size limit" in words(pdfast.exhaustive_select(X, y, max_features=2))
    assert "50 subjects" in words(pdfast.exhaustive_select(X, y, groups=np.arange(150) // 3))
    assert "No subset beats the empty model" in words(pdfast.exhaustive_select(*noise(100, 5)))


def test_names_stay_text_in_html(table):
    page = pdfast.exhaustive_select(*table)._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_transform(table):
    X, y = table
    result = pdfast.exhaustive_select(X, y)
    assert result.transform(X.iloc[:, :0:-1]).equals(X[["f1", "<script>é"]])
    np.testing.assert_array_equal(result.transform(X.to_numpy()), X.iloc[:, [1, 4]])
    with pytest.raises(ValueError, match="'f1', but X has no column"):
        result.transform(X.drop(columns="f1"))
    with pytest.raises(ValueError, match="12 columns"):
        result.transform(X.to_numpy()[:, 1:])


@pytest.mark.parametrize("name", ["exhaustive_select", "beam_select", "genetic_select"])
def test_save_and_load(table, tmp_path, name):
    result = getattr(pdfast, name)(*table, criterion="ldefs")
    result.save(tmp_path / "result.json")
    loaded = SelectionResult.load(tmp_path / "result.json")
    assert loaded.to_dict() == result.to_dict()
    assert str(loaded) == str(result)
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_version_1_opens_whole():
    result = SelectionResult.load(STORED / "result-v1.json")
    stored = json.loads((STORED / "result-v1.json").read_text())
    reopened = json.loads(json.dumps(result.to_dict()))
    assert all(reopened[name] == stored[name] for name in stored.keys() - {"format", "version"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "pdfast.res', "cut short"),
        ("[1]", "not a pdfast.result"),
        ('{"format": "pdfast.result", "version": 99}', "Upgrade pdfast"),
        ('{"format": "pdfast.result", "version": 1}', "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "other").write_text(content)
    with pytest.raises(ValueError, match=message):
        SelectionResult.load(tmp_path / "other")
