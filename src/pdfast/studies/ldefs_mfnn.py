"""Dhiyanesh et al. 2025: ZSN, DASR, LDEFS, mutual-information ranking, MFNN and risk classes."""

from collections.abc import Iterator

import numpy as np
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.linear_model import LassoCV
from sklearn.svm import SVC

from pdfast.models.risk import RISK_CLASSES, risk_classes
from pdfast.models.rules.anfis import ANFISClassifier
from pdfast.models.rules.mfnn import MFNNClassifier
from pdfast.preprocessing import MRMRSelector, ZScoreNormalizer, information_gain
from pdfast.search.selectors import ExhaustiveSelector
from pdfast.studies.study import PaperTable, Row, Study
from pdfast.studies.trial import COLUMNS, Trial

CLASSIFIERS = PaperTable(
    "Tables 3 to 7: classifiers on the LDEFS features",
    ["accuracy", "precision", "sensitivity", "f1", "error"],
    {
        "MFNN": [95.8, 91.9, 95.3, 95.3, 5.4],
        "ANFIS": [89.9, 88.7, 87.1, 89.4, 10.6],
        "SVM": [73.6, 72.5, 69.4, 74.3, 16.2],
    },
    "The paper calls its errors false classifications, and once false positives; they are not 100 "
    "less its accuracies. MFNN's F1 is the abstract's. Its Figure 14 and its conclusion give MFNN "
    "a precision of 95 and 95.3, and a recall of 94 and 94.8.",
)
SELECTORS = PaperTable(
    "Figure 16: MFNN after each selector, on equally many features",
    ["accuracy"],
    {"LDEFS": [91.04], "mRMR": [80.12], "LASSO": [76.37]},
    "The paper does not define this figure's performance, which is read as accuracy. Where LDEFS "
    "chooses one feature, as on Oxford, it compares single columns.",
)
SIZES = PaperTable(
    "How many features were chosen",
    [COLUMNS],
    {"LDEFS": [None], "after ranking": [4]},
)
CHOSEN = PaperTable(
    "Which features LDEFS chose",
    ["seeds"],
    {},
    "In percent of seeds. The paper names PPE, spread1, D2 and MDVP:RAP.",
)
RISKS = PaperTable(
    "Risk classes of MFNN",
    ["share", "with_parkinsons"],
    dict.fromkeys(RISK_CLASSES, (None, None)),
)

_SCREENED = 24  # The width of the paper's table, on which every size can be searched.
_RANKED = 4  # As many as the paper names.


def run(trial: Trial) -> Iterator[Row]:
    """Select features in three ways, and classify."""
    trial = trial.through(ZScoreNormalizer(clip=3, min_max=True))
    chosen = trial.through(ExhaustiveSelector(screen=_SCREENED, top=1))
    size = min(_RANKED, chosen.X.shape[1])
    finest = chosen.through(SelectKBest(information_gain, k=size))
    yield SIZES.title, "LDEFS", chosen.width
    yield SIZES.title, "after ranking", finest.width
    for name in chosen.names or ():
        yield CHOSEN.title, name, {}

    mfnn = MFNNClassifier(random_state=trial.seed)
    fitted = finest.fit(mfnn)
    metrics = finest.score(fitted)
    yield CLASSIFIERS.title, "MFNN", metrics
    yield CLASSIFIERS.title, "ANFIS", finest.test(ANFISClassifier(random_state=trial.seed))
    yield CLASSIFIERS.title, "SVM", finest.test(SVC())

    lasso = SelectFromModel(LassoCV(eps=0.1, cv=3), threshold=-np.inf, max_features=size)
    yield SELECTORS.title, "LDEFS", metrics
    yield SELECTORS.title, "mRMR", trial.through(MRMRSelector(size)).test(mfnn)
    yield SELECTORS.title, "LASSO", trial.through(lasso).test(mfnn)

    test = trial.fold[1]
    risks = risk_classes(fitted.predict_proba(finest.X[test])[:, 1])
    for risk in RISK_CLASSES:
        labels = trial.y[test][risks == risk]
        ill = labels.mean() if len(labels) else np.nan
        yield RISKS.title, risk, {"share": len(labels) / len(test), "with_parkinsons": ill}


STUDY = Study(
    title="Enhanced Parkinson's disease prediction using LDEFS feature selection and Mamdani "
    "fuzzy neural network",
    sections=lambda table: [CLASSIFIERS, SELECTORS, SIZES, CHOSEN, RISKS],
    runs=lambda table: {run: 5},
    source=lambda table: "4,000 records that the paper does not identify",
    notes=(
        "ZSN clips at 3 standard deviations and maps to [0, 1]. It drops no row.",
        f"DASR keeps {_SCREENED} columns, the width of the paper's table, and LDEFS searches "
        "every subset of them.",
        f"Information gain ranks the winner's features and keeps at most {_RANKED}, as many as the "
        "paper names. LASSO and mRMR choose equally many.",
        "The paper's text gives no split, and no settings: ANFIS and the SVM have their defaults.",
        "Left out: the results by number of records, and the p-values of Figure 17, whose test "
        "the paper does not name.",
    ),
    rounds=4,
)
