"""A Mamdani fuzzy inference system."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdfast._base.files import write_atomically
from pdfast._base.inputs import as_pandas
from pdfast._base.options import check_count
from pdfast._kernels.fuzzy import mamdani
from pdfast.execution.threads import run_in_threads, worker_count
from pdfast.fuzzy.compiler import Compiled
from pdfast.fuzzy.fis_reader import read_fis
from pdfast.fuzzy.fis_writer import write_fis
from pdfast.fuzzy.norms import check_operator
from pdfast.fuzzy.rule_base import RESOLUTION, RuleBase
from pdfast.fuzzy.rules import Rule, naming_rule
from pdfast.fuzzy.terms import Variable

MAX_RESOLUTION = 1_000_000
_WORK_PER_CALL = 2**27  # operations on one row: tens of milliseconds, so that Ctrl-C is prompt
_VALUES_PER_CALL = 2**17  # bounds the copy of an input that is not float64

Floats = NDArray[np.float64]


class MamdaniSystem(RuleBase):
    """Variables and IF-THEN rules, compiled for native code. A system never changes.

    Parameters
    ----------
    inputs, outputs : sequence of Variable
    rules : sequence of str or Rule, or one str with a rule on each line
    conjunction, implication : str
        "min", "prod", "bounded_difference", "drastic_product", "einstein_product",
        "hamacher_product" or "nilpotent_minimum".
    disjunction, aggregation : str
        "max", "probor", "bounded_sum", "drastic_sum", "einstein_sum", "hamacher_sum" or
        "nilpotent_maximum". Aggregation may also be the plain "sum".
    defuzzifier : str
        "centroid", "bisector", or the mean, smallest or largest of maximum: "mom", "som", "lom".
    resolution : int
        An output's range is cut into this many steps, and its set is sampled at their midpoints.
    name : str
    like_matlab : bool
        Follow MATLAB: "som" and "lom" go by magnitude, and where no rule fires an output without a
        default is the middle of its range, with a warning.

    Examples
    --------
    >>> from pdfast.fuzzy import MamdaniSystem, Variable
    >>> heat = Variable("heat", (0, 40), {"cold": ("z", 10, 30), "hot": ("s", 10, 30)})
    >>> fan = Variable("fan", (0, 4), {"slow": ("triangle", 0, 1, 2), "fast": ("pi", 2, 3, 3, 4)})
    >>> rules = ["if heat is cold then fan is slow", "if heat is hot then fan is fast"]
    >>> MamdaniSystem([heat], [fan], rules).evaluate([[5], [35]]).round(3).tolist()
    [[1.0], [3.0]]
    """

    def __init__(
        self,
        inputs: Iterable[Variable],
        outputs: Iterable[Variable],
        rules: str | Iterable[str | Rule],
        *,
        conjunction: str = "min",
        disjunction: str = "max",
        implication: str = "min",
        aggregation: str = "max",
        defuzzifier: str = "centroid",
        resolution: int = RESOLUTION,
        name: str = "system",
        like_matlab: bool = False,
    ) -> None:
        vars(self).update(
            inputs=_check_variables(inputs, "inputs"),
            outputs=_check_variables(outputs, "outputs"),
            rules=_parse_rules(rules),
            conjunction=check_operator("conjunction", conjunction),
            disjunction=check_operator("disjunction", disjunction),
            implication=check_operator("implication", implication),
            aggregation=check_operator("aggregation", aggregation),
            defuzzifier=check_operator("defuzzifier", defuzzifier),
            resolution=check_count("resolution", resolution, most=MAX_RESOLUTION),
            name=name,
            like_matlab=bool(like_matlab),
        )
        self._compiled  # noqa: B018 (compiling checks the names in the rules)

    @classmethod
    def from_fis(
        cls, path: str | PathLike[str], resolution: int | None = None, *, dialect: str | None = None
    ) -> "MamdaniSystem":
        """Read a .fis file of MATLAB, Octave or fuzzylite.

        `dialect` is "matlab", "octave" or "fuzzylite". It is needed only for a hedge that those
        read differently, in a file whose header does not name its writer. A file that names none
        is taken as MATLAB's, and gives a system with `like_matlab`. `resolution` is by default the
        one that pdfast wrote into the file, or else 200.
        """
        arguments = read_fis(Path(path), dialect)
        if resolution is not None:
            arguments["resolution"] = resolution
        return cls(**arguments)

    def to_fis(self, path: str | PathLike[str], *, dialect: str | None = None) -> None:
        """Write a .fis file, or refuse if the format cannot hold the system.

        `dialect` is "matlab", "octave" or "fuzzylite"; by default, the first that can hold it.
        """
        write_atomically(path, write_fis(self, dialect))

    def evaluate(self, X: ArrayLike, *, n_jobs: int | None = None) -> Floats:
        """Return the outputs for each row, as an array of shape (rows, outputs).

        `X` is an array of shape (rows, inputs), or a DataFrame, whose columns are found by name.
        `n_jobs` is the number of threads: one by default, and -1 for every core.
        """
        kernel = partial(self._compiled.program.infer, self._compiled.outputs)
        results = self._run(kernel, X, len(self.outputs), worker_count(n_jobs))
        for variable, values in zip(self.outputs, results.T, strict=True):
            if self.like_matlab and (idle := np.isnan(values)).any():
                values[idle] = middle = sum(variable.range) / 2
                warnings.warn(
                    f"No rule fires for {variable.name!r} in {idle.sum():,} of the rows, first in "
                    f"row {idle.argmax()}. As in MATLAB, it is mid-range, {middle:g}.",
                    stacklevel=2,
                )
        return results

    def firing_strengths(self, X: ArrayLike) -> Floats:
        """Return how strongly each rule fires, weight included, with shape (rows, rules)."""
        return self._run(self._strengths.degrees, X, len(self.rules), 1)

    def __repr__(self) -> str:
        return (
            f"<MamdaniSystem {self.name!r}: inputs={len(self.inputs)}, "
            f"outputs={len(self.outputs)}, rules={len(self.rules)}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self)

    @cached_property
    def _strengths(self) -> mamdani.Program:
        return self._compiled.strengths_program()

    def _run(
        self, kernel: Callable[[Floats, Floats], bool], X: Any, n_results: int, n_threads: int
    ) -> Floats:
        table = self._table(X)
        results = np.empty((len(table), n_results))
        size = min(
            _WORK_PER_CALL // self._compiled.work_per_row, _VALUES_PER_CALL // table.shape[1]
        )
        size = max(64, size - size % 64)  # whole blocks of the kernel

        def run_chunk(start: int) -> None:
            values = self._numbers(table, slice(start, start + size))
            if not kernel(values, results[start : start + size]):
                read = np.isin(np.arange(len(self.inputs)), self._compiled.columns_read)
                row, column = np.argwhere(~np.isfinite(values) & read)[0]
                raise ValueError(
                    f"Input {self.inputs[column].name!r} is {values[row, column]} in row "
                    f"{start + row}. Fill it in or drop the row."
                )

        run_in_threads(run_chunk, range(0, len(table), size), n_threads)
        return results

    def _table(self, X: Any) -> Any:
        """Return X as an array or a DataFrame with one column per input, in order."""
        X, names = as_pandas(X), self._compiled.columns
        if hasattr(X, "columns") and any(isinstance(column, str) for column in X.columns):
            if missing := [name for name in names if name not in X.columns]:
                raise ValueError(
                    f"X has no column named {', '.join(map(repr, missing))}. Rename its columns, "
                    "or pass X.to_numpy() to take them by position."
                )
            X = X if list(X.columns) == list(names) else X[list(names)]
        table = X if hasattr(X, "iloc") and X.ndim == 2 else np.asarray(X)
        if table.ndim == 1 and len(names) == 1:
            table = table[:, None]
        if table.shape[1:] != (len(names),):
            raise ValueError(
                f"X must have shape (rows, {len(names)}), with a column for each input "
                f"({', '.join(names)}), not {table.shape}."
            )
        return table

    def _numbers(self, table: Any, rows: slice) -> Floats:
        chunk = table[rows] if isinstance(table, np.ndarray) else table.iloc[rows].to_numpy()
        if chunk.dtype.kind in "biuf":
            return chunk.astype(np.float64, copy=False)
        values = np.empty(chunk.shape)
        for j, variable in enumerate(self.inputs):
            try:
                if chunk.dtype.kind in "cmM":
                    raise TypeError(f"X holds {chunk.dtype}")
                values[:, j] = chunk[:, j]
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"Input {variable.name!r} has a value that is no number ({error})."
                ) from None
        return values


def _check_variables(given: Iterable[Variable], kind: str) -> tuple[Variable, ...]:
    variables = tuple(given)
    if not variables or not all(isinstance(variable, Variable) for variable in variables):
        raise ValueError(f"{kind} must be a list of one or more pdfast.fuzzy.Variable.")
    [(name, count)] = Counter(variable.name for variable in variables).most_common(1)
    if count > 1:
        raise ValueError(f"Two {kind} are named {name!r}.")
    return variables


def _parse_rules(rules: str | Iterable[str | Rule]) -> tuple[Rule, ...]:
    if isinstance(rules, str):
        rules = filter(None, map(str.strip, rules.splitlines()))
    parsed = []
    for number, rule in enumerate(rules, 1):
        with naming_rule(number, rule):
            parsed.append(rule if isinstance(rule, Rule) else Rule.parse(rule))
    return tuple(parsed)
