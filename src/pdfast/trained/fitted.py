"""Everything that is known of a trained model, and the two forms of its arithmetic."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from pdfast._base.advice import option
from pdfast._base.estimators import class_scores
from pdfast._base.inputs import as_table, check_features, column_names
from pdfast.datasets.messages import listing
from pdfast.evaluation.metrics import Floats, Integers
from pdfast.trained.archive import DAMAGE, damaged, read_archive, write_archive
from pdfast.trained.export import export
from pdfast.trained.ranges import Ranges
from pdfast.trained.roster import Roster
from pdfast.trained.steps import STEPS, Step

_ROWS_AT_ONCE = 512
_TRIAL_ROWS, _STORED_TRIAL_ROWS = 200, 8


@dataclass(frozen=True, eq=False)
class Live:
    """A fitted scikit-learn estimator, asked as it was trained."""

    estimator: Any
    classes: NDArray[Any]
    labels: pd.Index | None
    """The training frame's columns, or None for an array."""

    def __call__(self, X: Any) -> Floats:
        X = np.asarray(X) if self.labels is None else pd.DataFrame(X).set_axis(self.labels, axis=1)
        if not len(self.classes):
            return np.reshape(self.estimator.predict(X), (len(X), 1)).astype(np.float64)
        return class_scores(self.estimator, X, self.classes)[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """Model files hold these fields, so a new one needs a default."""

    scorer: Live | Step
    """From all the training columns to class probabilities, or to one value."""
    name: str
    columns: list[str]
    named: bool
    """Whether the training table had names, by which new columns are then found."""
    used: Integers
    """The columns that the answers depend on. `ranges` and `roster` are of these."""
    text: list[str]
    takes_gaps: bool
    ranges: Ranges
    roster: Roster
    target: str
    classes: list[Any]
    positive: int | None
    means: Floats
    """Each class's share of the training subjects, or the mean of a continuous target."""
    thresholds: list[float]
    """Where a recording, and a subject's mean, turn positive. Empty for the likeliest class."""
    operating_point: dict[str, float]
    by_recording: bool
    """Whether the target varied within a subject."""
    n_rows: int
    n_subjects: int
    reading: dict[str, Any] = field(default_factory=dict)
    """How the command read the training table."""
    rebalanced: bool = False
    """Whether class weights or a sampler moved the probabilities from the training prevalence."""

    @property
    def features(self) -> list[str]:
        """The names of the columns that are used."""
        return [self.columns[j] for j in self.used]

    def take(self, X: Any) -> tuple[pd.DataFrame, Floats]:
        """Return the used columns of a new table, and their numbers."""
        table = as_table(X)
        names, frame, places = column_names(table), pd.DataFrame(table), self.used
        if self.named and isinstance(table, pd.DataFrame):
            places = self._find(names)
        elif len(names) != len(self.columns):
            raise ValueError(f"X has {len(names)} columns, and training had {len(self.columns)}.")
        frame = frame.iloc[:, places].set_axis(self.features, axis=1)
        return frame, numbers(frame, self.text)

    def _find(self, names: tuple[str, ...]) -> Integers:
        places = {name: j for j, name in enumerate(names)}
        if absent := [name for name in self.features if name not in places]:
            raise ValueError(f"X lacks {len(absent):,} of the model's features: {listing(absent)}.")
        if twice := [n for j, n in enumerate(names) if places[n] != j and n in self.features]:
            raise ValueError(f"X has more than one column called {listing(twice)}.")
        return np.array([places[name] for name in self.features])

    def scores(self, used: pd.DataFrame | Floats) -> Floats:
        """Return the probabilities, or the value, of each row of the used columns."""
        parts = [np.empty((0, len(self.means)))]
        for batch in gen_batches(len(used), _ROWS_AT_ONCE) if len(used) else []:
            rows: Any = used[batch]
            if not self.text:
                rows = np.zeros((len(rows), len(self.columns)))
                rows[:, self.used] = used[batch]
            parts.append(self.scorer(rows))
        return np.concatenate(parts)

    def write(self, path: str | os.PathLike[str], include_rows: bool) -> None:
        """Write the model as numbers, once they have been seen to give its answers."""
        if self.text:
            raise ValueError(f"A model file takes numbers: encode {listing(self.text)} first.")
        step = export(self.scorer.estimator) if isinstance(self.scorer, Live) else self.scorer
        if step.needs_rows() and not include_rows:
            raise ValueError(
                "This model answers by comparing with training rows, so its file would hold "
                "patients' measurements. The detector needs none. To save them all the same, "
                f"pass {option('include_rows=True')}."
            )
        portable, rows = replace(self, scorer=step), self._made_up_rows()
        scores = self.scores(rows)
        try:
            portable._confirm(rows, scores)
        except DAMAGE:
            raise ValueError(
                f"A file would not give the answers of this {self.name}: one of its settings has "
                "no saved form. Nothing was written."
            ) from None
        write_archive(path, [portable, rows[:_STORED_TRIAL_ROWS], scores[:_STORED_TRIAL_ROWS]])

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model, and confirm that it gives the answers that it gave when it was saved."""
        records = {**STEPS, **{kind.__name__: kind for kind in (cls, Ranges, Roster)}}
        content = read_archive(path, records)
        try:
            fitted, rows, scores = content
            fitted._confirm(rows, scores)
        except DAMAGE as error:
            raise damaged(path, error) from None
        return fitted

    def _made_up_rows(self) -> Floats:
        rng, (low, high) = np.random.default_rng(0), self.ranges.usual
        rows = low + (high - low) * rng.uniform(-0.3, 1.3, (_TRIAL_ROWS, len(low)))
        rows = np.where(np.isnan(rows), np.nan_to_num(self.ranges.centre), rows)
        if self.takes_gaps:
            rows[::2][rng.random(rows[::2].shape) < 0.2] = np.nan
        return rows

    def _confirm(self, rows: Floats, expected: Floats) -> None:
        found = self.scores(rows)
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-6, 1e-6):
            raise ValueError("it does not give the answers that it was saved with")


def numbers(frame: pd.DataFrame, text: list[str]) -> Floats:
    """Return a table's values, with NaN throughout the columns that are text."""
    if not text:
        return check_features(frame, allow_gaps=True)[0]
    values, numeric = np.full(frame.shape, np.nan), ~frame.columns.isin(text)
    if numeric.any():
        values[:, numeric] = check_features(frame.loc[:, numeric], allow_gaps=True)[0]
    return values
