from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.subsets.pruning import Bound

class Node(IntEnum):
    STRONGER = ...
    WEAKER = ...
    BORDER = ...

class Block(IntEnum):
    LEFT_OUT = ...
    IN_POOL = ...

class TreeWalk:
    bound: Bound
    depth: int
    def __init__(
        self,
        bound: Bound,
        tree: NDArray[np.int32],
        widths: NDArray[np.int32],
        originals: NDArray[np.int32],
        numbers: NDArray[np.int32],
        n_fixed: int,
        min_size: int,
        max_size: int,
        price: float,
        surcharges: NDArray[np.float64],
    ) -> None: ...
    def load(
        self,
        blocks: NDArray[np.int32],
        least_costs: NDArray[np.float64],
        shares: NDArray[np.float64],
    ) -> None: ...
    def unload(self) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
    def advance(
        self,
        limits: NDArray[np.float64],
        work: float,
        max_survivors: int,
        spread: int,
        thorough: bool,
        tied_size: int = 0,
        tied_first: int = 0,
    ) -> NDArray[np.int32]: ...
