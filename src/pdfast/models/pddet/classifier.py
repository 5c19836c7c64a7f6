"""PDD-ET: a weighted ensemble whose members learn from separate parts of the data."""

from collections.abc import Sequence
from importlib.util import find_spec
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from pdfast._base.estimators import validate
from pdfast._base.inputs import check_aligned
from pdfast._base.labels import check_labels, encode
from pdfast._base.options import check_count
from pdfast.models.pddet.members import SHALLOW_MEMBERS, Floats, Member, Part
from pdfast.preprocessing import ZScoreNormalizer

NETWORKS = ("lstm", "gru", "stacked_lstm")
MEMBERS = ("adaboost", "random_forest", "svr", *NETWORKS)

_MOST = {"n_layers": 32, "n_units": 1024, "epochs": 1_000_000, "batch_size": 1_000_000}


class PDDETClassifier(ClassifierMixin, BaseEstimator):
    """Six models, each trained on its own part of the data, and weighted on a further part.

    Empty cells are filled and columns z-scored first. The parts are stratified and hold whole
    subjects. If the rarest class has too few subjects for a part each, members share parts; if it
    has only one, nothing is held out and the weights are equal. The networks need PyTorch:
    `pip install ".[deep]"` in pdfast's folder.

    Parameters
    ----------
    members : sequence of str
        Any of "adaboost" (the mean of boosted stumps, logistic and ridge classifiers, each on
        about a third of the member's part), "random_forest", "svr", "lstm", "gru" and
        "stacked_lstm", which are the default, and "knn", "stacked_knn" and "stacked_random_forest".
    validation_parts : int
        One part in this many is held out to learn the weights.
    n_layers, n_units, epochs, batch_size, learning_rate, dropout
        Of the networks.
    optimizer : {"adam", "sgd"}
        The paper's 1,000 epochs of SGD at 0.0003 suit its 94,000 rows; a few hundred need Adam.
    loss : {"mse", "mae", "mse+mae"}
        What the networks minimise. The paper names both errors; the squared one alone aims at
        true probabilities.
    random_state : int, RandomState or None
        Seeds the parts and the members.

    Attributes
    ----------
    classes_ : ndarray
    weights_ : dict of str to float
        Each member's weight. They are non-negative and sum to 1.
    parts_ : dict of str to ndarray
        The rows that each member learned from, and those of the "validation" part.

    Examples
    --------
    >>> from pdfast import PDDETClassifier
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = PDDETClassifier(["random_forest", "svr"], random_state=0).fit(X, y)
    >>> model.predict(X[::50]).tolist(), round(sum(model.weights_.values()), 6)
    ([0, 1, 2], 1.0)
    """

    def __init__(
        self,
        members: Sequence[str] = MEMBERS,
        *,
        validation_parts: int = 9,
        n_layers: int = 5,
        n_units: int = 50,
        epochs: int = 40,
        batch_size: int = 68,
        learning_rate: float = 0.003,
        dropout: float = 0.03,
        optimizer: str = "adam",
        loss: str = "mse",
        random_state: Any = None,
    ) -> None:
        self.members = members
        self.validation_parts = validation_parts
        self.n_layers = n_layers
        self.n_units = n_units
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.optimizer = optimizer
        self.loss = loss
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the members and their weights. `groups` names each row's subject."""
        self._check_parameters()
        check_aligned(X, y=y, groups=groups)
        values, labels = validate(self, X, y, allow_gaps=True)
        check_classification_targets(labels)
        self.classes_, codes = check_labels(labels, len(values))
        subjects = None if groups is None else encode(groups, "groups", len(values))[1]
        self._normalizer = ZScoreNormalizer().set_output(transform="default")
        whole = Part(self._normalizer.fit_transform(values), codes, subjects, len(self.classes_))

        rng = check_random_state(self.random_state)
        split_seed, *seeds = rng.randint(2**31, size=1 + len(self.members)).tolist()
        # A lone member needs no weight, and so no validation part.
        folds = whole.folds(self.validation_parts, split_seed) if len(seeds) > 1 else []
        training, validation = folds[0] if folds else (np.arange(len(codes)), np.arange(0))
        folds = whole[training].folds(len(self.members), split_seed)
        parts = [training[rows] for _, rows in folds] or [training]
        self.parts_ = {name: parts[i % len(parts)] for i, name in enumerate(self.members)}
        self._members = [
            self._fit_member(name, whole[rows], seed)
            for (name, rows), seed in zip(self.parts_.items(), seeds, strict=True)
        ]
        self.parts_["validation"] = validation
        weights = self._learn_weights(whole[validation])
        self.weights_ = dict(zip(self.members, weights.tolist(), strict=True))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the weighted mean of the members' probabilities."""
        check_is_fitted(self, "weights_")
        values = validate(self, X, reset=False, allow_gaps=True)
        return self._opinions(self._normalizer.transform(values)) @ list(self.weights_.values())

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _fit_member(self, name: str, part: Part, seed: int) -> Member:
        if name in SHALLOW_MEMBERS:
            return SHALLOW_MEMBERS[name](part, seed)
        from pdfast.models.pddet.networks import Network

        counts = {count: int(getattr(self, count)) for count in _MOST}
        network = Network(
            name,
            seed,
            learning_rate=self.learning_rate,
            dropout=self.dropout,
            optimizer=self.optimizer,
            loss=self.loss,
            **counts,
        )
        return network.fit(part.X, part.targets)

    def _opinions(self, Z: Floats) -> Floats:
        """Return probabilities of shape (rows, classes, members)."""
        values = np.stack([member.predict(Z) for member in self._members], axis=-1).clip(1e-9, 1)
        return values / values.sum(axis=1, keepdims=True)

    def _learn_weights(self, validation: Part) -> Floats:
        """Minimise the squared error, a subject counting once, plus a pull to equal weights."""
        # Weights that sum to 1 give the ensemble the same mix of the members' errors. The least
        # of these is, up to scale, the solution of non-negative least squares with a row of ones.
        n_members = len(self._members)
        system = [np.eye(n_members), np.ones((1, n_members))]
        if len(validation.y):
            errors = self._opinions(validation.X) - validation.targets[..., None]
            if (groups := validation.groups) is not None:
                errors /= np.sqrt(np.bincount(groups)[groups])[:, None, None]
            system.insert(0, errors.reshape(-1, n_members))
        matrix = np.vstack(system)
        weights = nnls(matrix, np.arange(len(matrix)) == len(matrix) - 1)[0]
        return weights / weights.sum()

    def _check_parameters(self) -> None:
        known, members = [*SHALLOW_MEMBERS, *NETWORKS], list(self.members)
        if not members or any(m not in known or members.count(m) > 1 for m in members):
            raise ValueError(f"members must be different names of {known}, not {self.members!r}.")
        for name, most in _MOST.items():
            check_count(name, getattr(self, name), most=most)
        check_count("validation_parts", self.validation_parts, least=2)
        if not (isinstance(self.learning_rate, Real) and self.learning_rate > 0):
            raise ValueError(f"learning_rate must be positive, not {self.learning_rate!r}.")
        if not (isinstance(self.dropout, Real) and 0 <= self.dropout < 1):
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout!r}.")
        if self.optimizer not in ("adam", "sgd"):
            raise ValueError(f'optimizer must be "adam" or "sgd", not {self.optimizer!r}.')
        if self.loss not in ("mse", "mae", "mse+mae"):
            raise ValueError(f'loss must be "mse", "mae" or "mse+mae", not {self.loss!r}.')
        if set(members) & set(NETWORKS) and find_spec("torch") is None:
            raise ImportError(
                'The LSTM and GRU members need PyTorch. Install the "deep" extra, or leave '
                'them out: members=["adaboost", "random_forest", "svr"].'
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
