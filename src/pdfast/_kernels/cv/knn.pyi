import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.cv.errors import Errors
from pdfast._kernels.cv.folded_table import FoldedTable
from pdfast._kernels.cv.scoring_weights import Scoring

def score(
    table: FoldedTable,
    scoring: Scoring,
    batch: NDArray[np.int32],
    code: int,
    p: float,
    k: int,
    by_distance: bool,
    standardised: bool,
    ranks: NDArray[np.int32],
    centres: NDArray[np.float64],
    scales: NDArray[np.float64],
    errors: Errors | None = None,
) -> NDArray[np.float64]: ...
