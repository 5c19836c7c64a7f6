import json
import pickle

import numpy as np
import pandas as pd
import polars
import pytest
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import pdfast
from tests.trained.helpers import COHORT, GROUPS, GROUPS2, X2, Y2, X, Y, detector, train

WORDS = {0: "healthy", 1: "PD"}


@pytest.fixture(scope="module")
def model():
    return train(detector())


def test_a_subject_gets_the_mean_of_the_estimators_probabilities(model):
    rows = detector().fit(X, Y, groups=GROUPS).predict_proba(X2)[:, 1]
    expected = pd.Series(rows).groupby(GROUPS2.to_numpy()).mean()[::-1]
    table = model.predict(X2.iloc[::-1, ::-1].assign(other="a"), groups=GROUPS2[::-1])
    assert table.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(table["probability"], expected)
    assert table["predicted"].tolist() == (expected > model.threshold).tolist()
    assert table["risk"].eq("low").tolist() == (expected < 0.5).tolist()
    assert (set(table["note"]), table.attrs) == ({""}, {"features": list(X), "notes": []})
    for same in (X2.to_numpy(), polars.from_pandas(X2)):
        np.testing.assert_allclose(model.predict(same)["probability"], rows)
    assert pickle.loads(pickle.dumps(model)).predict(X2).equals(model.predict(X2))


def test_a_prevalence_multiplies_the_odds(model):
    before, after = (model.predict(X2, prevalence=p)["probability"] for p in (None, 0.02))
    ratio = (0.02 / 0.98) / (Y.mean() / (1 - Y.mean()))
    np.testing.assert_allclose(after / (1 - after), before / (1 - before) * ratio)


def test_only_the_selected_features_are_needed():
    model = train(make_pipeline(StandardScaler(), SelectKBest(k=2), GaussianNB()))
    assert len(model.features) == 2
    assert all(repr(name) in str(model) for name in model.features)
    found = model.predict(X2[model.features])["probability"]
    np.testing.assert_allclose(found, model.estimator.predict_proba(X2)[:, 1])
    with pytest.raises(ValueError, match=f"lacks 1 .*{model.features[0]}"):
        model.predict(X2.drop(columns=model.features[0]))
    mixing = train(make_pipeline(Normalizer(), SelectKBest(k=2), GaussianNB()))
    assert mixing.features == list(X)


def test_the_probability_is_of_the_class_that_reads_as_ill(model):
    words = train(detector(), y=Y.map(WORDS))
    assert (words.positive, words.threshold) == ("PD", pytest.approx(model.threshold))
    np.testing.assert_allclose(*(m.predict(X2)["probability"] for m in (words, model)), atol=0.02)
    with pytest.raises(ValueError, match="positive="):
        train(GaussianNB(), y=Y.map({0: "a", 1: "b"}))


def test_other_kinds_of_model_and_table():
    svm = train(make_pipeline(StandardScaler(), SVC()))
    assert svm.validate(X2, Y2, groups=GROUPS2).by_subject["auc"] > 0.7
    moved = train(FixedThresholdClassifier(GaussianNB(), threshold=0.9))
    assert moved.predict(X2)["predicted"].tolist() == moved.estimator.predict(X2).tolist()
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder=StandardScaler())
    text = train(make_pipeline(encode, LogisticRegression()), X.assign(site=Y.map(WORDS)))
    new = X2.assign(site="PD")
    found = text.predict(new)["probability"]
    np.testing.assert_allclose(found, text.estimator.predict_proba(new)[:, 1])
    three = train(GaussianNB(), y=GROUPS % 3).predict(X2, groups=GROUPS2)
    np.testing.assert_allclose(three.filter(like="probability_").sum(axis=1), 1)


def test_a_target_that_varies_within_people_is_answered_by_recording():
    model = train(GaussianNB(), y=X.index % 2)
    table = model.predict(X2, groups=GROUPS2)
    assert table["subject"].equals(GROUPS2)
    assert model.validate(X2, Y2, groups=GROUPS2).case == "recording"


def test_validation_scores_the_predictions_and_never_refits(model, monkeypatch):
    monkeypatch.setattr(type(model.estimator), "fit", None)
    report = model.validate(X2, Y2, groups=GROUPS2, by=GROUPS2 % 2, prevalence=0.1)
    answers, truth = model.predict(X2, groups=GROUPS2), Y2.groupby(GROUPS2).first()
    expected = {
        "auc": metrics.roc_auc_score(truth, answers["probability"]),
        "brier": metrics.brier_score_loss(truth, answers["probability"]),
        "mcc": metrics.matthews_corrcoef(truth, answers["predicted"].astype(int)),
    }
    assert {name: report.by_subject[name] for name in expected} == pytest.approx(expected)
    assert (report.subgroup_sizes, report.notes) == ({0: 15, 1: 15}, [])
    assert "no refitting" in str(report)
    json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("label", "metric"), [(1, "sensitivity"), (0, "specificity")])
def test_a_cohort_of_one_class(model, label, metric):
    some = label == Y2
    whole = model.validate(X2, Y2, groups=GROUPS2).by_subject[metric]
    for y in (Y2[some], Y2[some].map(WORDS)):
        report = model.validate(X2[some], y, groups=GROUPS2[some])
        defined = {name for name, value in report.by_subject.items() if not np.isnan(value)}
        assert defined == {"accuracy", "brier", metric}
        assert report.by_subject[metric] == whole
        assert "lacks a class" in " ".join(str(report).split())


def test_labels_in_another_spelling(model):
    expected = model.validate(X2, Y2, groups=GROUPS2).by_subject
    assert model.validate(X2, Y2.map(WORDS), groups=GROUPS2).by_subject == expected
    assert model.validate(X2, 2 - Y2, groups=GROUPS2, positive=1).by_subject == expected
    for y in (2 - Y2, Y2.map({0: "a", 1: "b"})):
        with pytest.raises(ValueError, match="positive="):
            model.validate(X2, y, groups=GROUPS2)
    with pytest.raises(ValueError, match="positive="):
        train(GaussianNB(), positive=0).validate(X2, Y2.map(WORDS), groups=GROUPS2)


def test_people_in_both_tables_are_named(model):
    both = COHORT.groups >= 58
    X3, Y3, renamed = COHORT.X[both], COHORT.y[both], COHORT.groups[both] + 1000
    report = model.validate(X3, Y3, groups=renamed)
    assert "Also in the training table: 1058, 1059." in report.notes
    assert report.by_subject == model.validate(X2, Y2, groups=GROUPS2).by_subject
    assert report.predictions["row"].min() == 6
    namesakes = model.validate(X2, Y2, groups=(GROUPS2 - 2).astype(str))
    assert (namesakes.n_subjects, namesakes.in_training) == (30, ["58", "59"])
    assert "'58', '59'." in namesakes.notes[0]
    assert str(model.validate(X, Y, groups=GROUPS)).startswith("This is no validation")


def test_equal_ratings_are_not_taken_for_the_same_person():
    rng = np.random.default_rng(0)
    model = train(GaussianNB(), rng.integers(5, size=(len(Y), 2)))
    assert model.validate(rng.integers(5, size=(len(Y2), 2)), Y2, groups=GROUPS2).notes == []


def test_a_target_holds_on_another_cohort():
    rng, groups = np.random.default_rng(0), np.arange(6000) // 2
    y = groups % 2
    table = rng.normal(size=(3000, 3))[groups] + rng.normal(size=(6000, 3)) + y[:, None] / 2
    model = pdfast.train(
        GaussianNB(), table[:3000], y[:3000], groups=groups[:3000], specificity=0.9
    )
    report = model.validate(table[3000:], y[3000:], groups=groups[3000:])
    for level in (report.by_subject, report.by_recording):
        assert level["specificity"] == pytest.approx(0.9, abs=0.035)
    with pytest.raises(ValueError, match="No groups"):
        pdfast.train(GaussianNB(), table, y, specificity=0.9)


def test_a_continuous_target():
    name = COHORT.planted[0]
    model = train(make_pipeline(StandardScaler(), Ridge()), y=X[name])
    found = model.predict(X2, groups=GROUPS2)["predicted"]
    np.testing.assert_allclose(found, model.estimator.predict(X2))
    report = model.validate(X2, X2[name], groups=GROUPS2)
    assert report.by_subject["mae"] == pytest.approx((found - X2[name]).abs().mean())
    assert report.baseline["by_subject"] == pytest.approx((X2[name] - X[name].mean()).abs().mean())


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.predict(X2.to_numpy()[:, 1:]), "7 columns"),
        (lambda m: m.predict(X2, prevalence=2), "between 0 and 1"),
        (lambda m: m.predict(X2, groups=GROUPS2[::-1]), "another order"),
        (lambda m: m.predict(pd.concat([X2, X2], axis=1)), "more than one column"),
        (lambda m: m.validate(X2, ["PD"] * len(X2), groups=GROUPS2, positive="pd"), "not one of"),
        (lambda m: m.validate(X2, Y2), "independent_rows"),
        (lambda m: m.validate(X2, GROUPS2 % 3, groups=GROUPS2), "Spell them alike"),
        (lambda m: m.validate(X2 * 1e6, Y2, groups=GROUPS2), "Nobody is left"),
    ],
)
def test_refusals(model, call, words):
    with pytest.raises(ValueError, match=words):
        call(model)


def test_rebalanced_probabilities_are_not_moved_to_a_prevalence():
    balanced = make_pipeline(pdfast.ZScoreNormalizer(), LogisticRegression(class_weight="balanced"))
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        train(balanced).predict(X2, prevalence=0.02)
    calibrated = train(CalibratedClassifierCV(balanced, cv=2))
    assert calibrated.predict(X2, prevalence=0.02)["probability"].median() < 0.2
