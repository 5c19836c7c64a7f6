"""The metrics by name. distances.pxd holds their formulas."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdfast._kernels.knn.distances import MetricCode

METRICS = tuple(name.lower() for name in MetricCode.__members__)
WEIGHTS = ("uniform", "distance")

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_NAMED_POWERS = {1.0: "manhattan", 2.0: "euclidean", np.inf: "chebyshev"}


class Distance(NamedTuple):
    """A metric as the kernels take it. `p` matters to minkowski alone."""

    name: str
    p: float = 2.0

    @property
    def code(self) -> int:
        """The metric's value in the enum of distances.pxd."""
        return MetricCode[self.name.upper()]


def is_native(metric: object) -> bool:
    """Whether the kernels know a metric by this name."""
    return metric in (*METRICS, *_ALIASES)


def resolve_metric(metric: object, p: object = 2) -> Distance:
    """Check a metric and give it its simplest name: minkowski with p=1 is manhattan."""
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else None
    if name not in METRICS:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}.")
    if name != "minkowski":
        return Distance(name)
    if not isinstance(p, Real) or not float(p) > 0:
        raise ValueError(f"p must be a number above 0, not {p!r}.")
    return Distance(_NAMED_POWERS[float(p)]) if p in _NAMED_POWERS else Distance(name, float(p))


def looks_continuous(X: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return, per column, whether its values seldom repeat."""
    sample = np.sort(X[:: -(-len(X) // 128)], axis=0)
    varied = np.count_nonzero(np.diff(sample, axis=0), axis=0) >= len(sample) / 2
    # A few whole numbers can all differ and still be categories.
    return varied & ((sample != np.rint(sample)).any(axis=0) | (len(sample) > 32))
