import json
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from xgboost import XGBClassifier

from pdfast import studies
from pdfast.studies import trial as trial_module
from pdfast.studies.grids import accuracies, tuned
from pdfast.studies.trial import Trial
from tests.evaluation.helpers import near_copies


def table_of(X, y, groups):
    return SimpleNamespace(X=pd.DataFrame(X), y=y, groups=groups)


def reproduce(name, table):
    return studies.reproduce(name, table, quick=True, n_jobs=1)


def load(name):
    if name == "pdd-et":
        pytest.importorskip("torch", reason="the networks need the deep extra")
    return import_module(f"pdfast.studies.{name.replace('-', '_')}")


@pytest.mark.parametrize("name", studies.NAMES)
def test_by_subject_scores_at_chance_on_shuffled_labels(name, monkeypatch):
    """Labels are unrelated to the columns, so only a leak could beat chance."""
    study = load(name).STUDY
    X, y, groups = near_copies(120, 8)
    X[0, 0] = np.nan
    fitted_on = []
    fit = trial_module.fit_by_subject

    def watched(model, X, y, groups):
        fitted_on.append(groups)
        return fit(model, X, y, groups)

    monkeypatch.setattr(trial_module, "fit_by_subject", watched)
    trial = Trial(X, y, groups, by_subject=True, n_folds=2, seed=0, quick=True)
    rows = list(study.run(trial.filled()))

    published = {(s.title, method) for s in study.sections(None)[:2] for method in s.published}
    assert published <= {(title, method) for title, method, _ in rows}
    scores = [metrics["accuracy"] for *_, metrics in rows if "accuracy" in metrics]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)
    assert max(scores) < 0.7
    assert set(np.concatenate(fitted_on)) == set(groups[trial.fold[0]])
    assert not set(groups[trial.fold[0]]) & set(groups[trial.fold[1]])


def test_the_papers_protocol_finds_a_signal_in_noise():
    figures = reproduce("smote-rfe-pca", table_of(*near_copies(60, 10))).figures
    knn = figures.query("method == 'KNN' and metric == 'accuracy'").iloc[0]
    assert knn["published"] == 93.8
    assert knn["paper"] > 85
    assert knn["by_subject"] < 70


def test_published_figures_follow_the_table(oxford):
    result = reproduce("genetic-ensemble", oxford)
    voting = result.figures.query("method == 'Hard voting'").iloc[0]
    assert voting["published"] == 100
    assert voting["paper"] > 80
    assert "of the Oxford table" in str(result)
    assert load("genetic-ensemble").sections("Istanbul")[1].published["Hard voting"] == [91.53]


def test_result_as_text_html_and_json(oxford):
    result = reproduce("ldefs-mfnn", oxford)
    for text in ["published", "protocol", "by subject", "95.8", "not public", "quick run"]:
        assert text in " ".join(str(result).split())
        assert text in result._repr_html_()
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert saved["figures"][0]["paper"] == result.figures["paper"][0]
    assert saved["figures"][-1]["published"] is None
    assert result.figures.query("metric == 'share'")["by_subject"].sum() == pytest.approx(100)
    assert reproduce("ldefs-mfnn", oxford).to_dict() == result.to_dict()


def test_oxfords_stages_agree_with_its_labels(oxford):
    levels = oxford.groups.map(load("pdd-et").OXFORD_SEVERITY)
    known = levels.notna()
    assert set(oxford.groups[~known]) == {"phon_R01_S31"}
    assert ((levels[known] > 0) == oxford.y[known]).all()


@pytest.mark.parametrize("by_subject", [False, True])
def test_a_round_of_seeds_tests_every_row_once(by_subject):
    X, y, groups = near_copies(20)
    tests = [Trial(X, y, groups, by_subject, 4, seed, True).fold[1] for seed in range(8)]
    assert sorted(np.concatenate(tests[4:])) == list(range(60))
    assert set(tests[0]) != set(tests[4])


@pytest.mark.parametrize("kind", [RandomForestClassifier, AdaBoostClassifier, XGBClassifier])
def test_staged_grids_equal_scikit_learns_search(kind):
    trial = Trial(*near_copies(90, signal=1), True, 5, 0, True)
    model, grid = kind(random_state=0), {"n_estimators": [1, 3, 9]}
    search = GridSearchCV(model, grid, cv=[trial.inner_fold], refit=False).fit(trial.X, trial.y)
    scores = [score for _, score in accuracies(trial, model, grid)]
    assert scores == pytest.approx(search.cv_results_["mean_test_score"])
    assert tuned(trial, model, grid).n_estimators == search.best_params_["n_estimators"]


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("ldefs", table_of(*near_copies()), "Choose from ldefs-mfnn"),
        ("ldefs-mfnn", table_of(*near_copies()[:2], None), "groups its rows by subject"),
        ("ldefs-mfnn", table_of(*near_copies(n_classes=3)), "y has 3"),
        ("ldefs-mfnn", table_of(*near_copies(8)), "has 4 subjects"),
    ],
)
def test_refusals(name, table, message):
    with pytest.raises(ValueError, match=message):
        reproduce(name, table)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.delitem(sys.modules, "pdfast.studies.knn_distances", raising=False)
    with pytest.raises(ImportError, match=r"\.\[studies\]"):
        reproduce("knn-distances", table_of(*near_copies()))


def test_importing_is_cheap():
    code = "import sys, pdfast.studies; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
