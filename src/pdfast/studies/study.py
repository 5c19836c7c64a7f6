"""What a study is, and how its trials become a result."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from pdfast._base.inputs import check_aligned, check_features
from pdfast._base.labels import check_labels, encode, positive_index
from pdfast.datasets import Table
from pdfast.execution import open_executor
from pdfast.execution.progress import Progress, progress_bar
from pdfast.studies.result import PAPER_SPLIT, StudyResult
from pdfast.studies.trial import COLUMNS, Metrics, Trial

Row = tuple[str, str, Metrics]
"""A section's title, a method, and the metrics that it reached."""

Run = Callable[[Trial], Iterator[Row]]
"""Runs some of a paper's methods on one split."""

_Runs = dict[tuple[str, str, bool], list[Metrics]]
"""Each seed's metrics, by section, method and whether the split was by subject."""

_STATISTICS = ["published", "paper", "paper_sd", "by_subject", "by_subject_sd"]
_FEWEST_SUBJECTS = 6
_FEWEST_ROWS = 18


@dataclass(frozen=True)
class PaperTable:
    """One of a paper's tables."""

    title: str
    metrics: Sequence[str]
    published: Mapping[str, Sequence[float | None]]
    """Each method's figures, in the order of `metrics`. Without any, the table is a tally: it
    gives the share of seeds that yielded each name."""
    note: str = ""


@dataclass(frozen=True)
class Study:
    """A paper's methods and published figures."""

    title: str
    sections: Callable[[str | None], Sequence[PaperTable]]
    """Given "Istanbul", "Oxford" or None for another table, returns the tables to fill."""
    runs: Callable[[str | None], Mapping[Run, int]]
    """Given the same, returns each run with its number of folds: it tests one part in so many."""
    source: Callable[[str | None], str]
    """Given the same, says what the published figures were measured on."""
    notes: tuple[str, ...]
    """What pdfast chose where the paper is silent, and where it differs from the paper."""
    rounds: int = 1
    paper_split: Callable[[Trial, str], tuple[pd.DataFrame, str]] | None = None
    """Given the whole of a public table, returns figures on the paper's test rows, and a note."""

    def reproduce(
        self,
        name: str,
        table: Table,
        quick: bool,
        *,
        n_jobs: int | None,
        client: Any,
        progress: Progress,
    ) -> StudyResult:
        """Run the trials of both protocols, and set their figures beside the published ones."""
        whole = _whole_table(table, quick)
        public = _public_table(whole)
        splits = {}
        for run, wanted in self.runs(public).items():
            n_folds = min(wanted, whole.n_folds)
            splits[run] = n_folds, 2 if quick else n_folds * self.rounds
        plan = [
            (run, n_folds, by_subject, seed)
            for run, (n_folds, n_seeds) in splits.items()
            for seed in range(n_seeds)
            for by_subject in (False, True)
        ]
        runs: _Runs = {}
        split_of = {}
        with (
            progress_bar(progress, total=len(plan), desc=name, unit="split") as bar,
            open_executor(whole, n_jobs=n_jobs, client=client, holds_gil=True) as pool,
        ):
            for (run, _, by_subject, _), rows in zip(plan, pool.map(_run_trial, plan), strict=True):
                for title, method, metrics in rows:
                    runs.setdefault((title, method, by_subject), []).append(metrics)
                    split_of[title] = splits[run]
                bar.update()

        records, notes, usual = [], {}, next(iter(splits.values()))
        for section in self.sections(public):
            if section.title not in split_of:
                continue
            n_folds, n_seeds = split_of[section.title]
            records += _figures(section, runs) or _tally(section, runs, n_seeds)
            own_split = f"Here each of {n_seeds} seeds tests one part in {n_folds}. "
            if note := (own_split * ((n_folds, n_seeds) != usual) + section.note).strip():
                notes[section.title] = note
        paper_split = None
        if self.paper_split and public:
            paper_split, notes[PAPER_SPLIT] = self.paper_split(whole, public)
        return StudyResult(
            name=name,
            title=self.title,
            source=self.source(public),
            figures=pd.DataFrame(records, columns=["section", "method", "metric", *_STATISTICS]),
            n_rows=len(whole.y),
            n_subjects=len(np.unique(np.asarray(table.groups))),
            baseline=float(100 * np.bincount(whole.y).max() / len(whole.y)),
            n_seeds=usual[1],
            n_folds=usual[0],
            quick=quick,
            notes=self.notes,
            section_notes=notes,
            paper_split=paper_split,
        )


def _whole_table(table: Table, quick: bool) -> Trial:
    """Check the table, and return it as a trial with as many folds as it allows."""
    if table.groups is None or len(set(table.groups)) == len(table.groups):
        raise ValueError(
            "A study compares splitting by row with splitting by subject, but no column of "
            "this table groups its rows by subject. Name that column when reading the table."
        )
    X, columns = check_features(table.X, allow_gaps=True)
    check_aligned(table.X, y=table.y, groups=table.groups)
    classes, y = check_labels(table.y, len(X))
    if len(classes) > 2:
        raise ValueError(f"The papers tell two classes apart, but y has {len(classes)}.")
    y = (y == positive_index(classes)).astype(np.intp)
    names, subjects = encode(table.groups, "groups", len(X))
    fewest = min(len(np.unique(subjects[y == label])) for label in (0, 1))
    fewest_rows = np.bincount(y).min()
    if fewest < _FEWEST_SUBJECTS or fewest_rows < _FEWEST_ROWS:
        raise ValueError(
            f"A class has {fewest} subjects and {fewest_rows} rows. A study's nested splits "
            f"need {_FEWEST_SUBJECTS} subjects and {_FEWEST_ROWS} rows of each class."
        )
    return Trial(X, y, names[subjects], False, fewest, 0, quick, list(columns))


def _run_trial(whole: Trial, choice: tuple[Run, int, bool, int]) -> list[Row]:
    run, n_folds, by_subject, seed = choice
    with warnings.catch_warnings():
        # The papers' own settings cause these, such as hamming distance on continuous columns.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UserWarning)
        return list(run(replace(whole, n_folds=n_folds, by_subject=by_subject, seed=seed).filled()))


def _figures(section: PaperTable, runs: _Runs) -> list[tuple[Any, ...]]:
    return [
        (
            section.title,
            method,
            metric,
            np.nan if published is None else published,
            *_summary(runs[section.title, method, False], metric),
            *_summary(runs[section.title, method, True], metric),
        )
        for method, figures in section.published.items()
        for metric, published in zip(section.metrics, figures, strict=True)
    ]


def _summary(seeds: list[Metrics], metric: str) -> tuple[float, float]:
    values = pd.Series([metrics[metric] for metrics in seeds]) * (1 if metric == COLUMNS else 100)
    return values.mean(), values.std()


def _tally(section: PaperTable, runs: _Runs, n_seeds: int) -> list[tuple[Any, ...]]:
    def share(name: str, by_subject: bool) -> float:
        return 100 * len(runs.get((section.title, name, by_subject), [])) / n_seeds

    names = {name for title, name, _ in runs if title == section.title}
    return [
        (
            section.title,
            name,
            *section.metrics,
            np.nan,
            share(name, False),
            np.nan,
            share(name, True),
            np.nan,
        )
        for name in sorted(names, key=lambda name: (-share(name, True), -share(name, False), name))
    ]


def _public_table(trial: Trial) -> str | None:
    return {(756, 564): "Istanbul", (195, 147): "Oxford"}.get((len(trial.y), int(trial.y.sum())))
