"""A quasi-constant filter, then voting, stacking and bagging, or genetic selection."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pdfast.criteria.cross_validated.criterion import CrossValidated
from pdfast.search.selectors import GeneticSelector
from pdfast.studies.study import PaperTable, Row, Study
from pdfast.studies.trial import COLUMNS, Trial

FILTERED = "Tables 3 and 7: after the filter"
ENSEMBLES = "Tables 4 and 5: ensembles after the filter"
GENETIC = "Tables 6 and 8: after genetic selection"
DROPPED = "Quasi-constant columns"

_WITH_PRECISIONS = ["accuracy", "precision", "precision_healthy"]

# Each method's figures on Oxford, then on Istanbul.
_PUBLISHED: dict[str, dict[str, tuple[list[float], list[float]]]] = {
    FILTERED: {
        "GNB": ([67.34, 100, 41], [75.13, 83, 48]),
        "SVM": ([85.71, 84, 100], [76.72, 77, 100]),
        "DT (entropy)": ([100, 100, 100], [76.72, 86, 51]),
        "RF": ([97.95, 100, 92], [92.06, 94, 86]),
        "XGBoost": ([100, 100, 100], [86.24, 88, 79]),
    },
    ENSEMBLES: {
        "Hard voting": ([100], [91.53]),
        "Soft voting": ([100], [88.89]),
        "Stacking": ([96.2], [90.06]),
        "Bagged DT (entropy)": ([91.05], [88.34]),
        "Bagged RF": ([89.7], [86.56]),
        "Bagged XGBoost": ([92.4], [87.76]),
    },
    GENETIC: {
        "GNB": ([91.83, 90, 100], [77.63, 78, 73]),
        "SVM": ([81.63, 85, 62], [77.63, 78, 78]),
        "DT (entropy)": ([81.63, 84, 67], [76.65, 76, 62]),
        "DT (Gini)": ([81.63, 85, 62], [74.34, 77, 50]),
        "RF": ([83.67, 89, 64], [74.34, 74, 0]),
        "XGBoost": ([87.75, 94, 69], [76.97, 78, 64]),
        "Logistic": ([89.79, 92, 80], [76.97, 79, 61]),
    },
}

_TREES = ("DT (entropy)", "RF", "XGBoost")
_NATIVE = ("GNB", "Logistic")
_MOST_FEATURES = 5
_LEAST_VARIANCE = 1e-4


def sections(table: str | None) -> list[PaperTable]:
    """Return the paper's figures for Oxford, or else for Istanbul."""
    tables = [
        PaperTable(
            title,
            ["accuracy"] if title == ENSEMBLES else _WITH_PRECISIONS,
            {method: figures[table != "Oxford"] for method, figures in methods.items()},
        )
        for title, methods in _PUBLISHED.items()
    ]
    return [*tables, PaperTable(DROPPED, [COLUMNS], {"dropped": [5 if table == "Oxford" else 188]})]


def run_ensembles(trial: Trial) -> Iterator[Row]:
    """Run the paper's first method: classifiers and their ensembles, behind the filter."""
    filtered = trial.through(VarianceThreshold(_LEAST_VARIANCE))
    yield DROPPED, "dropped", {COLUMNS: trial.X.shape[1] - filtered.X.shape[1]}
    models = _classifiers(trial.seed, 10 if trial.quick else 100)
    fitted = {name: filtered.fit(models[name]) for name in _PUBLISHED[FILTERED]}
    for name, model in fitted.items():
        yield FILTERED, name, filtered.score(model)
    voters = [(name, FrozenEstimator(fitted[name])) for name in _TREES]
    yield ENSEMBLES, "Hard voting", filtered.test(VotingClassifier(voters))
    yield ENSEMBLES, "Soft voting", filtered.test(VotingClassifier(voters, voting="soft"))
    for name, ensemble in _ensembles(filtered, models).items():
        yield ENSEMBLES, name, filtered.test(ensemble)


def run_genetic(trial: Trial) -> Iterator[Row]:
    """Run the paper's second method: genetic selection for each classifier, behind the filter."""
    trial = trial.through(VarianceThreshold(_LEAST_VARIANCE))
    n_trees = 10 if trial.quick else 100
    models = _classifiers(trial.seed, n_trees)
    for name, small in _classifiers(trial.seed, n_trees // 10).items():
        selected = trial.through(_selector(trial, small, native=name in _NATIVE))
        yield GENETIC, name, selected.test(models[name])


def paper_split(whole: Trial, table: str) -> tuple[pd.DataFrame, str]:
    """Rerun Table 3 on the split that fits it: on Oxford, also with the names as a feature."""
    X, y = whole.filled().X, whole.y
    note = (
        "The split is train_test_split(random_state=0) of the file's rows, and XGBoost has its "
        "default bins. The paper does not state its split: this one gives its figures for naive "
        "Bayes and the SVM."
    )
    views = {"ours": X}
    if table == "Oxford":
        # A name is the subject and a running number, so this is the label encoding of the names.
        views["with name"] = np.column_stack([rankdata(whole.subjects, "ordinal") - 1, X])
        note += (
            " Its 100% comes back when the recording's name is label-encoded as a feature, since "
            "a tree can then look up the person. That is the likely cause."
        )
    train, test = train_test_split(np.arange(len(y)), random_state=0)
    models = _classifiers(0, 100)
    models["XGBoost"].set_params(max_bin=None)
    published = {name: figures[0] for name, figures in sections(table)[0].published.items()}
    columns = {"method": list(published), "published": list(published.values())}
    for heading, view in views.items():
        Z = VarianceThreshold(_LEAST_VARIANCE).fit_transform(view)
        columns[heading] = [
            100 * models[name].fit(Z[train], y[train]).score(Z[test], y[test]) for name in published
        ]
    return pd.DataFrame(columns), note


def _classifiers(seed: int, n_trees: int) -> dict[str, Any]:
    return {
        "GNB": GaussianNB(),
        "SVM": SVC(),
        "DT (entropy)": DecisionTreeClassifier(criterion="entropy", random_state=seed),
        "DT (Gini)": DecisionTreeClassifier(random_state=seed),
        "RF": RandomForestClassifier(n_trees, random_state=seed),
        "XGBoost": XGBClassifier(n_estimators=n_trees, max_bin=32, n_jobs=1, random_state=seed),
        "Logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    }


def _ensembles(trial: Trial, models: dict[str, Any]) -> dict[str, Any]:
    members = [(name, models[name]) for name in _TREES]
    # 500 trees in all, but a tenth of that where each tree reads hundreds of columns.
    single_trees = 500 if trial.X.shape[1] < 100 else 50
    bags = [3, 2, 2] if trial.quick else [single_trees, 5, 5]
    return {"Stacking": StackingClassifier(members, cv=2 if trial.quick else 5)} | {
        f"Bagged {name}": BaggingClassifier(model, count, random_state=trial.seed)
        for (name, model), count in zip(members, bags, strict=True)
    }


def _selector(trial: Trial, model: Any, native: bool) -> GeneticSelector:
    """Return the genetic search. Where fits are slow, fitness comes from one fold of three."""
    folds = trial.folds_of(trial.visible, 5 if native else 3)
    return GeneticSelector(
        CrossValidated(model, folds if native else folds[:1], scoring="accuracy"),
        max_features=_MOST_FEATURES,
        population=6 if trial.quick else 50,
        generations=2 if trial.quick else 40,
        random_state=trial.seed,
    )


STUDY = Study(
    title="Parkinson's Disease Detection Using Filter Feature Selection and a Genetic Algorithm "
    "with Ensemble Learning",
    sections=sections,
    runs=lambda table: {run_ensembles: 4, run_genetic: 4 if table == "Oxford" else 5},
    source=lambda table: f"the {table or 'Istanbul'} table",
    notes=(
        "The paper gives no split. Its single classifiers' accuracies are shares of a quarter of "
        "the rows, but on Istanbul after genetic selection they are shares of a fifth.",
        f"The filter drops columns with a variance of {_LEAST_VARIANCE} or less. Only logistic "
        "regression gets scaled columns, and XGBoost uses 32 bins.",
        "The genetic search has the paper's population, generations, patience, tournament and "
        f"crossover. The paper gives no size or fitness: it keeps at most {_MOST_FEATURES} "
        "features, maximises accuracy, and passes its best individual on unchanged.",
        "Its mutation is not the paper's, which flips each gene of a mutant with chance 0.05. "
        "Under the size cap, genes switch on only about as often as they switch off, and a mutant "
        "always changes.",
        "Fitness is 5-fold for naive Bayes and logistic regression. To keep the run short, for the "
        "others it comes from one validation third, and from ensembles of 10 trees.",
        "Bagging has the paper's 500 trees in all, as five forests or five XGBoost models of 100. "
        "Bagged single trees are 500, or 50 on a table of 100 columns or more.",
        "Stacking and bagging are scored on the same test parts as the rest, where the paper "
        "scores bagging by 5-fold cross-validation.",
    ),
    paper_split=paper_split,
)
