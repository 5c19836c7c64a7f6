"""From the names of recordings, such as phon_R01_S01_1, to the names of people."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RECORDING = re.compile(r"(.+?)[_-](?:rec|take|trial|rep)?\d{1,2}(?:\.wav)?", re.I)
ANY_PART = re.compile(r"(.+)[_-][^_-]+")
MAX_RECORDINGS = 30
"""More rows than this to a stem, and the number at the end of a name counts people."""

Codes = NDArray[np.int32]
"""Which of a column's distinct names each row has."""

Cuts = dict[int, int]
"""From a name's number of parts to how many of them, at its end, are not the person's."""


def people(names: list[str], codes: Codes, y: pd.Series) -> list[str]:
    """Turn S01_1 and S01_visit2_a into S01, but leave patient_1 and PD_07 alone."""
    best, stems = names, _stems(names, RECORDING)
    # Most names must have such a number, and it must tell rows apart.
    n_cut = np.array([stem != name for stem, name in zip(stems, names, strict=True)])[codes].sum()
    if 2 * min(n_cut, len(names)) > len(codes) and _are_people(stems, codes, y, agreeing=0.5):
        best = stems
    # Visits and vowels hide a person too. Merging too much loses data; too little is a leak.
    stems = best
    while (shorter := _stems(stems, ANY_PART)) != stems:
        stems = shorter
        if 5 < len(set(stems)) < len(set(best)) and _are_people(stems, codes, y, agreeing=0.9):
            best = stems
    return best


def _stems(names: list[str], pattern: re.Pattern[str]) -> list[str]:
    return [match[1] if (match := pattern.fullmatch(name)) else name for name in names]


def _are_people(stems: list[str], codes: Codes, y: pd.Series, agreeing: float) -> bool:
    """People are numbered or many, and have a few recordings and one label. Sites don't."""
    by_stem = y.groupby(pd.Index(stems)[codes])
    return bool(
        (by_stem.ngroups > 5 or all(re.search(r"\d", stem) for stem in stems))
        and by_stem.ngroups > y.nunique()
        and by_stem.size().median() <= MAX_RECORDINGS
        and (by_stem.nunique() == 1).mean() >= agreeing
    )


def _n_parts(name: str) -> int:
    return 1 + name.count("_") + name.count("-")


def cuts_made(names: list[str], stems: list[str]) -> Cuts:
    """Describe how `people` shortened these names."""
    cut = ((name, stem) for name, stem in zip(names, stems, strict=True) if name != stem)
    return {_n_parts(name): _n_parts(name) - _n_parts(stem) for name, stem in cut}


def cut_alike(names: list[str], cuts: Cuts) -> list[str]:
    """Shorten unlabelled names as labelled ones of their shape were, and no others."""
    stems = []
    for name in names:
        for _ in range(cuts.get(_n_parts(name), 0)):
            (name,) = _stems([name], ANY_PART)
        stems.append(name)
    return stems
