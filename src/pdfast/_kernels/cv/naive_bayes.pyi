import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.cv.folded_table import FoldedTable, Gaussians
from pdfast._kernels.cv.scoring_weights import Scoring

def score(
    table: FoldedTable, gaussians: Gaussians, scoring: Scoring, batch: NDArray[np.int32]
) -> NDArray[np.float64]: ...
def log_odds_terms(
    table: FoldedTable, gaussians: Gaussians, scoring: Scoring
) -> NDArray[np.float32]: ...
def score_log_odds(
    values: NDArray[np.float32], gaussians: Gaussians, scoring: Scoring, batch: NDArray[np.int32]
) -> NDArray[np.float64]: ...
def score_sums(
    terms: NDArray[np.float32], scoring: Scoring, batch: NDArray[np.int32]
) -> NDArray[np.float64]: ...
def score_ranks(
    terms: NDArray[np.float32],
    table: FoldedTable,
    gaussians: Gaussians,
    scoring: Scoring,
    batch: NDArray[np.int32],
) -> NDArray[np.float64]: ...
