"""The one place where users' X becomes an array."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

Matrix: TypeAlias = pd.DataFrame | NDArray[Any]


def as_pandas(X: Any) -> Any:
    """Return a data frame of any library as pandas', with its types. Anything else stays itself."""
    if isinstance(X, np.ndarray | pd.DataFrame | list):
        return X
    import narwhals  # Arrays and pandas need not wait for it.

    frame = narwhals.from_native(X, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else X


def as_table(X: Any) -> Matrix:
    """Return X as a pandas DataFrame if it is any library's data frame, else as a 2-D array."""
    if issparse(X):
        raise TypeError("X is sparse. Pass a dense table, such as X.toarray().")
    table = as_pandas(X)
    if not isinstance(table, pd.DataFrame):
        table = np.asarray(table)
    if table.ndim != 2 or 0 in table.shape:
        raise ValueError(f"X must be a table with rows and columns, not of shape {table.shape}.")
    return table


def is_plain_frame(X: Any) -> bool:
    """Say whether X is a DataFrame of NumPy's numbers alone, which converts to an array at once."""
    return isinstance(X, pd.DataFrame) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(X.dtypes.to_numpy())
    )


def column_names(table: Matrix) -> tuple[str, ...]:
    """Return a table's column names as text; x0, x1, ... for an array."""
    if isinstance(table, pd.DataFrame):
        return tuple(map(str, table.columns.tolist()))
    return tuple(f"x{j}" for j in range(table.shape[1]))


def check_features(
    X: Any, *, allow_gaps: bool = False
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Return X as a float64 array of its own, finite but for allowed NaN, and its column names."""
    table = as_table(X)
    names = column_names(table)
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        values = np.array(table, dtype=np.float64, order="C")
    else:
        values = _numbers(table if isinstance(table, pd.DataFrame) else pd.DataFrame(table), names)
    if (bad := np.isinf(values) if allow_gaps else ~np.isfinite(values)).any():
        column, row = np.argwhere(bad.T)[0]
        fault, remedy = "an infinite value", "replace the value"
        if np.isnan(values[row, column]):
            fault = "a missing value (NaN)"
            remedy = "fill it in, for example with pdfast.ZScoreNormalizer in a Pipeline"
        raise ValueError(
            f"Column {names[column]!r} has {fault} in row {row}. Drop the column or the row, or "
            f"{remedy}."
        )
    return values, names


def check_aligned(X: Any, **per_row: Any) -> None:
    """Refuse pandas arguments that index the same rows in different orders."""
    indexes = [
        (name, value.index)
        for name, value in {"X": X, **per_row}.items()
        if isinstance(value, pd.Series | pd.DataFrame)
    ]
    for name, index in indexes[1:]:
        first, order = indexes[0]
        if not index.equals(order) and len(index) == len(order) and set(index) == set(order):
            raise ValueError(
                f"{name} has the index of {first} in another order, and rows are paired by "
                f"position. Pass {name}.loc[{first}.index] to pair them by index, or "
                f"{name}.to_numpy() if the positions are right."
            )


def is_constant(means: Any, spreads: Any, n_rows: Any) -> NDArray[np.bool_]:
    """Say where a standard deviation is only the rounding of the mean, as StandardScaler does."""
    return spreads <= n_rows * np.finfo(float).eps * np.abs(means)


def constant_columns(X: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Say which columns of a finite table are constant, by `is_constant`."""
    # Scaling by a power of two is exact, and keeps the squares of any finite values in range.
    scaled = np.ldexp(X, -np.frexp(np.abs(X).max(axis=0))[1])
    return is_constant(scaled.mean(axis=0), scaled.std(axis=0), len(X))


def _numbers(frame: pd.DataFrame, names: tuple[str, ...]) -> NDArray[np.float64]:
    if is_plain_frame(frame):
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
