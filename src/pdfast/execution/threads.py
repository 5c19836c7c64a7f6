"""Threads for kernels that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from joblib import effective_n_jobs

Item = TypeVar("Item")
Output = TypeVar("Output")


def worker_count(n_jobs: int | None) -> int:
    """Interpret `n_jobs` as scikit-learn does: None is 1, and -1 is every core."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a count of workers, or -1 for all cores, not {n_jobs!r}.")
    return 1 if n_jobs == 1 else int(effective_n_jobs(n_jobs))


def run_in_threads(
    function: Callable[[Item], Output], items: Sequence[Item], n_threads: int
) -> list[Output]:
    """Map a function over items, inline when one thread is enough."""
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
        return list(pool.map(function, items))
