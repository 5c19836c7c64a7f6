"""From recordings to a table."""

import os
import warnings
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from pdfast._base.advice import option
from pdfast._base.options import check_count
from pdfast.datasets.acoustics import measure, stated_rate
from pdfast.datasets.file_names import identify
from pdfast.datasets.messages import counted
from pdfast.execution.progress import progress_bar
from pdfast.execution.threads import worker_count

AUDIO = {".wav", ".flac", ".mp3", ".aif", ".aiff", ".aifc", ".m4a", ".ogg", ".opus", ".aac", ".wma"}
"""Praat reads the first six. The rest are listed so that they are named, not passed over."""

SETTINGS = ("sample_rate", "pitch_floor", "pitch_ceiling")
"""The options that shape the measures. The table has a column for each."""

PathLike = str | os.PathLike[str]


def extract_features(
    paths: PathLike | Iterable[PathLike],
    *,
    subject_pattern: str | None = None,
    label_pattern: str | None = None,
    pitch_floor: float = 75,
    pitch_ceiling: float = 600,
    sample_rate: int | None = None,
    n_jobs: int | None = -1,
    progress: Any = "auto",
) -> pd.DataFrame:
    """Measure voice recordings with Praat, and return a row for each.

    The columns are `file`, `subject`, `label` (if folders or a pattern give one), the three
    settings, and the measures. `read_table` takes the result with no options. A broken, silent or
    unvoiced file gets no row: a warning names it, and so does the result's `attrs["skipped"]`.

    Parameters
    ----------
    paths : path or list of paths
        Recordings, or folders to search for them. Folders such as HC and PD are the labels, and a
        file's name less its recording's number, as in S01_2.wav, is the subject.
    subject_pattern, label_pattern : str, optional
        A regular expression whose first group takes the value out of a file's name or path.
    pitch_floor, pitch_ceiling : float
        The range in which Praat looks for the pitch, in Hz.
    sample_rate : int, optional
        The rate at which all are measured, in Hz. By default the lowest among them, so that no
        measure tells one recorder's rate from another's.
    n_jobs : int
        The number of processes; -1 for every core.
    progress : bool or "auto"
        Whether to show a progress bar.

    Examples
    --------
    ::

        import pdfast

        table = pdfast.read_table(pdfast.datasets.extract_features("recordings"))
    """
    if find_spec("parselmouth") is None:
        raise ImportError('Recordings need Praat. In pdfast\'s folder, run pip install ".[audio]".')
    if not 0 < pitch_floor < pitch_ceiling:
        raise ValueError(f"{option('pitch_floor')} must be from 0 to {option('pitch_ceiling')}.")
    if sample_rate is not None:
        check_count(option("sample_rate"), sample_rate, least=4000)
    files, names = _find([paths] if isinstance(paths, str | os.PathLike) else list(paths))
    identities = identify(names, subject_pattern, label_pattern)

    def run(some: Sequence[int], rate: float) -> dict[int, Any]:
        chosen, pitch_range = [files[i] for i in some], (pitch_floor, pitch_ceiling)
        return dict(
            zip(some, _measure_all(chosen, pitch_range, rate, n_jobs, progress), strict=True)
        )

    # The rate is the lowest of any file that can be measured, so those are measured first.
    own_rates = [sample_rate or stated_rate(file) for file in files]
    results: dict[int, Any] = {}
    for rate in sorted(set(own_rates)):
        results |= run([i for i, own in enumerate(own_rates) if own == rate], rate)
        if measured := [i for i, result in results.items() if not isinstance(result, str)]:
            break
    if higher := [i for i in range(len(files)) if i not in results]:
        results = dict(sorted((results | run(higher, rate)).items()))

    skipped = {str(names[i]): fault for i, fault in results.items() if isinstance(fault, str)}
    faults = [f"{name}: {fault}." for name, fault in skipped.items()]
    rows = {i: result for i, result in results.items() if not isinstance(result, str)}
    if not rows:
        raise ValueError(" ".join(["No recording could be measured.", *faults[:6]]))
    for fault in faults:
        warnings.warn(f"Skipped {fault}", stacklevel=2)
    if resampled := rows.keys() & higher:
        some, lowest = counted(len(resampled), "recording"), names[measured[0]]
        warnings.warn(f"Resampled {some} to {rate:g} Hz, the rate of {lowest}.", stacklevel=2)
    # With their unit the settings are text, and so are never taken for features.
    table = identities.assign(
        sample_rate=f"{rate:g} Hz",
        pitch_floor=f"{pitch_floor:g} Hz",
        pitch_ceiling=f"{pitch_ceiling:g} Hz",
    )
    table = table.join(pd.DataFrame.from_dict(rows, orient="index"), how="inner")
    table = table.reset_index(drop=True)
    table.attrs["skipped"] = skipped
    return table


def _find(paths: list[PathLike]) -> tuple[list[Path], list[PurePosixPath]]:
    """Return the recordings, and their paths below the folder that holds them all."""
    given = [Path(os.path.abspath(Path(path).expanduser())) for path in paths]
    files = set()
    for path in given:
        path.stat()  # Says so if it does not exist.
        files.update([] if path.is_dir() else [path])
        for folder, folders, inside in os.walk(path, followlinks=True):
            real = Path(folder).resolve()
            folders[:] = [
                name
                for name in folders
                if not name.startswith((".", "__MACOSX"))
                and not real.is_relative_to(Path(folder, name).resolve())  # a link that loops
            ]
            sounds = (Path(folder, name) for name in inside if not name.startswith("."))
            files.update(sound for sound in sounds if sound.suffix.lower() in AUDIO)
    if not files:
        raise ValueError(f"There is no recording in {', '.join(map(str, paths)) or 'no paths'}.")
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in given])
    ordered = sorted(files)
    return ordered, [PurePosixPath(*file.relative_to(root).parts) for file in ordered]


def _measure_all(
    files: list[Path],
    pitch_range: tuple[float, float],
    sample_rate: float,
    n_jobs: int | None,
    progress: Any,
) -> list[Any]:
    # Praat is not safe in threads, and starting a process costs as much as several files.
    n_workers = max(1, min(worker_count(n_jobs), len(files) // 8))
    jobs = (delayed(measure)(file, pitch_range, sample_rate) for file in files)
    results = Parallel(n_workers, backend="loky", return_as="generator")(jobs)
    with progress_bar(progress, iterable=results, total=len(files), unit="file") as bar:
        return list(bar)
