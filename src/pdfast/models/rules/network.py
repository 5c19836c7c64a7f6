"""The network behind MFNN and ANFIS, on standardised columns: its start, gradient and descent.

Rule r fires with strength prod_j exp(-((z_j - center_rj) / width_rj)^2 / 2). A class's score is
the mean of the rules' consequents, weighted by strength, and softmax makes probabilities of the
scores. Arrays have the rows last, so that sums over rules and classes run on long vectors.
"""

from collections.abc import Iterator
from functools import cache
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

from pdfast._kernels.common.layout import aligned_zeros

Floats = NDArray[np.float64]

_thread_pools = cache(ThreadpoolController)  # finding them takes longer than a small fit

BATCH_ROWS = 1024
_WIDE = 500  # columns
_MOST_BASIS_ROWS = 256  # beyond this, finding a basis costs about what it saves
PENALTIES = (6.0, 30.0, 0.3, 0.5)
"""The ridge on each part of a Network. Widths overfit most readily, so they are held tightest."""


def unit_width(n_columns: int) -> float:
    """Return the network's unit of length and every term's first width, in standard deviations.

    It grows with the number of columns, or else one rule would take all of each row.
    """
    return 0.5 * n_columns**0.5


class Rows(NamedTuple):
    """Training rows."""

    Z: Floats
    """Centred values in units of `unit_width`, columns by rows."""
    squares: Floats
    """Z squared, kept because every step needs it."""
    targets: Floats
    """1 for a row's class and 0 for the others, classes by rows."""
    weights: Floats
    regressors: Floats | None = None
    """What the slopes multiply, if not Z."""


class Network(NamedTuple):
    """The parameters, or a gradient with respect to them."""

    centers: Floats
    """Rules by columns."""
    log_widths: Floats
    """Rules by columns."""
    intercepts: Floats
    """Rules by classes."""
    slopes: Floats
    """Rules by classes by columns. MFNN's consequents are constant: its slopes have no columns."""

    def forward(self, Z: Floats, squares: Floats) -> tuple[Floats, Floats, Floats | None]:
        """Return the shares, the scores (classes by rows) and the trends.

        The trends (rules by classes by rows) are what the slopes add to the intercepts, if any.
        """
        shares = self._shares(Z, squares, self._precisions())
        return shares, *self._conclude(shares, Z)

    def gradient(self, rows: Rows) -> "Network":
        """Return the gradient of the rows' cross-entropy, summed with their weights."""
        Z, precisions = rows.Z, self._precisions()
        regressors = Z if rows.regressors is None else rows.regressors
        shares = self._shares(Z, rows.squares, precisions)
        scores, trends = self._conclude(shares, regressors)
        by_score = (softmax(scores) - rows.targets) * rows.weights
        by_share, by_slope = self.intercepts @ by_score, self.slopes
        if trends is not None:
            by_share += np.einsum("rkn,kn->rn", trends, by_score)
            by_trend = (shares[:, None] * by_score).reshape(-1, Z.shape[1])
            by_slope = (by_trend @ regressors.T).reshape(self.slopes.shape)
        by_share -= np.einsum("rn,rn->n", by_share, shares)
        by_log_strength = by_share * shares

        # Sums over rows of by_log_strength * (z - center) and of the same with the square.
        total, linear = by_log_strength.sum(axis=1, keepdims=True), by_log_strength @ Z.T
        first, second = self.centers * -total, by_log_strength @ rows.squares.T
        first += linear
        linear += first
        linear *= self.centers
        second -= linear
        first *= precisions
        second *= precisions
        return Network(first, second, shares @ by_score.T, by_slope)

    def _precisions(self) -> Floats:
        exponents = -2 * self.log_widths
        return np.exp(exponents, out=exponents)

    def _shares(self, Z: Floats, squares: Floats, precisions: Floats) -> Floats:
        """Return each rule's share of the total strength, rules by rows."""
        weighted = precisions * self.centers
        log_strengths = weighted @ Z
        log_strengths -= 0.5 * (precisions @ squares + np.vecdot(weighted, self.centers)[:, None])
        return softmax(log_strengths)

    def _conclude(self, shares: Floats, regressors: Floats) -> tuple[Floats, Floats | None]:
        scores = self.intercepts.T @ shares
        if not self.slopes.size:
            return scores, None
        trends = self.slopes.reshape(-1, len(regressors)) @ regressors
        trends = trends.reshape(*self.intercepts.shape, -1)
        return scores + np.einsum("rkn,rn->kn", trends, shares), trends


def softmax(values: Floats) -> Floats:
    """Softmax down each column, in place. SciPy's takes several times as long on small arrays."""
    values -= values.max(axis=0)
    np.exp(values, out=values)
    values /= values.sum(axis=0)
    return values


def start(rows: Rows, n_rules: int, linear: bool, random: RandomState) -> Network:
    """Share the rules among the classes, and put them at the k-means centers of each class."""
    members = [np.flatnonzero(target) for target in rows.targets]
    by_weight = np.argsort(-rows.targets @ rows.weights, kind="stable")
    quotas = np.bincount(np.resize(by_weight, n_rules), minlength=len(members))
    n_columns = len(rows.Z)
    limit = 3 / unit_width(n_columns)  # or a far outlier would get a rule to itself
    clusters = []
    for chosen, quota in zip(members, quotas, strict=True):
        if len(chosen) > 2 * BATCH_ROWS:
            chosen = random.choice(chosen, 2 * BATCH_ROWS, replace=False)
        points = np.clip(rows.Z[:, chosen].T, -limit, limit)
        clusters.append(_k_means(points, rows.weights[chosen], quota, random))
    centers = np.concatenate(clusters)
    votes = np.repeat(np.eye(len(members)), [len(cluster) for cluster in clusters], axis=0)
    intercepts = 2 * (votes - votes.mean(axis=1, keepdims=True))
    slopes = np.zeros((*votes.shape, n_columns if linear else 0))
    return Network(centers, np.zeros_like(centers), intercepts, slopes)


def _k_means(points: Floats, weights: Floats, n_clusters: int, random: RandomState) -> Floats:
    if not len(points):  # a class whose weights are all 0
        return points
    distinct = len({point.tobytes() for point in points})
    k_means = KMeans(min(n_clusters, distinct), n_init=1, random_state=random)
    with _thread_pools().limit(limits=1, user_api="openmp"):  # threads would sum in any order
        return k_means.fit(points, sample_weight=weights).cluster_centers_


@np.errstate(over="ignore", invalid="ignore")  # A divergence is reported at the end.
def descend(
    initial: Network,
    rows: Rows,
    *,
    alpha: float,
    learning_rate: float,
    momentum: float,
    n_steps: int,
    random: RandomState,
) -> Network:
    """Train by gradient descent with momentum, with a ridge that pulls toward the start."""
    basis, (n_columns, n_rows) = None, rows.Z.shape
    if initial.slopes.size and n_rows <= min(n_columns / 2, _MOST_BASIS_ROWS):
        # Slopes start at 0 and never leave the span of the rows, so a basis of it will do.
        basis, regressors = np.linalg.qr(rows.Z)
        initial = initial._replace(slopes=initial.slopes @ basis)
        rows = rows._replace(regressors=regressors)
    # Steps on a wide table wait on memory. Float32 will do, short of vast values or a vast ridge.
    real = np.float32 if n_columns >= _WIDE and max(rows.squares.max(), alpha) < 1e6 else np.float64
    origin = np.concatenate([part.ravel() for part in initial], dtype=real)
    sizes = [part.size for part in initial]
    # The floor on the row count lets a table of a few rows still be learnt.
    ridge = (np.repeat(PENALTIES, sizes) * alpha / max(rows.weights.sum(), 100)).astype(real)
    position, velocity, gradient = (aligned_zeros(origin.shape, real) for _ in range(3))
    position += origin
    network, gradient_parts = _views(position, initial), _views(gradient, initial)
    lowest, highest = rows.Z.min(axis=1).astype(real), rows.Z.max(axis=1).astype(real)
    batches = _batches(rows, real, random)
    for step in range(n_steps):
        np.subtract(position, origin, out=gradient)
        gradient *= ridge
        for part, of_loss in zip(gradient_parts, network.gradient(next(batches)), strict=True):
            part += of_loss
        # The rate falls to 0 over the second half, so that the descent settles, and a steep
        # gradient is cut to length 1.
        rate = learning_rate * min(1, 2 * (1 - step / n_steps))
        gradient *= rate / max(1, np.sqrt(gradient @ gradient))
        velocity *= momentum
        velocity -= gradient
        position += velocity
        # A rule describes values that occur.
        np.minimum(network.centers, highest, out=network.centers)
        np.maximum(network.centers, lowest, out=network.centers)
    if not np.isfinite(network.gradient(next(batches)).intercepts).all():
        raise ValueError(
            f"The descent diverged at learning_rate={learning_rate} and momentum={momentum}. "
            "Lower one of them."
        )
    network = _views(position.astype(np.float64), initial)
    return network if basis is None else network._replace(slopes=network.slopes @ basis.T)


def _views(flat: Floats, like: Network) -> Network:
    views = np.split(flat, np.cumsum([part.size for part in like])[:-1])
    return Network(*(view.reshape(part.shape) for view, part in zip(views, like, strict=True)))


def _batches(rows: Rows, real: type, random: RandomState) -> Iterator[Rows]:
    """Cycle through random batches of the rows, whose weights sum to 1 on average."""
    size = min(BATCH_ROWS, max(128, 2**16 // len(rows.Z)))  # fewer rows of a wide table
    n_batches = -(-len(rows.weights) // size)
    rows = rows._replace(weights=rows.weights * (n_batches / rows.weights.sum()))
    parts = np.array_split(random.permutation(len(rows.weights)), n_batches)
    return cycle([Rows(*(_take(a, part, real) for a in rows if a is not None)) for part in parts])


def _take(array: Floats, chosen: NDArray[np.intp], real: type) -> Floats:
    """Take rows, and lay the longer side out in a run, on which BLAS is quicker."""
    taken: Floats = array.take(chosen, axis=-1).astype(real, copy=False)
    if taken.ndim == 1 or len(taken) <= len(chosen):
        return taken
    laid_out = aligned_zeros(taken.T.shape, real).T
    laid_out[:] = taken
    return laid_out
