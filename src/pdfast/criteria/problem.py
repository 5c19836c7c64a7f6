"""A checked table: the one place where users' X, y and groups become arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse


@dataclass(frozen=True, eq=False)
class Problem:
    """What a criterion scores subsets on. Its arrays are read-only."""

    X: NDArray[np.float64]
    """Finite values, rows by columns."""
    y: NDArray[np.intp]
    """Each row's position in `classes`."""
    classes: NDArray[Any]
    """The labels, sorted."""
    groups: NDArray[np.intp] | None
    """Each row's subject, numbered from 0 in sorted order; None when rows are independent."""
    names: tuple[str, ...]
    """The columns' names; x0, x1, ... for an array."""

    @classmethod
    def check(cls, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> "Problem":
        """Validate and convert the inputs, which stay untouched."""
        values, names = check_features(X)
        classes, codes = check_labels(y, len(values))
        subjects = None if groups is None else encode(groups, "groups", len(values))[1]
        for array in (values, codes, subjects):
            if array is not None:
                array.flags.writeable = False
        return cls(values, codes, classes, subjects, names)

    @property
    def n_independent(self) -> int:
        """The number of subjects, or of rows when there are no groups."""
        return len(self.y) if self.groups is None else int(self.groups.max()) + 1

    def row_weights(self) -> NDArray[np.float64]:
        """Return weights under which each subject counts once."""
        if self.groups is None:
            return np.ones(len(self.y))
        return 1.0 / np.bincount(self.groups)[self.groups]


def check_features(X: Any) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Return X as a finite float64 array of its own, and its column names."""
    if issparse(X):
        raise TypeError("X is sparse. Pass a dense table, such as X.toarray().")
    table = X if hasattr(X, "columns") else np.asarray(X)
    if len(table.shape) != 2 or 0 in table.shape:
        raise ValueError(f"X must be a table with rows and columns, not of shape {table.shape}.")
    if hasattr(table, "columns"):
        names = tuple(map(str, table.columns))
    else:
        names = tuple(f"x{j}" for j in range(table.shape[1]))

    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        values = np.array(table, dtype=np.float64, order="C")
    else:
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(np.asarray(table))
        values = _numbers(frame, names)
    if not np.isfinite(values).all():
        column, row = np.argwhere(~np.isfinite(values.T))[0]
        fault, remedy = "an infinite value", "replace the value"
        if np.isnan(values[row, column]):
            fault = "a missing value (NaN)"
            remedy = "fill it in, for example with pdfast.ZScoreNormalizer in a Pipeline"
        raise ValueError(
            f"Column {names[column]!r} has {fault} in row {row}. Drop the column or the row, or "
            f"{remedy}."
        )
    return values, names


def _numbers(frame: pd.DataFrame, names: tuple[str, ...]) -> NDArray[np.float64]:
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return np.array(frame.to_numpy(dtype=np.float64), order="C")
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "biuf":
            continue
        try:
            if dtype.kind in "cmM":
                raise ValueError(f"its type is {dtype}")
            frame.iloc[:, position].to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {names[position]!r} is not numeric ({error}). Drop it or encode it as "
                "numbers. If it names the subject, pass it as groups."
            ) from None
    return np.array(frame.to_numpy(dtype=np.float64, na_value=np.nan), order="C")


def check_labels(y: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes and each row's position among them."""
    classes, codes = encode(y, "y", n_rows)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. Give rows of at least two classes."
        )
    fractional = any(isinstance(c, float) and not c.is_integer() for c in classes.tolist())
    if fractional or len(classes) > max(20, n_rows / 2):
        raise ValueError(
            f"y looks continuous: {len(classes)} distinct values in {n_rows} rows. pdfast needs "
            "class labels, as words or whole numbers. Cut y into classes first."
        )
    return classes, codes


def encode(values: Any, name: str, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted distinct entries of a per-row argument and each row's position."""
    if values is None:
        raise ValueError(f"{name} is None. Give one entry per row of X.")
    entries = np.asarray(values)
    if entries.dtype.kind == "U" and not isinstance(values, np.ndarray):
        given = np.asarray(values, dtype=object)  # NumPy spells a NaN among words as "nan"
        entries = given if pd.isna(given).any() else entries
    if entries.ndim == 2 and entries.shape[1] == 1:
        entries = entries[:, 0]
    if entries.shape != (n_rows,):
        raise ValueError(
            f"X has {n_rows} rows but {name} has shape {entries.shape}. Give one entry per row."
        )
    if (missing := pd.isna(entries)).any():
        raise ValueError(f"{name} is missing in row {missing.argmax()}. Fill it or drop the row.")
    try:
        return np.unique(entries, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes text and numbers. Convert it to one type.") from None
