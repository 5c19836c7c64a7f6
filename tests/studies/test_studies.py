import json
import subprocess
import sys
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_absolute_error, mean_squared_error, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import LabelEncoder
from sklearn.svm import SVC
from xgboost import XGBClassifier

from pdfast import studies
from pdfast.studies import trial as trial_module
from pdfast.studies.grids import accuracies, tuned
from pdfast.studies.study import PaperTable, Study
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
    rows = [row for run in study.runs(None) for row in run(trial.filled())]

    reached = {(title, method): metrics for title, method, metrics in rows}
    for section in study.sections(None):
        if not section.title.startswith("Severity"):  # Only Oxford has stages.
            for method, figures in section.published.items():
                assert len(figures) == len(section.metrics)
                assert set(section.metrics) <= set(reached[section.title, method])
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
    kept = figures.query("method == 'RFE'").iloc[0]
    assert kept["published"] == 329
    assert 5 <= kept["paper"] <= 10


@pytest.fixture(scope="module")
def genetic_on_oxford(oxford):
    return reproduce("genetic-ensemble", oxford)


def test_published_figures_follow_the_table(genetic_on_oxford):
    result = genetic_on_oxford
    voting = result.figures.query("method == 'Hard voting'").iloc[0]
    assert voting["published"] == 100
    assert voting["paper"] > 80
    assert "of the Oxford table" in str(result)
    assert load("genetic-ensemble").sections("Istanbul")[1].published["Hard voting"] == [91.53]


def test_oxfords_perfect_score_comes_from_the_names(genetic_on_oxford, data_folder):
    split = genetic_on_oxford.paper_split.set_index("method").drop("RF").round(2)
    assert split["with name"].tolist() == [67.35, 85.71, 100, 100]
    assert split["with name"].tolist() == pytest.approx(split["published"].tolist(), abs=0.011)
    assert split["ours"].tolist() == [67.35, 85.71, 87.76, 93.88]
    assert "likely cause" in " ".join(str(genetic_on_oxford).split())
    assert json.loads(json.dumps(genetic_on_oxford.to_dict()))["paper_split"][2]["with name"] == 100
    # The study numbers the recordings in the order of their subjects.
    names = pd.read_csv(data_folder / "parkinsons.data")["name"]
    assert LabelEncoder().fit_transform(names).tolist() == list(range(195))


@pytest.mark.parametrize(("table", "n_rows"), [("Oxford", 195), ("Istanbul", 756)])
def test_the_genetic_papers_accuracies_fit_our_test_shares(table, n_rows):
    module = load("genetic-ensemble")
    sections = {section.title: section.published for section in module.sections(table)}
    n_folds = module.STUDY.runs(table)
    for title, run in [
        (module.FILTERED, module.run_ensembles),
        (module.GENETIC, module.run_genetic),
    ]:
        n_tested = np.ceil(n_rows / n_folds[run])
        right = np.array([figures[0] for figures in sections[title].values()]) * n_tested / 100
        # One of Istanbul's figures, 76.65, fits no share.
        assert (np.abs(right - right.round()) > 0.02).sum() <= (table == "Istanbul")


def test_each_run_has_its_own_test_share():
    def run(title, trial):
        yield title, "rows", {"columns": len(trial.fold[1])}

    runs = {partial(run, "quarter"): 4, partial(run, "fifth"): 5}
    sections = [PaperTable(title, ["columns"], {"rows": [None]}) for title in ("quarter", "fifth")]
    study = Study("", lambda _: sections, lambda _: runs, str, ())
    table = table_of(*near_copies(40))
    result = study.reproduce("", table, False, n_jobs=1, client=None, progress=False)
    assert result.figures[["paper", "by_subject"]].to_numpy().tolist() == [[30, 30], [24, 24]]
    assert result.section_notes == {"fifth": "Here each of 5 seeds tests one part in 5."}


def test_the_knn_papers_auc_is_that_of_labels():
    """Three quarters of its test rows are ill, so its recall and such an AUC give its accuracy."""
    module = load("knn-distances")
    for name, (_, recall, _, auc, _) in module.MEANS.published.items():
        accuracy = [f[0] for method, f in module.FILTERS.published.items() if method.endswith(name)]
        assert np.mean(accuracy) == pytest.approx(
            0.75 * recall + 0.25 * (2 * auc - recall), abs=0.02
        )


def test_metrics_of_scores_equal_scikit_learns():
    trial = Trial(*near_copies(90, signal=1), True, 3, 0, True)
    X, y = trial.X[trial.fold[1]], trial.y[trial.fold[1]]
    svm, logistic = trial.fit(SVC()), trial.fit(LogisticRegression())
    metrics = trial.score(svm)
    assert metrics["auc"] == pytest.approx(roc_auc_score(y, svm.decision_function(X)))
    assert metrics["auc_of_labels"] == pytest.approx(roc_auc_score(y, svm.predict(X)))
    metrics, probabilities = trial.score(logistic), logistic.predict_proba(X)[:, 1]
    assert metrics["mae"] == pytest.approx(mean_absolute_error(y, probabilities))
    assert metrics["mse"] == pytest.approx(mean_squared_error(y, probabilities))


def test_chosen_features_keep_their_names():
    X, y, groups = near_copies(40, 6)
    X[:, 0], X[:, 4] = np.nan, X[:, 4] + 6 * y  # Filling drops the empty column.
    table = table_of(pd.DataFrame(X, columns=list("abcdef")), y, groups)
    figures = reproduce("ldefs-mfnn", table).figures
    chosen = figures.query("metric == 'seeds'").set_index("method")[["paper", "by_subject"]]
    assert chosen.loc["e"].tolist() == [100, 100]
    size = figures.query("method == 'LDEFS' and metric == 'columns'").iloc[0]
    assert (chosen.sum() / 100).tolist() == [size["paper"], size["by_subject"]]


def test_result_as_text_html_and_json(oxford):
    result = reproduce("ldefs-mfnn", oxford)
    for text in ["published", "protocol", "by subject", "95.8", "spread1", "Left out", "quick run"]:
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
