"""Compile a system's rules and output terms to the flat arrays that the kernel runs on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.fuzzy import mamdani
from pdfast.fuzzy.norms import DEFUZZIFIERS, OPERATIONS
from pdfast.fuzzy.program import Assembler
from pdfast.fuzzy.rule_base import RuleBase
from pdfast.fuzzy.rules import Clause, Compound, naming_rule
from pdfast.fuzzy.terms import Variable

Floats = NDArray[np.float64]

MAX_SAMPLES = 20_000_000
"""The most that an output's distinct conclusions times the resolution may come to."""


class Compiled:
    """A system as the kernel sees it."""

    def __init__(self, system: RuleBase) -> None:
        self.system = system
        self.columns = {variable.name: j for j, variable in enumerate(system.inputs)}
        self.linear = (system.implication, system.aggregation) == ("prod", "sum")
        _check_names(system)

        assembler = Assembler()
        fired = self._fire(assembler)
        self.program, slots = assembler.program([step for pairs in fired for _, step in pairs])
        next_slot = iter(slots)
        self.outputs = tuple(
            self._output(variable, [(clause, next(next_slot)) for clause, _ in pairs])
            for variable, pairs in zip(system.outputs, fired, strict=True)
        )
        self.columns_read = [s.parameters[0] for s in assembler.steps if s.operation == "column"]
        self.work_per_row = 8 * len(assembler.steps) + system.resolution * (len(slots) + 1)

    def strengths_program(self) -> mamdani.Program:
        """Return a program whose results are the rules' strengths."""
        assembler = Assembler()
        steps = [
            _weighted(assembler, self._condition(assembler, rule.condition), rule.weight)
            for rule in self.system.rules
        ]
        return assembler.program(steps)[0]

    def _fire(self, assembler: Assembler) -> list[list[tuple[Clause, int]]]:
        """Return each output's conclusions, with the step that gives the strength of each.

        Under max, and under a sum of products, rules with one conclusion can be aggregated before
        implication. The work on the sample points then does not grow with the number of rules.
        """
        system = self.system
        merge = self.linear or system.aggregation == "max"
        strengths = self._relative_strengths if self._works_in_logs() else self._strengths
        fired: dict[str, dict[object, tuple[Clause, int]]] = {v.name: {} for v in system.outputs}
        for clause, strength, weight in strengths(assembler):
            known = fired[clause.variable]
            key, step = clause if merge else len(known), _weighted(assembler, strength, weight)
            if key in known:
                step = assembler.step(system.aggregation, known[key][1], step)
            known[key] = clause, step
        return [list(known.values()) for known in fired.values()]

    def _strengths(self, assembler: Assembler) -> Iterator[tuple[Clause, int, float]]:
        for rule in self.system.rules:
            step = self._condition(assembler, rule.condition)
            yield from ((clause, step, rule.weight) for clause in rule.conclusions)

    def _works_in_logs(self) -> bool:
        """Whether only the ratios of the strengths matter, and each is a product of Gaussians."""

        def is_product(part: Clause | Compound) -> bool:
            if isinstance(part, Compound):
                return part.connective == "and" and all(map(is_product, part.parts))
            term = self.system.inputs[self.columns[part.variable]].term(part.term)
            return term.shape.startswith("gaussian") and not part.hedges and part.power == 1

        products = (is_product(rule.condition) for rule in self.system.rules)
        return self.linear and self.system.conjunction == "prod" and all(products)

    def _relative_strengths(self, assembler: Assembler) -> Iterator[tuple[Clause, int, float]]:
        """Divide by each output's strongest rule, so that no product is too long or too small."""
        logs = defaultdict(list)
        for rule in self.system.rules:
            step = self._condition(assembler, rule.condition, log=True)
            for clause in rule.conclusions:
                logs[clause.variable].append((clause, step, rule.weight))
        for rules in logs.values():
            strongest = reduce(partial(assembler.step, "max"), [step for _, step, _ in rules])
            for clause, step, weight in rules:
                yield clause, assembler.step("exp_ratio", step, strongest), weight

    def _condition(self, assembler: Assembler, part: Clause | Compound, log: bool = False) -> int:
        system = self.system
        if isinstance(part, Clause):
            column = self.columns[part.variable]
            return _degree(assembler, part, system.inputs[column], column, log)
        steps = (self._condition(assembler, inner, log) for inner in part.parts)
        if part.connective == "not":
            return assembler.step("not", *steps)
        norm = system.conjunction if part.connective == "and" else system.disjunction
        return reduce(partial(assembler.step, "sum" if log else norm), steps)

    def _output(self, variable: Variable, fired: list[tuple[Clause, int]]) -> mamdani.Output:
        system = self.system
        rows = {clause: row for row, clause in enumerate(dict(fired))}
        by_magnitude = system.like_matlab and system.defuzzifier in ("som", "lom")
        points, memberships = _sample(variable, list(rows), system.resolution, ends=by_magnitude)
        if by_magnitude:  # The kernel takes the first or the last. Of -2 and 2, MATLAB takes -2.
            order = np.lexsort([points if system.defuzzifier == "som" else -points, abs(points)])
            points, memberships = points[order], memberships[:, order]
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
        tiles = np.c_[memberships, np.zeros((len(rows), padding))]
        tiles = tiles.reshape(len(rows), len(points) // mamdani.TILE, mamdani.TILE).swapaxes(0, 1)
        used = tiles.any(axis=2)
        starts, stops = used.argmax(axis=0), len(used) - used[::-1].argmax(axis=0)
        conclusions = [(slot, rows[c], starts[rows[c]], stops[rows[c]]) for c, slot in fired]
        return mamdani.Output(
            points,
            np.ascontiguousarray(tiles),
            np.array(conclusions, np.intc).reshape(-1, 4),
            OPERATIONS[system.implication],
            OPERATIONS[system.aggregation],
            DEFUZZIFIERS[system.defuzzifier],
            variable.default,
        )


def _check_names(system: RuleBase) -> None:
    def check(part: Clause | Compound, variables: dict[str, Variable], kind: str) -> None:
        if isinstance(part, Compound):
            for inner in part.parts:
                check(inner, variables, kind)
        elif part.variable in variables:
            variables[part.variable].term(part.term)
        else:
            raise ValueError(f"{part.variable!r} is no {kind}. These are: {', '.join(variables)}.")

    inputs = {variable.name: variable for variable in system.inputs}
    outputs = {variable.name: variable for variable in system.outputs}
    for number, rule in enumerate(system.rules, 1):
        with naming_rule(number, rule):
            check(rule.condition, inputs, "input")
            check(Compound("and", rule.conclusions), outputs, "output")


def _weighted(assembler: Assembler, step: int, weight: float) -> int:
    return step if weight == 1 else assembler.step("weight", step, parameters=(weight,))


def _degree(
    assembler: Assembler, clause: Clause, variable: Variable, column: int, log: bool = False
) -> int:
    step = variable.term(clause.term).assemble(assembler, column, log)
    if clause.power != 1:
        step = assembler.step("power", step, parameters=(clause.power,))
    for hedge in reversed(clause.hedges):
        step = assembler.step(hedge, step)
    return step


def _sample(
    variable: Variable, clauses: Sequence[Clause], resolution: int, *, ends: bool
) -> tuple[Floats, Floats]:
    """Return the steps' midpoints or ends, and each conclusion's membership there.

    A term that falls between the points gets a point of its own at its peak, where the other
    terms count as 0. So it has the area of one step, and changes nothing unless it fires.
    """
    if len(clauses) * resolution > MAX_SAMPLES:
        raise ValueError(
            f"The {len(clauses)} conclusions on {variable.name!r} at resolution {resolution:,} "
            f"need more than {MAX_SAMPLES:,} samples. Lower the resolution."
        )
    low, high = variable.range
    assembler = Assembler()
    steps = [_degree(assembler, clause, variable, 0) for clause in clauses]
    if ends:
        taken = np.arange(resolution + 1)
        points = (low * taken[::-1] + high * taken) / resolution
    else:
        points = low + (np.arange(resolution) + 0.5) * ((high - low) / resolution)
    memberships = assembler.sample(steps, points)

    missed = np.flatnonzero(~memberships.any(axis=1)).tolist()
    peaks = np.unique([variable.term(clauses[k].term).peak(low, high) for k in missed])
    at_peaks = np.zeros((len(clauses), len(peaks)))
    at_peaks[missed] = assembler.sample(steps, peaks)[missed]
    found = at_peaks.any(axis=0)
    points, memberships = np.r_[points, peaks[found]], np.c_[memberships, at_peaks[:, found]]
    order = points.argsort(kind="stable")
    return points[order], memberships[:, order]
