import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.knn.neighbour_rounding import Rounding

PANEL_ROWS: int
TREE_COLUMNS: int
BLOCK_COLUMNS: int
BYTES_ARE_QUICK: bool

def directions(
    rows: NDArray[np.float64], centred: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def coordinates_of(
    rows: NDArray[np.float64],
    squares: NDArray[np.float64] | None,
    centre: NDArray[np.float64] | None,
    scale: float,
) -> NDArray[np.float32]: ...
def manhattan_offsets(coordinates: NDArray[np.float32]) -> NDArray[np.float32]: ...
def round_rows(
    coordinates: NDArray[np.float32], rounding: Rounding, share_steps: bool
) -> tuple[
    NDArray[np.float32], NDArray[np.float32], NDArray[np.signedinteger], NDArray[np.int16] | None
]: ...
def int16_copies(
    coordinates: NDArray[np.float32],
) -> tuple[NDArray[np.int16], NDArray[np.float32]]: ...
def pack_panels(cells: NDArray[np.signedinteger] | NDArray[np.float32]) -> None: ...
def build_tree(
    coordinates: NDArray[np.float32],
) -> tuple[NDArray[np.intp], NDArray[np.float32], NDArray[np.intp]]: ...
