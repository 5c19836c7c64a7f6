"""Intervals from resampling whole subjects."""

from collections.abc import Iterator

import numpy as np

from pdfast.evaluation.metrics import METRICS, Floats, Outcomes

RESAMPLES = 1000

_CELLS_AT_ONCE = 1_000_000


def resampled_metrics(outcomes: Outcomes, positive: int | None, seed: int) -> dict[str, Floats]:
    """Return each metric on each resample. One seed draws the same subjects for every model."""
    parts = [outcomes.metrics(positive, draws) for draws in _draws(outcomes, seed)]
    return {name: np.concatenate([part[name] for part in parts]) for name in METRICS}


def _draws(outcomes: Outcomes, seed: int) -> Iterator[Floats]:
    """Yield counts of subjects by resamples. A resample that lacks a class is drawn again."""
    rng = np.random.default_rng(seed)
    n_subjects = outcomes.subject.max() + 1
    holds_class = np.zeros((outcomes.n_classes, n_subjects))
    holds_class[outcomes.truth, outcomes.subject] = 1
    wanted = RESAMPLES
    while wanted:
        size = int(np.clip(_CELLS_AT_ONCE // len(outcomes.truth), 1, RESAMPLES))
        picks = rng.integers(n_subjects, size=(size, n_subjects)) * size + np.arange(size)[:, None]
        draws = np.bincount(picks.ravel(), minlength=picks.size).reshape(-1, size).astype(float)
        draws = draws.compress((holds_class @ draws).all(axis=0), axis=1)[:, :wanted]
        wanted -= draws.shape[1]
        if draws.size:
            yield draws


def interval(values: Floats) -> tuple[float, float]:
    """Return the central 95% of the values that are defined."""
    defined = values[np.isfinite(values)]
    low, high = np.percentile(defined, [2.5, 97.5]) if defined.size else (np.nan, np.nan)
    return float(low), float(high)


def share_interval(values: Floats, n_subjects: int) -> tuple[float, float]:
    """Return `interval` for a share of subjects, widened to Wilson's where it touches 0 or 1.

    Resampling subjects who were all called right can never produce a miss.
    """
    low, high = interval(values)
    if low > 0 and high < 1:
        return low, high
    share, reach = float(np.mean(values)), 1.96**2 / n_subjects
    spread = np.sqrt(reach * share * (1 - share) + reach**2 / 4)
    wilson = (share + reach / 2 + np.array([-spread, spread])) / (1 + reach)
    return max(0.0, min(low, float(wilson[0]))), min(1.0, max(high, float(wilson[1])))


def p_value(differences: Floats) -> float:
    """Return the two-sided share of resampled differences that reach zero."""
    differences = differences[np.isfinite(differences)]
    if not differences.size:
        return np.nan
    beyond = min((differences <= 1e-12).sum(), (differences >= -1e-12).sum())
    return float(min(1.0, 2 * (beyond + 1) / (len(differences) + 1)))
