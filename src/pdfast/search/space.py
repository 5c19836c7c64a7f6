"""The subsets that a search may return.

A *unit* is what a search takes or leaves: a column, or one of the `feature_groups`. Searches work
on *picks*: batches of free units, to which fixed columns and covariates are added for scoring.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import comb

import numpy as np
from numpy.typing import NDArray

from pdfast._base.advice import option
from pdfast._base.options import ColumnFinder, Feature, check_count
from pdfast.criteria.base import Batch, Subset, to_batch, to_subsets
from pdfast.criteria.problem import Problem
from pdfast.search.dasr import dasr_weights


class Space:
    """The free units, the fixed columns, and how many units a subset takes."""

    def __init__(
        self,
        problem: Problem,
        *,
        min_features: int,
        max_features: int | None,
        fixed_features: Iterable[Feature] | None,
        feature_groups: Iterable[Iterable[Feature]] | None,
        screen: int | None,
    ) -> None:
        self.n_columns = problem.X.shape[1]
        finder = ColumnFinder(problem.given_names)
        units = _units(finder, feature_groups, problem)
        wanted = () if fixed_features is None else fixed_features
        named = finder.find(wanted, option("fixed_features", "--fixed"))
        if both := set(named) & set(problem.covariates):
            raise ValueError(f"{problem.names[min(both)]!r} is both fixed and a covariate.")
        fixed = {unit for unit in units if not set(named).isdisjoint(unit)} if named else set()
        kept = units
        if screen is not None and check_count("screen", screen) < len(units):
            weights = dasr_weights(problem)
            kept = sorted(sorted(units, key=lambda unit: -weights[list(unit)].max())[:screen])

        self.units = [unit for unit in kept if unit not in fixed]
        self.fixed_columns = tuple(sorted([*problem.covariates, *(j for u in fixed for j in u)]))
        self.n_fixed = len(fixed)
        self.n_screened_out = len(units) - len(self.units) - self.n_fixed
        self.grouped = len(units) + len(problem.covariates) < self.n_columns
        self.min_picks, self.max_picks = self._pick_range(min_features, max_features)

        self._unit_columns = to_batch([*self.units, ()])  # the last row serves the padding, -1
        self._is_identity = len(self.units) == self.n_columns
        self._copy_sets: Sequence[Subset] = ()
        self._copy_set = np.empty(0, dtype=np.int32)
        self._copy_owner = np.empty(0, dtype=np.int32)

    def _pick_range(self, min_features: int, max_features: int | None) -> tuple[int, int]:
        available = len(self.units) + self.n_fixed
        lower, upper = option("min_features"), option("max_features")
        least = check_count(lower, min_features)
        most = available if max_features is None else check_count(upper, max_features)
        if least > available:
            raise ValueError(f"{lower} is {least}, but there are {available} to choose from.")
        if least > most:
            raise ValueError(f"{lower} ({least}) is above {upper} ({most}).")
        if self.n_fixed > most:
            raise ValueError(f"{self.n_fixed} features are fixed, but {upper} is {most}.")
        return max(0, least - self.n_fixed), min(most, available) - self.n_fixed

    def count(self) -> int:
        """Return the number of subsets."""
        return count_picks(len(self.units), self.min_picks, self.max_picks)

    def affordable_picks(self, budget: int) -> int:
        """Return the most picks at which the subsets number at most `budget`, or the fewest."""
        size, total = self.min_picks, comb(len(self.units), self.min_picks)
        while size < self.max_picks:
            total += comb(len(self.units), size + 1)
            if total > budget and size > 0:
                break
            size += 1
        return size

    def keep_apart(self, copy_sets: Sequence[Subset]) -> None:
        """Disallow subsets with two columns of a set, unless the user has tied them together."""
        if not copy_sets:
            return
        self._copy_sets = copy_sets
        self._copy_set = np.full(self.n_columns + 1, -1, dtype=np.int32)
        for number, columns in enumerate(copy_sets):
            self._copy_set[list(columns)] = number
        self._copy_owner = np.full(self.n_columns + 1, len(self.units), dtype=np.int32)
        for number, unit in enumerate(self.units):
            self._copy_owner[list(unit)] = number

    @property
    def has_copies(self) -> bool:
        return len(self._copy_set) > 0

    def copies_kept_apart(self) -> list[Subset]:
        """Return the sets of copies that rule out some subset of this space."""
        if self.max_picks + self.n_fixed < 2:
            return []
        return [s for s in self._copy_sets if len(set(self._copy_owner[list(s)].tolist())) > 1]

    def copy_set_of_units(self) -> list[int]:
        """Number the sets of one-column units that are copies of each other; -1 for the rest."""
        if not self.has_copies:
            return [-1] * len(self.units)
        return [int(self._copy_set[unit[0]]) if len(unit) == 1 else -1 for unit in self.units]

    def surplus_copies(self, batch: Batch) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """Return (row, unit) pairs: without these units, no row of columns would hold copies."""
        rows, places = np.nonzero(self._copy_set[batch] >= 0)
        sets, owners = self._copy_set[batch[rows, places]], self._copy_owner[batch[rows, places]]
        order = np.lexsort((owners, owners < len(self.units), sets, rows))  # fixed columns first
        rows, sets, owners = rows[order], sets[order], owners[order]
        clash = (np.diff(rows) == 0) & (np.diff(sets) == 0) & (np.diff(owners) != 0)
        return rows[1:][clash], owners[1:][clash]

    def allowed(self, batch: Batch) -> NDArray[np.bool_]:
        """Say which rows of columns hold no two copies."""
        allowed = np.ones(len(batch), dtype=bool)
        if self.has_copies:
            allowed[self.surplus_copies(batch)[0]] = False
        return allowed

    def columns(self, picks: Batch) -> Batch:
        """Return the columns of each row of sorted picks."""
        if self._is_identity:
            return picks
        free = self._unit_columns[picks].reshape(len(picks), -1 if len(picks) else 1)
        if not self.fixed_columns and not self.grouped:
            return free
        fixed = np.tile(np.array(self.fixed_columns, dtype=np.int32), (len(picks), 1))
        return sort_rows(np.hstack([fixed, free]))

    def columns_of(self, picks: Subset) -> Subset:
        return tuple(sorted([*self.fixed_columns, *(j for u in picks for j in self.units[u])]))

    def picks_of(self, batch: Batch) -> list[Subset]:
        """Return the free units of each row of columns."""
        unit_of = np.full(self.n_columns + 1, -1, dtype=np.int32)
        unit_of[self._unit_columns[:-1, 0]] = np.arange(len(self.units))
        return to_subsets(sort_rows(unit_of[batch]))

    def unit_totals(self, by_column: NDArray[np.float64]) -> NDArray[np.float64]:
        """Sum a value over each unit's columns."""
        return np.append(by_column, 0)[self._unit_columns[:-1]].sum(axis=1)


def sort_rows(batch: NDArray[np.integer]) -> Batch:
    """Sort each row, with the padding last and as little of it as possible."""
    ordered = np.sort(batch.astype(np.int32).view(np.uint32), axis=1).view(np.int32)
    return np.ascontiguousarray(ordered[:, : max(1, int((ordered >= 0).any(axis=0).sum()))])


def count_picks(n_units: int, least: int, most: int) -> int:
    if most == n_units and 2 * least < n_units:
        return 2**n_units - (count_picks(n_units, 0, least - 1) if least else 0)
    total, term = 0, comb(n_units, least)
    for size in range(least, most + 1):
        total += term
        term = term * (n_units - size) // (size + 1)
    return total


def spell_count(count: int) -> str:
    """Write a count in full while it is readable."""
    return f"{count:,}" if count < 10**21 else f"{Decimal(count):.2e}"


def _units(
    finder: ColumnFinder, feature_groups: Iterable[Iterable[Feature]] | None, problem: Problem
) -> list[Subset]:
    groups = [] if feature_groups is None else feature_groups
    units = [finder.find(group, "feature_groups") for group in groups]
    if () in units:
        raise ValueError("feature_groups holds an empty group.")
    names = problem.names
    listed = np.array([j for unit in [*units, problem.covariates] for j in unit], dtype=np.intp)
    uses = np.bincount(listed, minlength=len(names))
    if uses.max() > 1:
        column = int(uses.argmax())
        fault = "a covariate, and in one" if column in problem.covariates else "in two"
        raise ValueError(f"Column {names[column]!r} is {fault} of the feature_groups.")
    return sorted(units + [(column,) for column in np.flatnonzero(uses == 0).tolist()])
