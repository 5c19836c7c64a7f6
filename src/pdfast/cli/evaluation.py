"""What `evaluate` and `validate` share: subgroups, and the report as a section."""

import re
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdfast.cli.output import Section
from pdfast.cli.summary import METRIC_TERMS, evaluation_summary
from pdfast.datasets import Recordings
from pdfast.evaluation.report import Comparison, EvaluationReport

_SEX = re.compile(r"(sex|gender|(is.?)?(fe)?male)(\W.*)?", re.IGNORECASE)
_AGE = re.compile(r"age([\W_].*)?", re.IGNORECASE)


def demographics(table: Recordings) -> pd.DataFrame:
    """Return the columns for sex and age that vary, be they features or not."""
    columns = {
        name: part[name]
        for part in (table.X, table.unused)
        for name in part.columns
        if (_SEX.fullmatch(name) and 1 < part[name].nunique() <= 4)
        or (_AGE.fullmatch(name) and part[name].dtype.kind == "f" and part[name].nunique() > 1)
    }
    return pd.DataFrame(columns)


def subgroups(options: Namespace, table: Recordings) -> pd.Series | None:
    """Return the column that --by names, or else the one for sex."""
    if options.by is not None:
        return table.column(options.by, "by").convert_dtypes().astype(object)
    sexes = (column for name, column in demographics(table).items() if _SEX.fullmatch(str(name)))
    return next((sex.convert_dtypes().astype(object) for sex in sexes), None)


def evaluation_section(report: EvaluationReport, model: str, by: pd.Series | None) -> Section:
    """Return a report with its plots, its summary and the meaning of its numbers."""
    defined = [name for name, value in report.by_subject.items() if not np.isnan(value)]
    plots = {
        "roc": "auc" in defined,
        "confusion_matrix": report.classes,
        "predicted_against_true": not report.classes,
        "calibration": "auc" in defined and "brier" in defined,
        "feature_frequency": not np.isnan(report.selection_agreement),
    }
    terms = [f"by {report.case}", *["by recording"] * (report.n_subjects < report.n_rows)]
    terms.append("[low, high]")
    terms += report.by_subject if report.n_folds else defined
    terms += ["true, predicted"] * bool(report.classes)
    terms += ["ROC plot"] * bool(plots["roc"]) + ["calibration plot"] * bool(plots["calibration"])
    terms += ["this model minus it", "p"] * bool(report.comparisons or report.training_mean)
    terms += ["permutation test"] * bool(report.permutation)
    return Section(
        "evaluation",
        report,
        [] if by is None else [f"The subgroups are the values of {by.name!r}."],
        [(name, report) for name, wanted in plots.items() if wanted],
        summary=evaluation_summary(report, model, None if by is None else str(by.name)),
        faults=report.notes,
        terms={name: METRIC_TERMS[name] for name in terms},
    )


def in_file_terms(report: EvaluationReport, table: Recordings, classes: Any) -> EvaluationReport:
    """Give a report the file's own row numbers, and these labels for its classes."""
    labels = dict(zip(report.classes, classes, strict=True))

    def translated(cases: pd.DataFrame) -> pd.DataFrame:
        cases = cases.rename(columns={f"score_{k}": f"score_{v}" for k, v in labels.items()})
        if table.groups is None:
            cases["subject"] = table.rows[cases["subject"]]
        if "row" in cases:
            cases["row"] = table.rows[cases["row"]]
        if not labels:
            return cases
        return cases.assign(**{name: cases[name].map(labels) for name in ("label", "predicted")})

    def compared(other: Comparison) -> Comparison:
        return replace(other, report=in_file_terms(other.report, table, classes))

    return replace(
        report,
        classes=list(classes),
        positive=labels.get(report.positive),
        majority=labels.get(report.majority),
        confusion=report.confusion.rename(index=labels, columns=labels),
        predictions=translated(report.predictions),
        subject_predictions=translated(report.subject_predictions),
        comparisons={name: compared(other) for name, other in report.comparisons.items()},
        training_mean=report.training_mean and compared(report.training_mean),
    )
