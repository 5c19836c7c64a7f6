import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.cv.folded_table import FoldedTable
from pdfast._kernels.cv.scoring_weights import Scoring
from pdfast._kernels.cv.shared_table import SharedTable

def score(
    table: FoldedTable,
    shared: SharedTable,
    scoring: Scoring,
    ridges: NDArray[np.float64],
    class_weights: NDArray[np.float64],
    batch: NDArray[np.int32],
    variances_out: NDArray[np.float32] | None = None,
) -> NDArray[np.float64]: ...
