import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.knn.neighbour_index import NeighbourIndex

TILE_QUERIES: int

def search(
    source: NeighbourIndex,
    queries: NDArray[np.float64],
    exact_filter: bool,
    may_estimate: bool,
    row_groups: NDArray[np.intp] | None,
    query_groups: NDArray[np.intp] | None,
    distances_out: NDArray[np.float64],
    indices_out: NDArray[np.intp],
) -> None: ...
