"""Draw the README's picture: python bench/readme_picture.py"""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

import pdfast
from pdfast import plot

table = pdfast.datasets.fetch_istanbul()
X, y, groups = table.X, table.y, table.groups
model = make_pipeline(pdfast.ZScoreNormalizer(), pdfast.KNNClassifier(1, metric="manhattan"))
folds = {"repeats": 5, "random_state": 2027, "n_jobs": 1}
by_row = pdfast.evaluate(model, X, y, independent_rows=True, **folds)
by_subject = pdfast.evaluate(model, X, y, groups=groups, **folds)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.6), layout="constrained")
plot.feature_frequency(pdfast.exhaustive_select(X, y, groups=groups), ax=left)
plot.rows_against_subjects(by_row, by_subject, ax=right)
figure.savefig(Path(__file__).parents[1] / "docs" / "istanbul.png", dpi=110)
