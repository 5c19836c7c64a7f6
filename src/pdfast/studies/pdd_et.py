"""PDD-ET against its members and its smaller ensembles, and on Oxford's disease stages."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch  # noqa: F401  (so that its absence is reported before any work)

from pdfast.models.pddet.classifier import MEMBERS, PDDETClassifier
from pdfast.studies.study import PaperTable, Row, Study
from pdfast.studies.trial import Metrics, Trial

_ENSEMBLES = {
    "AdaBoost, RF": (MEMBERS[:2], [65.93, 67.23, 68.69, 69.23]),
    "AdaBoost, RF, KNN": ((*MEMBERS[:2], "knn"), [75.223, 75.98, 76.23, 78.23]),
    "AdaBoost, RF, KNN, LSTM": ((*MEMBERS[:2], "knn", "lstm"), [80.12, 80.26, 80.32, 80.95]),
    "AdaBoost, RF, stacked RF, GRU, KNN": (
        (*MEMBERS[:2], "stacked_random_forest", "gru", "knn"),
        [85.12, 86.26, 86.32, 86.95],
    ),
    "AdaBoost, RF, stacked KNN, stacked LSTM, SVR": (
        (*MEMBERS[:2], "stacked_knn", "stacked_lstm", "svr"),
        [90.12, 91.26, 91.32, 92.95],
    ),
    "PDD-ET": (MEMBERS, [96.12, 97.26, 98.32, 98.05]),
}
_ALONE = {
    "AdaBoost": (("adaboost",), [55.658, 55.956, 55.7858, 55.9831, 55.7562, 78.169, 40.136]),
    "RF": (("random_forest",), [53.1258, 53.366, 53.556, 53.111, 53.1262, 79.1169, 32.236]),
    "SVR": (("svr",), [58.236, 59.986, 50.236, 50.6921, 55.236, 78.23, 40.23]),
    "LSTM": (("lstm",), [68.968, 68.265, 68.266, 67.856, 68.236, 80.235, 30.256]),
    "GRU": (("gru",), [70.968, 70.265, 70.256, 71.256, 71.658, 82.365, 26.23]),
    "Stacked LSTM": (("stacked_lstm",), [75.415, 76.652, 75.236, 74.489, 75.658, 80.369, 20.365]),
    "PDD-ET": (MEMBERS, [95.325, 95.265, 95.955, 95.1225, 95.925, 88.0, 19.325]),
}

ENSEMBLES = PaperTable(
    "Table 3: ensembles",
    ["accuracy", "sensitivity", "precision", "f1"],
    {name: figures for name, (_, figures) in _ENSEMBLES.items()},
)
ALONE = PaperTable(
    "Table 6: each member alone, on all the training rows",
    ["accuracy", "sensitivity", "specificity", "precision", "f1", "auc", "mae", "mse"],
    {name: [*figures, None] for name, (_, figures) in _ALONE.items()},
    "MAE and MSE are those of the probabilities. The paper names both as its loss, but gives one "
    "figure. That stands beside MAE, since most exceed the MSE of always answering 1/2.",
)
SEVERITY = PaperTable(
    "Severity: healthy, Hoehn and Yahr stage up to 2, and above 2",
    ["accuracy", "balanced_accuracy"],
    {"PDD-ET": [None, None]},
    "The paper gives no figure for severity. The stages are from Table 2 of the genetic-ensemble "
    "paper, which has none for subject S31.",
)

# Oxford's subject numbers, from Table 2 of the genetic-ensemble paper.
# Subject 31 has no stage.
_STAGES = (
    (7, 10, 13, 17, 42, 43, 49, 50),
    (2, 8, 19, 21, 22, 26, 32, 33, 37, 39, 44),
    (1, 4, 5, 6, 16, 18, 20, 24, 25, 27, 34, 35),
)
OXFORD_SEVERITY = {
    f"phon_R01_S{number:02}": level for level, numbers in enumerate(_STAGES) for number in numbers
}


def run(trial: Trial) -> Iterator[Row]:
    """Test each ensemble and each member."""

    def test(members: tuple[str, ...], trial: Trial) -> Metrics:
        epochs = 10 if trial.quick else 40
        model = PDDETClassifier(members, epochs=epochs, loss="mse+mae", random_state=trial.seed)
        return trial.test(model)

    whole = test(MEMBERS, trial)
    for section, methods in [(ENSEMBLES, _ENSEMBLES), (ALONE, _ALONE)]:
        for name, (members, _) in methods.items():
            yield section.title, name, whole if members == MEMBERS else test(members, trial)

    subjects = np.asarray(trial.subjects)
    if set(OXFORD_SEVERITY) <= set(subjects):
        levels = np.array([OXFORD_SEVERITY.get(subject, -1) for subject in subjects])
        known = levels >= 0
        staged = replace(trial, X=trial.X[known], y=levels[known], subjects=subjects[known])
        yield SEVERITY.title, "PDD-ET", test(MEMBERS, staged)


STUDY = Study(
    title="PDD-ET: Parkinson's Disease Detection Using ML Ensemble Techniques and Customized Big "
    "Dataset",
    sections=lambda table: [ENSEMBLES, ALONE, SEVERITY],
    runs=lambda table: {run: 10},
    source=lambda table: "117,541 samples that are not public",
    notes=(
        "As in the paper, each member of an ensemble learns from its own part of the training "
        "rows, and AdaBoost's three learners divide theirs about 5:5:4. Where a class has too "
        "few subjects for that, they share.",
        "The paper does not name AdaBoost's two linear models, or say how it finds the members' "
        "weights. The models are logistic and ridge classifiers, and the weights minimise the "
        "squared error on a ninth of the training rows.",
        "The networks minimise MSE plus MAE, for 40 epochs of Adam. A few hundred rows give the "
        "paper's 1,000 epochs of SGD too few steps.",
        "The paper does not define stacked RF or stacked KNN: each is a logistic regression over "
        "two such models.",
        "The paper repeats its split 500 times. Its abstract gives PDD-ET a third accuracy, 97.52.",
        "Left out: the image networks, the improved KNN and the other models that the paper only "
        "cites, and the feature importances of its Figure 5.",
    ),
)
