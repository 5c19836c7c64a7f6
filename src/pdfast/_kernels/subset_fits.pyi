import numpy as np
from numpy.typing import NDArray

def fit_subsets(
    design: object,
    batch: NDArray[np.int32],
    loss_out: NDArray[np.float64],
    coef_out: NDArray[np.float64] | None = None,
) -> None: ...
