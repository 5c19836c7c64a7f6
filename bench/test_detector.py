"""The detector on seven cohorts, beside the detector of 0.1.0 and three standard classifiers.

Every model gets the same folds. Run with `-s` to see the table. It takes about ten minutes.
"""

import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import pdfast
from pdfast.criteria import LDEFS

PROTOCOL = {"cv": 5, "repeats": 10, "random_state": 31_415}
METRICS = ["mcc", "auc", "brier", "calibration_slope", "sensitivity", "specificity", "accuracy"]


def peers():
    trees = GradientBoostingClassifier(
        n_estimators=200,
        learning_rate=0.05,
        max_depth=5,
        max_features=3,
        subsample=0.7,
        min_weight_fraction_leaf=0.016,
        random_state=0,
    )
    select = pdfast.BeamSelector(
        LDEFS(threshold=1e-4, C=0.5), max_features=25, width=1, swaps=False
    )
    scale = pdfast.ZScoreNormalizer()
    return {
        "0.1.0": make_pipeline(pdfast.ZScoreNormalizer(clip=2.5), select, trees),
        "logistic": make_pipeline(scale, LogisticRegression(max_iter=2000)),
        "SVM": make_pipeline(scale, SVC()),
        "calibrated SVM": make_pipeline(scale, CalibratedClassifierCV(SVC(), ensemble=False)),
        "forest": make_pipeline(scale, RandomForestClassifier(random_state=0)),
    }


@pytest.fixture
def panel(istanbul, oxford, data_folder):
    tables = {"istanbul": istanbul, "oxford": oxford}
    for name in ("uci489", "uci301", "lsvt", "park_speech", "uams"):
        frame = pd.read_csv(data_folder / "cohorts" / f"{name}.csv")
        voice = frame.drop(columns=["subject", "label", "Age", "Sex"], errors="ignore")
        tables[name] = voice, frame["label"], frame["subject"]
    return tables


@pytest.mark.long
def test_panel(benchmark, panel):
    def measure():
        rows = {}
        for cohort, (X, y, groups) in panel.items():
            report = pdfast.evaluate(
                pdfast.make_detector(),
                X,
                y,
                groups=groups,
                independent_rows=groups.is_unique,
                by="gender" if cohort == "istanbul" else None,
                compare=peers(),
                n_jobs=1,
                **PROTOCOL,
            )
            rows["detector", cohort] = report.by_subject
            rows |= {(name, cohort): c.report.by_subject for name, c in report.comparisons.items()}
            if cohort == "istanbul":
                print(report)
        return pd.DataFrame(rows).T[METRICS].sort_index()

    table = benchmark.pedantic(measure, rounds=1)
    by_model = table.groupby(level=0)
    summary = by_model.mean().assign(calibration_slope=by_model["calibration_slope"].median())
    benchmark.extra_info.update(summary.to_dict("index"))
    print(table.round(3).to_string(), summary.round(3).to_string(), sep="\n\n")


def test_specificity_target(benchmark, panel):
    X, y, groups = panel["park_speech"]
    options = PROTOCOL | {"repeats": 1, "specificity": 0.9, "n_jobs": 1}
    report = benchmark.pedantic(
        lambda: pdfast.evaluate(pdfast.make_detector(), X, y, groups=groups, **options), rounds=1
    )
    benchmark.extra_info.update(report.by_subject)
    print(report)
