import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, linear_model, preprocessing, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import pdfast
from pdfast import TrainedModel
from pdfast.trained import archive
from pdfast.trained.steps import STEPS
from tests.trained.helpers import GROUPS, GROUPS2, X2, Y2, X, Y, detector, train

STORED = Path(__file__).parents[1] / "stored"
GAPPY = X2.mask(np.arange(X2.size).reshape(X2.shape) % 11 == 0)


def scaled(*steps):
    return make_pipeline(pdfast.ZScoreNormalizer(), *steps)


LOGISTIC = linear_model.LogisticRegression()
ROW_FREE = {
    "detector": detector(),
    "small detector": detector(3),
    "logistic": make_pipeline(SimpleImputer(), preprocessing.StandardScaler(), LOGISTIC),
    "min-max": make_pipeline(preprocessing.MinMaxScaler(clip=True), SelectKBest(k=3), LOGISTIC),
    "robust": make_pipeline(preprocessing.RobustScaler(), PCA(3, whiten=True), GaussianNB()),
    "lda": make_pipeline(pdfast.ZScoreNormalizer(min_max=True), LinearDiscriminantAnalysis()),
    "sgd": scaled(linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0)),
    "forest": ensemble.RandomForestClassifier(5, min_samples_leaf=3, random_state=0),
    "extra trees": scaled(ensemble.ExtraTreesClassifier(5, random_state=0)),
    "grid": GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, 3]}, cv=2),
    "voting": scaled(
        ensemble.VotingClassifier(
            [("a", LOGISTIC), ("b", GaussianNB())], voting="soft", weights=[1, 3]
        )
    ),
    "isotonic": scaled(CalibratedClassifierCV(svm.LinearSVC(), method="isotonic", cv=2)),
    "linear svm": scaled(svm.SVC(kernel="linear")),
    "svm after a search": scaled(pdfast.BeamSelector(max_features=2), svm.LinearSVC()),
    "perceptron": scaled(MLPClassifier(4, tol=0.1, random_state=0)),
    "mfnn": pdfast.MFNNClassifier(n_steps=10),
    "anfis": pdfast.ANFISClassifier(n_steps=10),
}
WITH_ROWS = {
    "svm": scaled(svm.SVC()),
    "polynomial svm": scaled(CalibratedClassifierCV(svm.SVC(kernel="poly"), cv=2)),
    "knn": scaled(pdfast.KNNClassifier(metric="manhattan", weights="distance")),
    "scikit-learn's knn": scaled(KNeighborsClassifier()),
}
REGRESSORS = {
    "ridge": scaled(linear_model.RidgeCV(cv=3)),
    "forest": ensemble.RandomForestRegressor(5, random_state=0),
    "boosting": ensemble.GradientBoostingRegressor(n_estimators=5),
    "svr": scaled(svm.SVR()),
}


def assert_round_trip(model, path, **options):
    model.save(path, **options)
    loaded = TrainedModel.load(path)
    for table in (X2, GAPPY):
        expected = model.predict(table, groups=GROUPS2)
        pd.testing.assert_frame_equal(loaded.predict(table, groups=GROUPS2), expected, rtol=1e-9)
    assert (str(loaded), loaded.to_dict()) == (str(model), model.to_dict())
    return loaded


@pytest.mark.parametrize("y", [Y, GROUPS % 3], ids=["two", "three"])
@pytest.mark.parametrize("name", ROW_FREE | WITH_ROWS)
def test_a_saved_classifier_gives_the_same_answers(name, y, tmp_path):
    model, path = train((ROW_FREE | WITH_ROWS)[name], y=y), tmp_path / "model.pdfast"
    if name in WITH_ROWS:
        with pytest.raises(ValueError, match="include_rows=True"):
            model.save(path)
        assert not path.exists()
    assert_round_trip(model, path, include_rows=name in WITH_ROWS)


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_saved_regressor_gives_the_same_answers(name, tmp_path):
    model = train(REGRESSORS[name], y=X.iloc[:, 0].rank() / 7)
    assert_round_trip(model, tmp_path / "model.pdfast", include_rows=name == "svr")


def test_a_loaded_model_keeps_its_threshold_validates_and_is_saved_again(tmp_path):
    model = train(FixedThresholdClassifier(GaussianNB(), threshold=0.8))
    loaded = assert_round_trip(assert_round_trip(model, tmp_path / "a"), tmp_path / "b")
    reports = [each.validate(X2, Y2, groups=GROUPS2 - 1) for each in (model, loaded)]
    assert (loaded.threshold, str(reports[0])) == (pytest.approx(0.8), str(reports[1]))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (ensemble.AdaBoostClassifier(n_estimators=3), "AdaBoostClassifier has no form"),
        (scaled(linear_model.SGDClassifier("modified_huber")), "would not give the answers"),
    ],
)
def test_what_cannot_be_saved_exactly_is_refused(model, words, tmp_path):
    (path := tmp_path / "model.pdfast").write_text("before")
    with pytest.raises(ValueError, match=words):
        train(model).save(path)
    assert path.read_text() == "before"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.pdfast"
    train(detector(), groups=GROUPS.map("Patient {}".format)).save(path)
    return path


def test_the_detectors_file_holds_no_patients_value_or_name(saved):
    with np.load(saved, allow_pickle=False) as members:
        assert b"Patient" not in members["model.json"]
        arrays = [members[name] for name in members if name != "model.json"]
    held = np.concatenate([array.ravel() for array in arrays])
    Z = detector()[0].fit_transform(X)
    assert not np.isin(X, held).any()
    assert not np.isin(Z[Z.abs() < 2.5], held).any()


def test_another_process_gives_the_same_probabilities(saved, tmp_path):
    np.save(tmp_path / "new.npy", X2)
    program = (
        "import sys, numpy, pdfast; model = pdfast.TrainedModel.load(sys.argv[1]); "
        "print(model.predict(numpy.load(sys.argv[2]))['probability'].tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, saved, tmp_path / "new.npy"])
    assert json.loads(printed) == TrainedModel.load(saved).predict(X2)["probability"].tolist()


@pytest.mark.parametrize("name", ["detector", "others"])
def test_stored_models_give_their_stored_answers(name):
    stored = json.loads((STORED / "model-v1-answers.json").read_text())
    model = TrainedModel.load(STORED / f"model-v1-{name}.pdfast")
    table = model.predict(pd.DataFrame(stored["X"], dtype=float), groups=stored["groups"])
    expected = pd.DataFrame(stored[name])
    np.testing.assert_allclose(table[list(expected)], expected.astype(float), rtol=1e-9)


def test_every_step_is_in_a_stored_model():
    texts = [zipfile.ZipFile(path).read("model.json") for path in STORED.glob("*.pdfast")]
    assert [name for name in STEPS if f'"{name}"'.encode() not in b"".join(texts)] == []


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_is_refused_unless_it_is_harmless(saved, place, flip, cut):
    data, path = bytearray(saved.read_bytes()), saved.with_name("damaged.pdfast")
    at = int(place * len(data))
    data[at] ^= flip
    path.write_bytes(data[:at] if cut else data)
    try:
        model, fault = TrainedModel.load(path), ""
    except ValueError as error:
        model, fault = None, str(error)
    if model is None:
        assert "damaged.pdfast is damaged" in fault
    else:  # Such as a member's date.
        assert model.predict(X2).equals(TrainedModel.load(saved).predict(X2))


def rewritten(source, change):
    path = source.with_name("rewritten.pdfast")
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"version": 1', b'"version": 2', "Upgrade pdfast"),
        (b"pdfast.model", b"pdfast.result", "not a pdfast.model"),
        (b'"Linear"', b'"eval"', "damaged"),
        (b'"cos"', b'"tanh"', "does not give the answers"),
        (b'"n_rows"', b'"rows"', "damaged"),
    ],
)
def test_an_altered_structure_is_refused(saved, old, new, words):
    with pytest.raises(ValueError, match=words):
        TrainedModel.load(rewritten(saved, lambda name, data: data.replace(old, new)))


def test_pickles_and_huge_files_are_refused(saved, monkeypatch):
    np.save(pickled := io.BytesIO(), np.array([{}]))
    path = rewritten(saved, lambda name, data: pickled.getvalue() if name == "0.npy" else data)
    with pytest.raises(ValueError, match="allow_pickle=False"):
        TrainedModel.load(path)
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more"):
        TrainedModel.load(saved)
