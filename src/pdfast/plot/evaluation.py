"""Plots of how a model did on new people."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import auc, roc_curve

from pdfast._base.options import check_count
from pdfast.evaluation.report import EvaluationReport
from pdfast.plot.style import BLUE, GREY, ORANGE, literal, prepare

COMPARED_METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced\naccuracy",
    "mcc": "MCC",
    "auc": "AUC",
}


def _check_classes(report: EvaluationReport) -> None:
    if not report.classes:
        raise ValueError("A continuous target has no classes. Use predicted_against_true.")


def roc(report: EvaluationReport, *, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve by subject: with more than two classes, each one's against the rest.

    The curve pools the held-out answers of all folds. A mean of the folds' curves would
    overstate sensitivity wherever a fold has few controls.

    Examples
    --------
    >>> import pdfast
    >>> from sklearn.naive_bayes import GaussianNB
    >>> table = pdfast.datasets.make_voice_cohort(n_subjects=60, n_features=4)
    >>> report = pdfast.evaluate(GaussianNB(), table.X, table.y, groups=table.groups)
    >>> pdfast.plot.roc(report).get_ylabel()
    'Sensitivity'
    """
    _check_classes(report)
    if np.isnan(report.by_subject["auc"]):
        advice = " Use an integer cv." if report.n_folds else ""
        raise ValueError(f"No test set holds two classes, so there is no ROC.{advice}")
    cases = report.subject_predictions
    labels = report.classes if report.positive is None else [report.positive]
    points = [roc_curve(cases["label"] == label, cases[f"score_{label}"])[:2] for label in labels]
    area = np.mean([auc(*curve) for curve in points])
    title = f"ROC by {report.case} (pooled area {area:.3f})"
    ax = prepare(ax, title, "1 - specificity", "Sensitivity")
    colour = None if report.positive is None else BLUE
    curves = [ax.plot(*curve, color=colour)[0] for curve in points]
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), aspect="equal")
    if report.positive is None:
        ax.legend(curves, map(literal, labels), frameon=False, loc="lower right")
    return ax


def calibration(report: EvaluationReport, *, bins: int = 8, ax: Axes | None = None) -> Axes:
    """Plot the share of subjects in a class against the probability that they were given.

    Parameters
    ----------
    bins : int
        The most groups of equal count. A group holds about ten subjects or more.
    """
    _check_classes(report)
    if np.isnan(report.by_subject["brier"]):
        raise ValueError("The evaluated model gives no probabilities, so it has no calibration.")
    cases = report.subject_predictions
    bins = int(np.clip(len(cases) // report.repeats // 10, 1, check_count("bins", bins)))
    title = f"Calibration (Brier score {report.by_subject['brier']:.3f})"
    ax = prepare(ax, title, "Predicted probability", "Observed share")
    labels = report.classes if report.positive is None else [report.positive]
    colour, curves = None if report.positive is None else BLUE, []
    for label in labels:
        given = cases[f"score_{label}"]
        group = np.ceil(given.rank(pct=True) * bins)  # Equal probabilities stay together.
        observed = (cases["label"] == label).groupby(group).mean()
        curves += ax.plot(given.groupby(group).mean(), observed, "o-", color=colour)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    if report.positive is None:
        ax.legend(curves, map(literal, labels), frameon=False, loc="lower right")
    return ax


def predicted_against_true(report: EvaluationReport, *, ax: Axes | None = None) -> Axes:
    """Plot the first repeat's held-out predictions of a continuous target against its values."""
    if report.classes:
        raise ValueError("This evaluation is of classes. Use confusion_matrix.")
    cases = report.subject_predictions.query("repeat == 0")
    title = f"Predicted against true (R² {report.by_subject['r2']:.3f})"
    ax = prepare(ax, title, f"True, by {report.case}", "Predicted")
    ax.scatter(cases["label"], cases["predicted"], s=12, color=BLUE, alpha=0.5, rasterized=True)
    ends = [cases["label"].min(), cases["label"].max()]
    ax.plot(ends, ends, color=GREY, linestyle=":")
    return ax


def confusion_matrix(report: EvaluationReport, *, ax: Axes | None = None) -> Axes:
    """Plot the subjects of each true class by predicted class. Shade is the share of the row."""
    _check_classes(report)
    counts = report.confusion.to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1e-9)  # A cohort may lack a class.
    ax = prepare(ax, f"{report.case.capitalize()}s, by class", "Predicted", "True")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, f"{round(count, 1):g}", ha="center", va="center", color=colour)
    names = [literal(label) for label in report.confusion.index]
    ax.set_xticks(range(len(names)), names)
    ax.set_yticks(range(len(names)), names)
    return ax


def rows_against_subjects(
    by_row: EvaluationReport, by_subject: EvaluationReport, *, ax: Axes | None = None
) -> Axes:
    """Plot how much a split by row flatters a model. Both bars count recordings.

    Parameters
    ----------
    by_row : EvaluationReport
        From `evaluate` with `independent_rows=True` and no groups.
    by_subject : EvaluationReport
        From `evaluate` on the same model and table, with groups. Its bars have 95% intervals.
    """
    if by_row.n_subjects != by_subject.n_rows or by_subject.n_subjects == by_subject.n_rows:
        raise ValueError("Pass a report made without groups, then one of that table with groups.")
    ax = prepare(ax, "Split by row against split by subject")
    metrics = COMPARED_METRICS if by_subject.classes else {"r2": "R²"}
    places = np.arange(len(metrics))
    for report, shift, colour, label in [
        (by_row, -0.2, ORANGE, "by row: the same people"),
        (by_subject, 0.2, BLUE, "by subject: new people"),
    ]:
        values = [report.by_recording[metric] for metric in metrics]
        ax.bar(places + shift, values, 0.38, color=colour, label=label)
        for place, value in zip(places + shift, values, strict=True):
            ax.text(place, 1.02, f"{value:.2f}", ha="center", fontsize="small")
    intervals = [by_subject.intervals["by_recording"][metric] for metric in metrics]
    ax.vlines(places + 0.2, *np.transpose(intervals), color="black", linewidth=1)
    ax.set_xticks(places, metrics.values())
    ax.set_ylim(top=1.25 - min(0, ax.get_ylim()[0]) / 4)  # The legend needs its share.
    ax.set_yticks([tick for tick in ax.get_yticks() if ax.get_ylim()[0] <= tick < 1.01])
    ax.legend(frameon=False, ncols=2, loc="upper center", fontsize="small")
    return ax
