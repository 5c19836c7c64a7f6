"""Compile a system's rules and output terms to the flat arrays that the kernel runs on."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels import mamdani
from pdfast.fuzzy.program import Assembler
from pdfast.fuzzy.rules import Clause, Compound, Rule
from pdfast.fuzzy.terms import Variable

if TYPE_CHECKING:
    from pdfast.fuzzy.system import MamdaniSystem

Floats = NDArray[np.float64]


@contextmanager
def naming_rule(number: int, rule: Rule | str) -> Iterator[None]:
    """Say which rule an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Rule {number} ({rule}): {error}") from None


class Compiled:
    """A system as the kernel sees it."""

    def __init__(self, system: "MamdaniSystem") -> None:
        self.system = system
        self.columns = {variable.name: j for j, variable in enumerate(system.inputs)}
        self.linear = (system.implication, system.aggregation) == ("prod", "sum")

        assembler = Assembler()
        fired = self._conclusions(assembler)
        self.program, slots = assembler.program([step for pairs in fired for _, step in pairs])
        next_slot = iter(slots)
        self.outputs = tuple(
            self._output(variable, [(clause, next(next_slot)) for clause, _ in pairs])
            for variable, pairs in zip(system.outputs, fired, strict=True)
        )
        self.work_per_row = 8 * len(assembler.steps) + system.resolution * (len(slots) + 1)

    def strengths_program(self) -> mamdani.Program:
        """Return a program whose results are the rules' strengths."""
        assembler = Assembler()
        steps = [self._strength(assembler, rule) for rule in self.system.rules]
        return assembler.program(steps)[0]

    def _conclusions(self, assembler: Assembler) -> list[list[tuple[Clause, int]]]:
        """Return each output's conclusions, with the step that gives the strength of each.

        Under max, and under sum of products, rules with one conclusion can be aggregated before
        implication. The work on the sample points then does not grow with the number of rules.
        """
        system = self.system
        merge = self.linear or system.aggregation == "max"
        outputs = {variable.name: variable for variable in system.outputs}
        fired: dict[str, dict[object, tuple[Clause, int]]] = {name: {} for name in outputs}
        for number, rule in enumerate(system.rules, 1):
            with naming_rule(number, rule):
                strength = self._strength(assembler, rule)
                for clause in rule.conclusions:
                    _check_variable(clause, outputs, "output")
                    outputs[clause.variable].term(clause.term)
                    known = fired[clause.variable]
                    key, step = clause if merge else len(known), strength
                    if key in known:
                        step = assembler.step(system.aggregation, known[key][1], strength)
                    known[key] = clause, step
        return [list(known.values()) for known in fired.values()]

    def _strength(self, assembler: Assembler, rule: Rule) -> int:
        step = self._condition(assembler, rule.condition)
        if rule.weight == 1:
            return step
        return assembler.step("weight", step, parameters=(rule.weight,))

    def _condition(self, assembler: Assembler, condition: Clause | Compound) -> int:
        if isinstance(condition, Clause):
            _check_variable(condition, self.columns, "input")
            column = self.columns[condition.variable]
            return _degree(assembler, condition, self.system.inputs[column], column)
        parts = (self._condition(assembler, part) for part in condition.parts)
        if condition.connective == "not":
            return assembler.step("not", *parts)
        norm = self.system.conjunction if condition.connective == "and" else self.system.disjunction
        return reduce(lambda left, right: assembler.step(norm, left, right), parts)

    def _output(self, variable: Variable, fired: list[tuple[Clause, int]]) -> mamdani.Output:
        system = self.system
        rows = {clause: row for row, clause in enumerate(dict(fired))}
        points, memberships = _sample(variable, list(rows), system.resolution)
        if len(points) > system.resolution and system.defuzzifier == "bisector":
            raise ValueError(
                f"A term of {variable.name!r} is narrower than a step of the resolution, so it has "
                "no area to bisect. Widen it, raise the resolution or use another defuzzifier."
            )
        if self.linear and system.defuzzifier == "centroid":
            # Only each set's area and moment matter, and two masses at the ends have the same.
            low, high = variable.range
            share = (points - low) / (high - low)
            points, memberships = np.array([low, high]), memberships @ np.c_[1 - share, share]

        padding = -len(points) % mamdani.TILE
        points = np.append(points, np.zeros(padding))
        memberships = np.c_[memberships, np.zeros((len(rows), padding))]
        positive = memberships > 0
        starts = positive.argmax(axis=1) // mamdani.TILE * mamdani.TILE
        stops = len(points) - positive[:, ::-1].argmax(axis=1)
        conclusions = [(slot, rows[c], starts[rows[c]], stops[rows[c]]) for c, slot in fired]
        return mamdani.Output(
            points,
            np.ascontiguousarray(memberships),
            np.array(conclusions, np.intc).reshape(-1, 4),
            system.implication,
            system.aggregation,
            system.defuzzifier,
            variable.default,
        )


def _check_variable(clause: Clause, names: Collection[str], kind: str) -> None:
    if clause.variable not in names:
        raise ValueError(f"{clause.variable!r} is no {kind}. The {kind}s are: {', '.join(names)}.")


def _degree(assembler: Assembler, clause: Clause, variable: Variable, column: int) -> int:
    step = variable.term(clause.term).assemble(assembler, column)
    if clause.power != 1:
        step = assembler.step("power", step, parameters=(clause.power,))
    for hedge in reversed(clause.hedges):
        step = assembler.step(hedge, step)
    return step


def _sample(
    variable: Variable, clauses: Sequence[Clause], resolution: int
) -> tuple[Floats, Floats]:
    """Return the midpoints of the range's steps, and each conclusion's membership there.

    A term that falls between the midpoints gets a point of its own at its peak, where the other
    terms count as 0. So it has the area of one step, and changes nothing unless it fires.
    """
    low, high = variable.range
    assembler = Assembler()
    steps = [_degree(assembler, clause, variable, 0) for clause in clauses]
    points = low + (np.arange(resolution) + 0.5) * ((high - low) / resolution)
    memberships = assembler.sample(steps, points)

    missed = np.flatnonzero(~memberships.any(axis=1))
    peaks = np.unique([variable.term(clauses[k].term).peak(low, high) for k in missed])
    at_peaks = np.zeros((len(clauses), len(peaks)))
    at_peaks[missed] = assembler.sample(steps, peaks)[missed]
    found = at_peaks.any(axis=0)
    points, memberships = np.r_[points, peaks[found]], np.c_[memberships, at_peaks[:, found]]
    order = points.argsort(kind="stable")
    return points[order], memberships[:, order]
