"""`pdfast select`: the best small set of features, and the evidence for it."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import pandas as pd

from pdfast._base.advice import option
from pdfast.cli.flags.common import given
from pdfast.cli.output import Output, Section
from pdfast.cli.reading import read
from pdfast.cli.searching import evidence_sections, search_keywords, search_section
from pdfast.cli.workers import workers
from pdfast.datasets import Table
from pdfast.datasets.names import locate

NARROWING = ("min_features", "fixed", "together", "screen", "time_limit")
"""With these, a search is not of all the subsets up to a size, which the evidence weighs."""


def run(options: Namespace, output: Output) -> None:
    search, repeats = options.search or "exhaustive", given(options, "permutations", "resamples")
    obstacle = _obstacle_to_evidence(options, search)
    if obstacle and repeats:
        raise ValueError(
            f"{option(next(iter(repeats)))} is for the evidence, and there is none with {obstacle}."
        )
    table, keywords = _with_columns(options, read(options, output))
    keywords |= search_keywords(options, search)
    try:
        with workers(options) as where:
            if obstacle:
                section = search_section(table, search, keywords | where)
            else:
                keywords |= repeats | {"random_state": options.seed}
                keywords.pop("min_features", None)
                evidence, section = evidence_sections(table, keywords | where)
                output.sections.insert(_after_serious_findings(output), evidence)
    except (KeyboardInterrupt, Exception) as error:
        if (so_far := getattr(error, "result", None)) is not None and so_far.indices:
            output.sections.append(Section("selection", so_far))
            output.has_result = True
        raise
    if obstacle and not obstacle.startswith(("--no-evidence", "--search", "--criterion")):
        section.notes.append(f"The evidence for the winner is left out, because of {obstacle}.")
    output.sections.append(section)
    ranking = section.content.ranking
    output.rows = ranking[["score", "size"]].assign(features=ranking["features"].map(", ".join))


def _obstacle_to_evidence(options: Namespace, search: str) -> str | None:
    """Return the flag that rules the evidence out, if any does."""
    if options.no_evidence:
        return "--no-evidence"
    if search != "exhaustive":
        return f"--search {search}"
    if options.criterion not in (None, "ldefs", "bic"):
        return f"--criterion {options.criterion}"
    typed = given(options, *NARROWING)
    if typed.get("min_features") == 1:
        del typed["min_features"]
    return option(next(iter(typed))) if typed else None


def _after_serious_findings(output: Output) -> int:
    return int(output.sections[0].name == "audit")


def _with_columns(options: Namespace, table: Table) -> tuple[Table, dict[str, Any]]:
    """Return the table with its covariates and without its weights, and the columns' keywords."""

    def features(wanted: list[str], purpose: str) -> list[str]:
        return [table.X.columns[locate(name, list(table.X.columns), purpose)] for name in wanted]

    X, keywords = table.X, dict[str, Any]()
    if options.fixed:
        keywords["fixed_features"] = features(options.fixed, "fixed")
    if options.together:
        keywords["feature_groups"] = [features(group, "together") for group in options.together]
    if options.weights is not None:
        weights = keywords["sample_weight"] = table.column(options.weights, "weights")
        _refuse_gaps(weights, table)
        X = X.drop(columns=weights.name, errors="ignore")
    if options.covariates:
        columns = [table.column(name, "covariates") for name in options.covariates]
        for column in columns:
            if column.dtype.kind != "f":  # Numbers get their mean.
                _refuse_gaps(column, table)
        keywords["covariates"] = [column.name for column in columns]
        X = pd.concat([X, *{c.name: c for c in columns if c.name not in X}.values()], axis=1)
    return replace(table, X=X), keywords


def _refuse_gaps(column: pd.Series, table: Table) -> None:
    """The library would name the row's position, which is not its number in the file."""
    if column.hasnans:
        row = table.rows[column.isna().argmax()]
        raise ValueError(f"{column.name!r} is missing in row {row}. Fill it in, or remove the row.")
