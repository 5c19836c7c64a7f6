"""Wherever a splitter or selector sits, it gets the right subjects or the model is refused."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    GradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from pdfast import BeamSelector, KNNClassifier, evaluate
from pdfast._base import by_subject
from pdfast._base.by_subject import fit_by_subject
from tests.evaluation.helpers import near_copies

X, y, groups = near_copies(30, 2)
X = np.column_stack([X, groups])  # The last column lets a spy see whose rows it really has.
SEEN = []


class Spy(TransformerMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        SEEN.append(np.array_equal(groups, X[:, -1]))
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


class Wrapper(ClassifierMixin, BaseEstimator):
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        self.inner_ = clone(self.inner).fit(X, y)
        return self


@pytest.fixture(autouse=True)
def watch_inner_folds(monkeypatch):
    split = by_subject.subject_folds

    def watched(cv, X, *arguments):
        folds = split(cv, X, *arguments)
        SEEN.extend(not set(X[train, -1]) & set(X[test, -1]) for train, test in folds)
        return folds

    SEEN.clear()
    monkeypatch.setattr(by_subject, "subject_folds", watched)


def spied(model=None):
    return make_pipeline(Spy(), GaussianNB() if model is None else model)


def search(model=None, cv=2, **grid):
    return GridSearchCV(GaussianNB() if model is None else model, grid, cv=cv, error_score="raise")


def stack(member, **options):
    return StackingClassifier([("a", member), ("b", GaussianNB())], cv=2, **options)


SERVED = {
    "pipeline": spied(),
    "nested pipeline": make_pipeline(FunctionTransformer(), spied()),
    "search": search(),
    "default folds": search(cv=None),
    "row folds": search(cv=StratifiedKFold(3, shuffle=True)),
    "subject folds": search(cv=GroupKFold(3)),
    "search in pipeline": spied(search()),
    "pipeline in search": search(spied()),
    "search in search": search(search(spied())),
    "in the grid": search(make_pipeline("passthrough", GaussianNB()), passthrough=[Spy()]),
    "rfecv": RFECV(LogisticRegression(), cv=2),
    "rfecv in search": search(make_pipeline(RFECV(LogisticRegression(), cv=2), GaussianNB())),
    "sequential": make_pipeline(SequentialFeatureSelector(GaussianNB(), cv=2), GaussianNB()),
    "lasso": make_pipeline(SelectFromModel(LassoCV(cv=2), threshold=0), GaussianNB()),
    "ridge": RidgeClassifierCV([1.0]),
    "stacking": stack(GaussianNB()),
    "stacked members": stack(search(spied())),
    "stacking in search": search(stack(spied())),
    "voting": VotingClassifier([("a", search()), ("b", spied())], voting="soft"),
    "bagging": BaggingClassifier(search(spied()), 2, random_state=0),
    "calibration": CalibratedClassifierCV(spied(), cv=2),
    "threshold": TunedThresholdClassifierCV(spied(), cv=2, thresholds=3),
    "one against rest": OneVsRestClassifier(spied()),
    "union": make_pipeline(make_union(Spy()), GaussianNB()),
    "columns": make_pipeline(make_column_transformer((Spy(), [0, 2])), GaussianNB()),
    "beside adaboost": search(spied(AdaBoostClassifier(n_estimators=2))),
    "ensembles in search": search(
        make_pipeline(Spy(), GaussianNB()),
        gaussiannb=[BaggingClassifier(n_estimators=2), VotingClassifier([("a", GaussianNB())])],
    ),
    "search of a stack": search(spied(stack(GaussianNB()))),
    "grid over an inner cv": search(make_pipeline(search()), gridsearchcv__cv=[2, KFold(3)]),
}

REFUSED = {
    "own wrapper": (Wrapper(spied()), "Wrapper cannot pass them on"),
    "adaboost": (AdaBoostClassifier(CalibratedClassifierCV()), "cannot pass them on"),
    "shuffle split": (search(cv=ShuffleSplit(2, random_state=0)), "one subject in both"),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", SERVED)
def test_subjects_arrive(name):
    model = SERVED[name]
    before = repr(model)
    fitted = fit_by_subject(model, X, y, groups)
    assert SEEN
    assert all(SEEN)
    assert fitted.predict(X).shape == y.shape
    assert repr(model) == before
    assert type(fitted) is type(model)
    assert (pickle.loads(pickle.dumps(fitted)).predict(X) == fitted.predict(X)).all()
    assert not sklearn.get_config()["enable_metadata_routing"]


@pytest.mark.parametrize("name", REFUSED)
def test_unreachable_parts_are_refused(name):
    model, message = REFUSED[name]
    with pytest.raises(ValueError, match=message):
        evaluate(model, X, groups % 3 == 0, groups=groups, cv=2)


def test_the_final_estimator_of_a_stack_gets_the_subjects():
    fitted = fit_by_subject(stack(GaussianNB(), final_estimator=search()), X, y, groups)
    assert len(SEEN) == 2 + 2
    assert fitted.final_estimator_.n_splits_ == 2


def test_inner_folds_never_share_a_subject_in_nested_cross_validation():
    evaluate(spied(search(spied())), X, y, groups=groups, cv=3, n_jobs=1)
    assert len(SEEN) > 9
    assert all(SEEN)


def test_an_inner_search_sees_chance_on_near_copies():
    X, y, groups = near_copies()
    model = search(KNeighborsClassifier(1), cv=5)
    assert clone(model).fit(X, y).best_score_ > 0.9
    assert fit_by_subject(model, X, y, groups).best_score_ < 0.62


@pytest.mark.extras
def test_a_selector_with_cv_and_groups_sees_chance_on_near_copies():
    from mlxtend.feature_selection import SequentialFeatureSelector as Mlxtend

    inner = Mlxtend(search(spied()), 3, forward=False)
    fit_by_subject(make_pipeline(inner, GaussianNB()), X, y, groups)
    assert SEEN
    assert all(SEEN)
    selector = Mlxtend(KNeighborsClassifier(1), k_features=3, cv=5)
    assert clone(selector).fit(*near_copies()[:2]).k_score_ > 0.9
    assert fit_by_subject(selector, *near_copies()).k_score_ < 0.7


def test_a_cached_pipeline_equals_an_uncached_one(tmp_path):
    def report(memory):
        model = make_pipeline(BeamSelector(max_features=1), search(), memory=memory)
        return evaluate(model, X[:, :2], y, groups=groups, cv=2, n_jobs=1).to_dict()

    assert report(str(tmp_path)) == report(str(tmp_path)) == report(None)
    assert list(tmp_path.rglob("output.pkl"))


def test_the_fitted_model_is_made_of_the_users_classes_and_parameters():
    model = make_pipeline(SelectFromModel(LassoCV(cv=2)), search(spied()))
    fitted = fit_by_subject(model, X + y[:, None], y, groups)
    assert repr(fitted) == repr(model)
    assert type(fitted[1].best_estimator_[0]) is Spy
    assert fitted[0].threshold_ == 1e-5  # The default for a lasso, which is told by its class.


@pytest.mark.extras
def test_samplers():
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline as sampling

    stopping = GradientBoostingClassifier(n_estimators=2, n_iter_no_change=1)
    for steps in [(SMOTE(), KNNClassifier()), (Spy(), SMOTE(), stopping)]:
        fit_by_subject(search(sampling(*steps)), X, y, groups)
    assert SEEN
    assert all(SEEN)
    in_grid = search(sampling(SMOTE(), "passthrough", GaussianNB()), passthrough=[Spy()])
    for model in [sampling(SMOTE(), search()), in_grid]:
        with pytest.raises(ValueError, match="comes after SMOTE"):
            evaluate(model, X, groups % 3 == 0, groups=groups, cv=2)


@pytest.mark.extras
@pytest.mark.filterwarnings("ignore::FutureWarning", "error::UserWarning")
@pytest.mark.parametrize("front", [(), (StandardScaler(),)])
def test_behind_a_sampler_too_near_copies_of_noise_fool_nothing(front):
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline as sampling

    X, _, groups = near_copies()
    y = groups % 4 == 0
    trees = GradientBoostingClassifier(n_estimators=64, n_iter_no_change=5, random_state=0)
    model = sampling(*front, SMOTE(random_state=0), trees)
    fitted = fit_by_subject(model, X, y, groups)
    assert fitted[-1].n_estimators_ < 10 < 60 < clone(model).fit(X, y)[-1].n_estimators_
    assert list(fitted.named_steps) == list(model.named_steps)

    model = sampling(*front, SMOTE(random_state=0), SVC(gamma=0.2, probability=True))
    assert clone(model).fit(X, y).predict_proba(X[:, ::-1]).max(axis=1).mean() > 0.8
    # The sampler made the classes even, so what knows nothing says a half.
    unknown = fit_by_subject(model, X, y, groups).predict_proba(X[:, ::-1])
    assert unknown[:, 1].mean() == pytest.approx(0.5, abs=0.07)
    assert unknown.max(axis=1).mean() < 0.65


def test_early_stopping_is_not_fooled_by_near_copies_of_noise():
    X, y, groups = near_copies()
    model = make_pipeline(GradientBoostingClassifier(n_iter_no_change=5, random_state=0))
    assert clone(model).fit(X, y)[0].n_estimators_ > 60
    assert fit_by_subject(model, X, y, groups)[0].n_estimators_ < 30


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_svms_probabilities_are_not_fooled_by_near_copies_of_noise():
    X, y, groups = near_copies()
    model = SVC(gamma=2, probability=True, random_state=0)
    assert clone(model).fit(X, y).predict_proba(X).max(axis=1).mean() > 0.95
    assert fit_by_subject(model, X, y, groups).predict_proba(X[:, ::-1]).max(axis=1).mean() < 0.65
