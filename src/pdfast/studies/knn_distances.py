"""Ullah et al. 2023: four filters, seven tuned classifiers, and KNN under seven distances."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, VarianceThreshold, chi2
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pdfast.models.knn import KNNClassifier
from pdfast.preprocessing import ZScoreNormalizer, information_gain
from pdfast.studies.grids import tuned
from pdfast.studies.study import PaperTable, Row, Study
from pdfast.studies.trial import Trial

_FILTERS = ("variance", "information gain", "chi-square", "PCA")
_TABLE_2 = {
    "SVM": [91.43, 86.18, 86.18, 92.10],
    "RF": [86.18, 86.84, 87.5, 87.5],
    "KNN": [86.84, 84.21, 82.23, 91.44],
    "GNB": [78.94, 67.76, 82.89, 80.92],
    "DT": [76.31, 81.57, 79.60, 78.94],
    "XGBoost": [86.18, 90.13, 82.89, 88.15],
    "AdaBoost": [80.92, 82.89, 84.21, 84.86],
}

_TABLE_3 = {
    "euclidean": 91.44,
    "manhattan": 88.81,
    "chebyshev": 78.28,
    "minkowski": 88.81,
    "cosine": 90.78,
    "hamming": 73.02,
    "correlation": 92.10,
}

_METRICS = ["accuracy", "precision", "sensitivity", "f1", "auc_of_labels", "auc"]

# What the text quotes of Figures 2 to 6.
_QUOTED = {
    "SVM, variance": {"precision": 92.43, "f1": 94.42, "auc_of_labels": 85.4},
    "RF, variance": {"sensitivity": 97.36},
    "SVM, information gain": {"sensitivity": 95.61},
    "XGBoost, information gain": {
        "precision": 91.59,
        "sensitivity": 95.61,
        "f1": 96.49,
        "auc_of_labels": 84.64,
    },
    "GNB, chi-square": {"precision": 87.67, "auc_of_labels": 87.13},
    "RF, chi-square": {"sensitivity": 97.36, "f1": 77.63},
    "SVM, PCA": {"precision": 93.22, "auc_of_labels": 87.71},
    "RF, PCA": {"sensitivity": 96.49},
    "KNN, PCA": {"f1": 95.31},
    "euclidean": {"precision": 92.43, "sensitivity": 96.49},
    "correlation": {"sensitivity": 96.49, "f1": 94.82, "auc_of_labels": 87.71},
}


def _published(accuracies: dict[str, float]) -> dict[str, list[float | None]]:
    return {
        method: [accuracy, *map(_QUOTED.get(method, {}).get, _METRICS[1:])]
        for method, accuracy in accuracies.items()
    }


FILTERS = PaperTable(
    "Table 2: filters and classifiers",
    _METRICS,
    _published(
        {
            f"{classifier}, {name}": figure
            for classifier, figures in _TABLE_2.items()
            for name, figure in zip(_FILTERS, figures, strict=True)
        }
    ),
    "Besides accuracy, the paper's text gives only each filter's best figures. They stand as "
    "printed, though some cannot be right, such as an F1 above both precision and recall.",
)
MEANS = PaperTable(
    "Figures 2 to 5: means over the seven classifiers",
    _METRICS[1:],
    {
        "variance": [87.42, 91.72, 89.41, 75.93, None],
        "information gain": [87.73, 89.47, 88.48, 76.12, None],
        "chi-square": [85.72, 93.85, 89.58, 73.42, None],
        "PCA": [87.95, 94.73, 91.19, 77.81, None],
    },
)
DISTANCES = PaperTable("Table 3: KNN after PCA", _METRICS, _published(_TABLE_3))

_NEIGHBOURS: dict[str, list[Any]] = {"n_neighbors": [3, 5, 7], "weights": ["uniform", "distance"]}
_KEPT = 50
_LEAST_VARIANCE = 0.04


def run(trial: Trial) -> Iterator[Row]:
    """Tune and test each classifier behind each filter."""
    trial = trial.through(ZScoreNormalizer(clip=3, min_max=True))
    size = min(_KEPT, trial.X.shape[1] // 2 + 1, len(trial.fold[0]))
    # On a narrow table, the threshold gives way until as many columns pass as in other filters.
    kth_variance = np.sort(trial.X[trial.visible].var(axis=0))[-size]
    steps = [
        VarianceThreshold(min(_LEAST_VARIANCE, kth_variance * (1 - 1e-9))),
        SelectKBest(information_gain, k=size),
        SelectKBest(chi2, k=size),
        PCA(size, random_state=trial.seed),
    ]
    filtered = dict(zip(_FILTERS, map(trial.through, steps), strict=True))
    for name, view in filtered.items():
        reached = {
            classifier: view.test(tuned(view, model, grid))
            for classifier, (model, grid) in _classifiers(trial).items()
        }
        for classifier, metrics in reached.items():
            yield FILTERS.title, f"{classifier}, {name}", metrics
        yield MEANS.title, name, pd.DataFrame(reached).mean(axis=1).to_dict()
    for metric in DISTANCES.published:
        grid = _NEIGHBOURS | ({"p": [1, 2]} if metric == "minkowski" else {})
        model = tuned(filtered["PCA"], KNNClassifier(metric=metric), grid)
        yield DISTANCES.title, metric, filtered["PCA"].test(model)


def _classifiers(trial: Trial) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return each classifier with its grid from Table 1."""
    seed, scale = trial.seed, 25 if trial.quick else 1
    trees: dict[str, list[Any]] = {"criterion": ["gini", "entropy"], "max_depth": [None, 5, 10]}
    sizes: dict[str, list[Any]] = {"n_estimators": [size // scale for size in (100, 200, 300)]}
    return {
        "SVM": (
            SVC(),
            {"C": [0.1, 1, 10], "kernel": ["linear", "rbf", "poly"], "gamma": ["scale", "auto"]},
        ),
        "RF": (RandomForestClassifier(random_state=seed), trees | sizes),
        "KNN": (KNNClassifier(metric="euclidean"), _NEIGHBOURS),
        "GNB": (GaussianNB(), {"priors": [None, *([p, 1 - p] for p in (0.1, 0.3, 0.5, 0.7, 0.9))]}),
        "DT": (DecisionTreeClassifier(random_state=seed), trees),
        "XGBoost": (
            XGBClassifier(max_bin=32, n_jobs=1, random_state=seed),
            {"learning_rate": [0.1, 0.01], "max_depth": [3, 5, 7]} | sizes,
        ),
        "AdaBoost": (
            AdaBoostClassifier(random_state=seed),
            {
                "learning_rate": [0.1, 1, 10],
                "n_estimators": [size // scale for size in (50, 100, 200)],
            },
        ),
    }


STUDY = Study(
    title="Four filters, seven classifiers and seven KNN distances (Ullah, Afrin, Nazib, Roy and "
    "Ali 2023)",
    sections=lambda table: [FILTERS, MEANS, DISTANCES],
    runs=lambda table: {run: 5},
    source=lambda table: "the Istanbul table",
    notes=(
        "The paper removes outliers by z-score, yet tests on 152 rows, a fifth of all 756. So "
        "values are clipped at 3 standard deviations and mapped to [0, 1], and no row is dropped.",
        f"The paper gives no sizes. Information gain, chi-square and PCA keep {_KEPT} columns, or "
        f"about half of a narrow table. The variance threshold is {_LEAST_VARIANCE}, lowered if "
        "fewer would pass.",
        "Every point of Table 1's grids is tried, on one validation third of the training rows. "
        "XGBoost uses 32 bins.",
        "The paper's recall is sensitivity. Its AUC fits that of predicted labels, the mean of "
        "sensitivity and specificity, and stands beside auc_of_labels. Our auc is that of scores.",
        "Left out: the confusion matrix and ROC curve of the paper's one split, and Table 4, which "
        "quotes other papers.",
    ),
)
