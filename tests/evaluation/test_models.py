import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pdfast

RNG = np.random.default_rng(0)
X, Y, GROUPS = RNG.normal(size=(120, 45)), np.arange(120) // 2 % 2, np.arange(120) // 2


def evaluate(model, table=X):
    return pdfast.evaluate(model, table, Y, groups=GROUPS, cv=4, n_jobs=1)


def test_a_fitted_model_is_never_refitted_in_silence():
    with pytest.raises(TypeError, match=r"model\.validate"):
        evaluate(pdfast.train(GaussianNB(), X, Y, groups=GROUPS))
    with pytest.warns(UserWarning, match="validate"):
        evaluate(GaussianNB().fit(X, Y))
    scaled = make_pipeline(pdfast.ZScoreNormalizer(), GaussianNB()).fit(X, Y)
    with pytest.raises(ValueError, match=r"another table.*validate"):
        evaluate(scaled, RNG.normal(size=X.shape))
    assert evaluate(scaled).n_folds == 4


def test_selection_is_shown_beside_chance():
    def at_random(X, y):
        return RNG.random(X.shape[1])

    report = evaluate(make_pipeline(SelectKBest(at_random, k=25), GaussianNB()))
    assert report.selection_frequency.max() == 1
    assert report.selection_chance == pytest.approx(25 / 45)
    assert report.selection_agreement == pytest.approx(0, abs=0.15)
    assert "in 56% of folds" in " ".join(str(report).split())
    always = SelectKBest(lambda X, y: np.arange(45), k=25)
    assert evaluate(make_pipeline(always, GaussianNB())).selection_agreement == 1


def test_a_frames_names_reach_every_part_that_could_read_them():
    frame = pd.DataFrame({"a": X[:, 0] + 9 * Y, "b": X[:, 1]})
    by_name = make_column_transformer(("passthrough", ["a"]))
    for model in [
        make_pipeline(StandardScaler().set_output(transform="pandas"), by_name, GaussianNB()),
        make_pipeline(StandardScaler(), GaussianNB()),
        HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2, monotonic_cst={"a": 1}),
        GaussianNB(),
    ]:
        assert evaluate(model, frame).by_subject["auc"] > 0.9
