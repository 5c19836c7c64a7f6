"""From options to a search."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import pdfast
from pdfast import criteria
from pdfast.cli.flags.common import given
from pdfast.cli.flags.search import CROSS_VALIDATED
from pdfast.cli.output import Section
from pdfast.criteria.resolve import allows_gaps, as_criterion
from pdfast.datasets import Table
from pdfast.search.result import SelectionResult

# Each option, with the searches or criteria that take it.
SEARCH_OPTIONS = {
    "within": ("exhaustive",),
    "width": ("beam",),
    **dict.fromkeys(["population", "generations", "patience"], ("genetic",)),
}
CRITERION_OPTIONS = {
    "threshold": ("ldefs",),
    "gamma": ("ebic",),
    **dict.fromkeys(["cv", "scoring", "size_weight"], CROSS_VALIDATED),
}


EVIDENCE_TERMS = {
    "p": "How often the same search scores as high when the labels are shuffled among the "
    "subjects. Above 0.05, nothing counts as established.",
    "signal": "A set of features of which one matters, though the data cannot say which.",
    "weight": "A feature's share of the support for all subsets, from 0 to 1. Features that can "
    "stand in for each other split it.",
    "probability": "The share of that support in which one of a signal's features stands for it.",
    "stability": "The share of random halves of the subjects whose best subset holds one of a "
    "signal's features.",
    "odds ratio per SD": "What the odds are multiplied by when the feature rises by one standard "
    "deviation and the others stay. 1 is no effect. For a score, per SD is the change itself.",
    "coefficient": "The change in the log-odds, or in a score, per unit of the column.",
    "(low to high)": "A 95% interval, in which each subject counts once.",
}


def search_keywords(options: Namespace, search: str) -> dict[str, Any]:
    """Return the keywords that a search function and its selector share."""
    name = options.criterion or ("logistic" if search == "genetic" else "ldefs")
    settings = _owned(options, CRITERION_OPTIONS, "--criterion", name)
    if name in CROSS_VALIDATED:
        criterion = criteria.CrossValidated(name, **settings)
    else:
        criterion = getattr(criteria, name.upper())(**settings)
    return {
        "criterion": criterion,
        **given(options, "min_features", "max_features", "top", "per_size", "screen"),
        **({"max_features": None} if options.max_features == "all" else {}),
        **given(options, "time_limit", "checkpoint"),
        **_owned(options, SEARCH_OPTIONS, "--search", search),
        **({"random_state": options.seed} if search == "genetic" else {}),
    }


def _owned(
    options: Namespace, owners: Mapping[str, tuple[str, ...]], flag: str, chosen: str
) -> dict[str, Any]:
    typed = given(options, *owners)
    for name in typed:
        if chosen not in owners[name]:
            raise ValueError(
                f"--{name.replace('_', '-')} needs {flag} {' or '.join(owners[name])}."
            )
    return typed


def search_section(table: Table, search: str, keywords: dict[str, Any]) -> Section:
    """Search the whole table, and return the result with its plots."""
    X, notes = _without_gaps(table.X, keywords)
    select = getattr(pdfast, f"{search}_select")
    return _selection(select(X, table.y, groups=table.groups, task=table.task, **keywords), notes)


def evidence_sections(table: Table, keywords: dict[str, Any]) -> tuple[Section, Section]:
    """Search the whole table exhaustively, and return the evidence and the search's result."""
    X, notes = _without_gaps(table.X, keywords)
    evidence = pdfast.assess(X, table.y, groups=table.groups, task=table.task, **keywords)
    if table.positive is not None:  # in the file's own word
        evidence = replace(evidence, intercepts={table.positive: evidence.intercepts[1]})
    plots = ["signals"] * (len(evidence.signals) > 0) + ["effects", "permuted_scores"]
    section = Section(
        "evidence",
        evidence,
        plots=[(name, evidence) for name in plots],
        summary=[evidence.conclusion()],
        terms=EVIDENCE_TERMS,
    )
    return section, _selection(evidence.selection, notes)


def _without_gaps(X: pd.DataFrame, keywords: dict[str, Any]) -> tuple[pd.DataFrame, list[str]]:
    criterion = as_criterion(keywords.get("criterion", "ldefs"))
    if allows_gaps(criterion) or not X.isna().any(axis=None):
        return X, []
    note = "For this search, each empty cell was filled with its column's mean."
    numeric = X.select_dtypes("number")
    # fillna goes column by column, which takes seconds on a wide table.
    filled = numeric.mask(numeric.isna(), np.broadcast_to(numeric.mean(), numeric.shape))
    return filled.join(X.drop(columns=numeric.columns))[X.columns], [note]


def _selection(result: SelectionResult, notes: list[str]) -> Section:
    plots = ["score_by_size", "feature_frequency"] if result.indices else []
    if result.method == "genetic" and result.history is not None and len(result.history):
        plots.append("genetic_history")
    return Section("selection", result, notes, [(name, result) for name in plots])
