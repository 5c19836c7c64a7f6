"""Progress bars."""

import sys
from typing import Any, Literal

from tqdm import tqdm

Progress = bool | Literal["auto"]


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's watchdog thread would outlive the job


def progress_bar(progress: Progress, **options: Any) -> Any:
    """Return a tqdm bar on stderr. "auto" shows it to a person, once the job proves slow."""
    if progress not in (True, False, "auto"):
        raise ValueError(f'progress must be True, False or "auto", not {progress!r}.')
    if progress == "auto":
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        options = {"disable": not watched, "delay": 0.5, "leave": False} | options
    else:
        options = {"disable": not progress} | options
    return _Bar(dynamic_ncols=True, miniters=0, **options)
