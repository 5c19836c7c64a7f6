"""SMOTE, recursive feature elimination and PCA in front of four classifiers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from pdfast.studies.study import PaperTable, Row, Study
from pdfast.studies.trial import COLUMNS, Trial

_METRICS = ["accuracy", "precision", "sensitivity", "specificity", "g_mean"]

DEFAULTS = PaperTable(
    "Table 3: default settings",
    _METRICS,
    {
        "MLP, original": [82.2, 82, 78, 71, 75.5],
        "MLP, RFE": [93.3, 97.1, 92.1, 95, 94.2],
        "MLP, RFE + PCA": [95.1, 97.3, 94, 96.2, 95.1],
        "SVM, original": [84.3, 84, 95, 50, 69],
        "SVM, RFE": [90.2, 91.3, 89, 90, 90],
        "SVM, RFE + PCA": [91.1, 93.7, 89, 93.5, 91],
        "KNN, original": [87.4, 87, 96, 57, 74.7],
        "KNN, RFE": [87.6, 98, 77, 99, 87.4],
        "KNN, RFE + PCA": [90.2, 98, 83, 98, 90],
        "Bagging, original": [83.2, 83.3, 91.2, 63.1, 75],
        "Bagging, RFE": [89.8, 97.2, 87.9, 93.5, 89.8],
        "Bagging, RFE + PCA": [91.3, 96.1, 90, 94.1, 92.1],
    },
)
TUNED = PaperTable(
    "Table 5: tuned, after RFE and PCA",
    [*_METRICS, "auc"],
    {
        "SVM": [98.2, 99, 97, 99, 98, None],
        "MLP": [96.4, 97, 94, 97, 96, None],
        "Bagging": [95.1, 99, 91, 96, 95, None],
        "KNN": [93.8, 98, 94, 99, 94, None],
    },
    "The paper's text gives no AUC, but ranks the SVM's ROC curve first and KNN's last.",
)
UNSCALED = PaperTable(
    "After RFE and PCA, without the second scaling",
    ["accuracy"],
    {"MLP, default": [95.1], "SVM, tuned": [98.2]},
)

_COMPONENTS = 18

SIZES = PaperTable("Columns kept", [COLUMNS], {"RFE": [329], "PCA": [_COMPONENTS]})


def run(trial: Trial) -> Iterator[Row]:
    """Classify the original table, then the balanced one after RFE, and after PCA."""
    original = trial.through(MinMaxScaler())
    # Inner training folds hold about half of a class, and SMOTE needs that many neighbours.
    neighbours = np.clip(np.bincount(trial.y[trial.fold[0]]).min() // 2 - 1, 1, 5)
    smote = SMOTE(k_neighbors=neighbours, random_state=trial.seed)
    if trial.by_subject:
        balanced, sampler = original, smote
    else:
        X, y = smote.fit_resample(original.X, original.y)
        balanced, sampler = replace(original, X=X, y=y, subjects=None), "passthrough"

    def sampled(model: Any) -> Pipeline:
        return Pipeline([("sample", sampler), ("model", model)])

    def folds(count: int) -> StratifiedKFold:
        return StratifiedKFold(2 if trial.quick else count, shuffle=True, random_state=trial.seed)

    def searched(model: Any, grid: dict[str, list[Any]]) -> GridSearchCV:
        choices = {f"model__{parameter}": values for parameter, values in grid.items()}
        return GridSearchCV(sampled(model), choices, cv=folds(3), error_score="raise")

    width = trial.X.shape[1]
    rfe = RFECV(
        sampled(LogisticRegression()),
        step=0.3 if trial.quick else 0.1,
        min_features_to_select=min(_COMPONENTS, max(1, width // 2)),
        cv=folds(10),
        importance_getter="named_steps.model.coef_",
    )
    eliminated = balanced.through(rfe) if width > 1 else balanced
    size = min(_COMPONENTS, eliminated.X.shape[1], len(eliminated.visible))
    components = eliminated.through(PCA(size, random_state=trial.seed))
    reduced = components.through(MinMaxScaler())
    yield SIZES.title, "RFE", eliminated.width
    yield SIZES.title, "PCA", reduced.width

    classifiers = _classifiers(trial)
    for name, (default, tunable, grid) in classifiers.items():
        yield DEFAULTS.title, f"{name}, original", original.test(default)
        yield DEFAULTS.title, f"{name}, RFE", eliminated.test(sampled(default))
        yield DEFAULTS.title, f"{name}, RFE + PCA", reduced.test(sampled(default))
        yield TUNED.title, name, reduced.test(searched(tunable, grid))
    yield UNSCALED.title, "MLP, default", components.test(sampled(classifiers["MLP"][0]))
    yield UNSCALED.title, "SVM, tuned", components.test(searched(*classifiers["SVM"][1:]))


def _classifiers(trial: Trial) -> dict[str, tuple[Any, Any, dict[str, list[Any]]]]:
    """Return each classifier by default, and to tune between its default and Table 4's value."""
    seed, scale = trial.seed, 10 if trial.quick else 1
    neighbours = KNeighborsClassifier()
    return {
        "MLP": (
            MLPClassifier(max_iter=100 if trial.quick else 200, random_state=seed),
            MLPClassifier(max_iter=500 // scale, random_state=seed),
            {"learning_rate_init": [0.001, 0.01]},
        ),
        "SVM": (SVC(), SVC(), {"gamma": ["scale", 2]}),
        "KNN": (neighbours, neighbours, {"n_neighbors": [5, 1]}),
        "Bagging": (
            BaggingClassifier(n_estimators=3 if trial.quick else 10, random_state=seed),
            BaggingClassifier(neighbours, 100 // scale, max_samples=0.9, random_state=seed),
            {"estimator__n_neighbors": [5, 1]},
        ),
    }


STUDY = Study(
    title="Hybrid Feature Selection Framework for the Parkinson Imbalanced Dataset Prediction "
    "Problem",
    sections=lambda table: [DEFAULTS, TUNED, UNSCALED, SIZES],
    runs=lambda table: {run: 5},
    source=lambda table: "the Istanbul table",
    notes=(
        "The paper applies SMOTE before it splits, so under its protocol half of the test rows "
        "after RFE are healthy, and some are blends of training rows. By subject, SMOTE runs "
        "inside every training fold, inner ones included.",
        "The paper names no model or step for RFE. It ranks by logistic regression, drops a tenth "
        "of the columns at a time, and picks its size by the paper's 10-fold cross-validation.",
        "Columns are mapped to [0, 1] at the start and again after PCA. The paper leaves open "
        "whether it scales twice.",
        "The paper lists its tuned values but no grid, so a 3-fold search chooses between each "
        "default and that value.",
        "Left out: Table 6, which quotes other papers.",
    ),
)
