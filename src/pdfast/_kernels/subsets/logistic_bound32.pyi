from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.subsets.pruning import Bound

class LogisticBound(Bound):
    def __init__(
        self,
        *,
        columns: NDArray,
        signs: NDArray,
        weights: NDArray,
        ridge: float,
        total_weight: float,
        coef_bound: float,
        intercepts: NDArray[np.float64],
        null_losses: NDArray[np.float64],
        intercept_bounds: NDArray[np.float64],
        class_means: NDArray[np.float64],
        magnitudes: NDArray[np.float64],
        references: Sequence[tuple[float, NDArray, NDArray, NDArray, NDArray | None]],
        n_real_rows: int,
        capacity: int,
        handicap: float,
    ) -> None: ...

def weighted_gram(columns: NDArray, weights: NDArray, variance: NDArray) -> NDArray: ...
