"""What a search of every size tells its user, and how it is stopped and resumed."""

import itertools
import json
import math
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdfast
from pdfast.criteria import LDEFS
from pdfast.criteria.likelihood.scorer import LikelihoodScorer
from pdfast.search.exact.families import Families
from tests.search.helpers import noise, planted

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", ["colon", "prostate"])
def test_the_default_call_finds_the_reference_winner(name, data_folder):
    reference = json.loads((data_folder.parent / "reference" / "any_size.json").read_text())[name]
    frame = pd.read_csv(data_folder / "wide" / f"{name}.csv")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    result = pdfast.exhaustive_select(X, y)
    assert result.indices == tuple(reference["indices"])
    assert result.score == pytest.approx(reference["score"], abs=1e-4)
    assert (result.exact, result.gap, result.n_subsets) == (True, 0, 2 ** X.shape[1] - 1)
    assert not any("max_features" in note for note in result.notes)
    assert pdfast.exhaustive_select(X, y, max_features=None, top=1).indices == result.indices


def test_an_automatic_size_that_stops_short_says_how_to_go_on():
    result = pdfast.exhaustive_select(*planted(n_rows=400, n_columns=200))
    assert (len(result.indices), result.max_features) == (2, 4)
    assert "max_features=None" in str(result)


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "kind", "size"),
    [(300, 2, "alike", 3), (6000, 2, "alike", 2), (6000, 2, "planted", 3), (600, 20, "noise", 2)],
)
def test_an_automatic_size_allows_for_rows_and_classes(n_rows, n_classes, kind, size):
    X, _ = noise(n_rows, 820)
    X += (kind == "alike") * np.random.default_rng(1).normal(size=(n_rows, 1))
    signals = {"alike": X.mean(axis=1), "planted": X[:, :3].sum(axis=1)}
    y = signals[kind] > 0 if kind in signals else np.arange(n_rows) % n_classes
    assert pdfast.exhaustive_select(X, y, callback=lambda _: True).max_features == size


@pytest.mark.parametrize("length", [{"top": 100_000}, {"within": 1e4}])
def test_a_long_list_is_not_filled_to_choose_the_size(monkeypatch, length):
    sizes, score = [], LikelihoodScorer.score
    monkeypatch.setattr(
        LikelihoodScorer, "score", lambda *call: sizes.append(call[1].shape[1]) or score(*call)
    )
    X, y = planted(n_rows=40, n_columns=200)
    assert pdfast.exhaustive_select(X, y).max_features == 200
    assert pdfast.exhaustive_select(X, y, time_limit=0.2, **length).max_features == 4
    assert max(sizes) < 20


def test_the_gap_closes_and_is_shown(istanbul, capsys):
    seen = []
    result = pdfast.exhaustive_select(
        *istanbul[:2],
        groups=istanbul.groups,
        max_features=None,
        progress=True,
        callback=lambda so_far: seen.append(so_far.gap) or sum(map(math.isfinite, seen)) > 3,
    )
    assert 0 < result.gap <= seen[-1] < 28
    assert seen == sorted(seen, reverse=True)
    assert ", gap " in capsys.readouterr().err
    assert "No subset can beat the winner by more than" in " ".join(str(result).split())


def test_nothing_proven_is_an_infinite_gap():
    X, y = planted()
    assert pdfast.beam_select(X, y).gap == math.inf
    assert pdfast.exhaustive_select(X, y, screen=5).gap == math.inf
    stopped = pdfast.exhaustive_select(
        *noise(100, 300), criterion="naive_bayes", max_features=5, callback=lambda _: True
    )
    assert stopped.gap == math.inf


def test_a_count_of_six_thousand_digits_is_stored(tmp_path):
    X, y = planted(n_rows=20, n_columns=20_000)
    result = pdfast.exhaustive_select(X, y, criterion=LDEFS(C=0.01), max_features=None, top=1)
    result.save(tmp_path / "result.json")
    loaded = pdfast.SelectionResult.load(tmp_path / "result.json")
    assert (loaded.n_subsets, loaded.gap) == (2**20_000 - 1, 0)
    assert "3.98e+6020" in str(loaded)


def test_a_stored_result_of_version_1_gets_a_gap():
    result = pdfast.SelectionResult.load(STORED / "result-v1.json")
    assert result.gap == (0 if result.exact else math.inf)


def test_a_negative_price_prunes_as_well_as_any_other():
    X, y = planted(n_columns=80)
    cheap, usual = (
        pdfast.exhaustive_select(X, y, criterion=c, min_features=3, max_features=3, n_jobs=1)
        for c in (LDEFS(threshold=0.01), LDEFS())
    )
    assert cheap.ranking["indices"].equals(usual.ranking["indices"])
    assert cheap.n_fitted < 2 * usual.n_fitted


def test_an_unfinished_search_of_every_size_resumes_again_and_again(tmp_path):
    path = shutil.copy(STORED / "checkpoint-v2-every-size.json", tmp_path)
    search = partial(pdfast.exhaustive_select, *planted(160, 150), max_features=None)
    covered = search(checkpoint=path, time_limit=0).n_subsets
    for n_jobs in (1, 3):
        part = search(checkpoint=path, n_jobs=n_jobs, callback=lambda r, c=covered: r.n_subsets > c)
        assert part.n_subsets >= covered
        covered = part.n_subsets
    assert json.loads((STORED / Path(path).name).read_text())["state"]["search"]["families"]
    resumed = search(checkpoint=path)
    assert resumed.ranking["indices"].equals(search().ranking["indices"])
    assert (resumed.exact, resumed.n_subsets) == (True, 2**150 - 1)


def test_an_unfinished_automatic_search_of_version_1_resumes(tmp_path):
    """Its size was 4, where "auto" now covers every size."""
    path = shutil.copy(STORED / "checkpoint-v1-unfinished.json", tmp_path)
    X, y = noise(40, 200)
    assert json.loads(Path(path).read_text())["state"]["search"]["pieces"]
    resumed = pdfast.exhaustive_select(X, y, checkpoint=path)
    whole = pdfast.exhaustive_select(X, y, max_features=4)
    assert resumed.ranking["indices"].equals(whole.ranking["indices"])
    assert (resumed.exact, resumed.n_subsets) == (True, whole.n_subsets)
    assert pdfast.exhaustive_select(X, y, time_limit=0).max_features == 200


def test_what_version_1_skipped_as_copies_is_searched(tmp_path):
    path = shutil.copy(STORED / "checkpoint-v1-false-copies.json", tmp_path)
    X, y = planted(n_rows=300, n_columns=8)
    X *= 0.003
    X[7] = 999_999
    assert len(json.loads(Path(path).read_text())["state"]["top"]["subsets"][0]) == 1
    resumed = pdfast.exhaustive_select(X, y, criterion="bic", checkpoint=path)
    assert {1, 4} <= set(resumed.indices)
    assert resumed.exact


def test_a_checkpoint_in_use_is_refused(tmp_path):
    options = {"checkpoint": tmp_path / "checkpoint.json"}

    def start_another(_):
        with pytest.raises(ValueError, match="Another search is running"):
            pdfast.exhaustive_select(*planted(), **options)
        return True

    assert pdfast.exhaustive_select(*planted(), callback=start_another, **options).stopped


@given(st.lists(st.sampled_from([-2, 0, 1, 2, 3]), min_size=1, max_size=9), st.data())
def test_families_are_counted(labels, data):
    sets = sorted({label for label in labels if label > 0})
    blocks = [sets.index(label) + 1 if label > 0 else label for label in labels]
    least = data.draw(st.integers(1, len(blocks)))
    most = data.draw(st.integers(least, len(blocks)))
    live = [block for block in blocks if block >= 0]
    subsets = [s for k in range(least, most + 1) for s in itertools.combinations(live, k)]
    expected = sum(set(range(1, len(sets) + 1)) <= set(subset) for subset in subsets)
    families = Families.unbounded(np.array([blocks], dtype=np.int32), 1)
    assert Families.restore(families.state()).count(least, most) == expected
