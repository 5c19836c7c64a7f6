"""Families of subsets, as they are counted, dealt out and stored."""

import base64
import zlib
from dataclasses import dataclass, fields
from math import comb, prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.subsets.tree_walk import Block


@dataclass(frozen=True, eq=False)
class Families:
    """A piece of a bounded search: disjoint families, of which the last is tried first.

    A family's subsets take at least one unit from each of its required sets, and any of its pool.
    """

    blocks: NDArray[np.int32]
    """A family a row. Per unit: LEFT_OUT, IN_POOL, or the number of its set, from 1."""
    least_costs: NDArray[np.float64]
    """What is proven of each family's subsets; minus infinity if nothing is."""
    shares: NDArray[np.float64]
    """A guess at each family's share of the search's work."""

    @classmethod
    def unbounded(cls, blocks: NDArray[np.int32], share: float) -> Self:
        """Return families of which nothing is known, and which together have this share."""
        return cls(blocks, np.full(len(blocks), -np.inf), np.full(len(blocks), share / len(blocks)))

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, m.name) for p in pieces]) for m in fields(cls)))

    def __len__(self) -> int:
        return len(self.blocks)

    def take(self, rows: NDArray[np.intp] | slice) -> Self:
        return type(self)(self.blocks[rows], self.least_costs[rows], self.shares[rows])

    def count(self, least: int, most: int) -> int:
        """Return the number of subsets that have these sizes."""
        total = 0
        for family in self.blocks:
            pool, *sets = np.bincount(family[family != Block.LEFT_OUT], minlength=1).tolist()
            total += _count_up_to(most, pool, sets) - _count_up_to(least - 1, pool, sets)
        return total

    def state(self) -> dict[str, Any]:
        packed = zlib.compress(self.blocks.astype("<i4").tobytes(), 1)
        costs = [cost if cost > -np.inf else None for cost in self.least_costs.tolist()]
        blocks = base64.b64encode(packed).decode()
        return {"blocks": blocks, "least_costs": costs, "shares": self.shares.tolist()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        blocks = np.frombuffer(zlib.decompress(base64.b64decode(state["blocks"])), "<i4")
        costs = [-np.inf if cost is None else cost for cost in state["least_costs"]]
        shares = np.array(state["shares"])
        return cls(blocks.astype(np.int32).reshape(len(costs), -1), np.array(costs), shares)

    @classmethod
    def from_version_1(cls, stack: list[list[int]], tree: list[list[int]], share: float) -> Self:
        """Read families that are lists of a tree's nodes. Its leaves are numbered first."""
        n_units = len(tree) + 1
        blocks = np.full((len(stack), n_units), Block.LEFT_OUT, dtype=np.int32)
        for row, family in zip(blocks, stack, strict=True):
            for number, top in enumerate(family, 1):
                nodes = [top]
                for node in nodes:
                    nodes += tree[node - n_units] if node >= n_units else []
                row[[node for node in nodes if node < n_units]] = number
        return cls.unbounded(blocks, share)


def _count_up_to(most: int, pool: int, sets: list[int]) -> int:
    """Count a family's subsets of at most this size, from whichever end is nearer."""
    spare, n_left_out = most - len(sets), pool + sum(sets) - most
    if spare < 0:
        return 0
    if spare == 0:
        return prod(sets)
    if spare < n_left_out:  # by the number of units taken beyond one a set
        factors = [[comb(n, k + 1) for k in range(min(n, spare + 1))] for n in sets]
        return _sum_low_terms(factors, pool, spare)
    everything = prod(2**n - 1 for n in sets) << pool
    factors = [[comb(n, k) for k in range(min(n, n_left_out))] for n in sets]
    return everything - (_sum_low_terms(factors, pool, n_left_out - 1) if n_left_out > 0 else 0)


def _sum_low_terms(factors: list[list[int]], pool: int, degree: int) -> int:
    """Sum the coefficients of (1 + x)^pool times some polynomials, up to a degree."""
    terms = [1]
    for k in range(min(pool, degree)):
        terms.append(terms[-1] * (pool - k) // (k + 1))
    product = np.array(terms, dtype=object)
    for factor in factors:
        if factor != [1]:
            product = np.convolve(product, np.array(factor, dtype=object))[: degree + 1]
    return int(product.sum())
