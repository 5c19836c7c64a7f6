"""What `train` returns."""

import os
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from pdfast._base.advice import option
from pdfast._base.display import Block, Displayed, plain
from pdfast._base.inputs import as_table, check_aligned
from pdfast.datasets.messages import counted, listing
from pdfast.evaluation.report import EvaluationReport
from pdfast.evaluation.threshold import operating_point
from pdfast.trained.answers import NewRecordings
from pdfast.trained.fitted import Fitted, Live
from pdfast.trained.validation import validation_report

_FEATURES_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel(Displayed):
    """A fitted model that knows what its training table was like. Get one from `train` or `load`.

    Examples
    --------
    >>> import pathlib, tempfile, pdfast
    >>> table = pdfast.datasets.make_voice_cohort(n_subjects=60, n_features=8)
    >>> X, y, groups, old = table.X, table.y, table.groups, table.groups < 40
    >>> model = pdfast.train(pdfast.make_detector(), X[old], y[old], groups=groups[old])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(pathlib.Path(folder, "model.pdfast"))
    ...     model = pdfast.TrainedModel.load(pathlib.Path(folder, "model.pdfast"))
    >>> model.validate(X[~old], y[~old], groups=groups[~old]).n_subjects
    20
    """

    _fitted: Fitted

    @property
    def features(self) -> list[str]:
        """The columns that the model uses. New tables need no others."""
        return self._fitted.features

    @property
    def classes(self) -> list[Any]:
        """The labels. Empty for a continuous target."""
        return list(self._fitted.classes)

    @property
    def positive(self) -> Any:
        """The class that `probability` is of; None unless there are two."""
        return None if (k := self._fitted.positive) is None else self._fitted.classes[k]

    @property
    def prevalence(self) -> float | None:
        """The positive class's share of the training subjects."""
        return None if (k := self._fitted.positive) is None else float(self._fitted.means[k])

    @property
    def threshold(self) -> float | None:
        """The probability, at the training prevalence, above which a subject is positive."""
        return None if self._fitted.positive is None else [0.5, *self._fitted.thresholds][-1]

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator. A loaded model has none."""
        return scorer.estimator if isinstance(scorer := self._fitted.scorer, Live) else None

    def predict(
        self, X: ArrayLike, *, groups: ArrayLike | None = None, prevalence: float | None = None
    ) -> pd.DataFrame:
        """Return a row for each subject, with `probability`, `risk`, `predicted` and `note`.

        The first three are missing where the recordings are unlike the training table, and the
        note then names the columns. `attrs` holds "features", and "notes" on the whole table.
        More than two classes get `probability_<class>`, and a continuous target `predicted` alone.

        Parameters
        ----------
        X : table
            Its columns are matched by name, or by position if either table is an array.
        groups : array, optional
            Each row's subject. Without it, or if the target varied within the training subjects,
            each row gets its own answer.
        prevalence : float, optional
            Give the probability and the risk for people among whom this share is positive.
        """
        operating_point(self._fitted.positive, None, None, prevalence)
        if prevalence is not None and self._fitted.rebalanced:
            raise ValueError(
                f"{option('prevalence')} needs probabilities that hold at the training prevalence, "
                "and this model weighs or samples the classes. Train it inside "
                "CalibratedClassifierCV."
            )
        new = NewRecordings.check(self._fitted, X, groups, self._fitted.by_recording)
        table = new.predictions(prevalence)
        table.attrs = {"features": self.features, "notes": new.warnings()}
        return table

    def validate(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        independent_rows: bool = False,
        positive: Any = None,
        by: str | int | ArrayLike | None = None,
        prevalence: float | None = None,
        random_state: int = 0,
    ) -> EvaluationReport:
        """Return `evaluate`'s report for another cohort, without refitting. One class is enough.

        The report's `notes` name a shift, withheld answers and people who are in both tables.

        Parameters
        ----------
        X, y, groups, independent_rows, by, prevalence
            As in `evaluate`.
        positive : label
            Where the cohort spells its labels in another way, the one for the positive class.
        random_state : int
            Seeds the intervals.
        """
        operating_point(self._fitted.positive, None, None, prevalence)
        table = as_table(X)
        check_aligned(table, y=y, groups=groups, by=by)
        if groups is None and not independent_rows:
            raise ValueError(
                "No groups were given, so one person's recordings would count as several people. "
                "Pass each row's subject as groups, or, if each row really is another person, "
                "independent_rows=True."
            )
        options = {"positive": positive, "by": by, "prevalence": prevalence, "seed": random_state}
        return validation_report(self._fitted, table, y, groups, **options)

    def save(self, path: str | os.PathLike[str], *, include_rows: bool = False) -> None:
        """Write one file, with no pickle, that later versions of pdfast and scikit-learn open.

        A model that needs training rows, such as KNN or an SVM, is refused unless `include_rows`
        says that the file may hold them.
        """
        self._fitted.write(path, include_rows)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved model. No code in the file is run, and a damaged file is refused."""
        return cls(Fitted.read(path))

    def to_dict(self) -> dict[str, Any]:
        """Return the description, without the parameters, as values that `json.dump` takes."""
        own = ("features", "classes", "positive", "prevalence", "threshold")
        facts = ("name", "target", "n_rows", "n_subjects", "operating_point")
        return plain(
            {name: getattr(self._fitted, name) for name in facts}
            | {name: getattr(self, name) for name in own}
        )

    def _blocks(self) -> list[Block]:
        fitted = self._fitted
        lines = [
            f"Trained model: {fitted.name}, from {counted(fitted.n_subjects, 'subject')} with "
            f"{counted(fitted.n_rows, 'recording')}."
        ]
        if self.positive is not None:
            aim = "".join(f", set for a {k} of {v:g}" for k, v in fitted.operating_point.items())
            lines.append(
                f"It gives the probability of class {self.positive!r}, which made up "
                f"{self.prevalence:.0%} of training, and predicts it above "
                f"{self.threshold:.3f}{aim}."
            )
        elif self.classes:
            lines.append(f"It gives the probability of each of {listing(self.classes, 20)}.")
        else:
            lines.append(f"It predicts {fitted.target!r}, whose mean was {fitted.means[0]:.4g}.")
        lines.append(
            f"It uses {len(self.features):,} of {counted(len(fitted.columns), 'feature')}: "
            f"{listing(self.features, _FEATURES_SHOWN)}."
        )
        return [lines]
