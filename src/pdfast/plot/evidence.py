"""Plots of what `assess` found."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pdfast._base.options import check_count
from pdfast.evidence import Evidence
from pdfast.plot.style import BLUE, GREY, ORANGE, literal, prepare

MOST_BARS = 18


def signals(evidence: Evidence, *, n_features: int | None = None, ax: Axes | None = None) -> Axes:
    """Plot each signal's features, with the weight of each.

    Parameters
    ----------
    evidence : Evidence
    n_features : int, optional
        How many of a signal's features get a bar of their own. By default, as many as fit.

    Examples
    --------
    >>> import pdfast
    >>> table = pdfast.datasets.make_voice_cohort(n_subjects=120, n_features=8)
    >>> evidence = pdfast.assess(table.X, table.y, groups=table.groups, permutations=99)
    >>> pdfast.plot.signals(evidence).get_xlabel()
    'Weight'
    """
    table = evidence.signals
    if n_features is None:
        n_features = max(1, MOST_BARS // max(1, len(table)) - 2)
    check_count("n_features", n_features)
    ax = prepare(ax, "Signals", "Weight")
    places: list[float] = []
    labels: list[str] = []
    for number, (features, weights) in enumerate(table[["features", "weights"]].to_numpy()):
        names, lengths = list(map(literal, features)), list(weights)
        if (more := len(names) - n_features) > 1:
            names[n_features:], lengths[n_features:] = [f"{more} more"], [sum(lengths[n_features:])]
        rows = len(places) + 0.7 * number + np.arange(len(names))
        colour = (BLUE, ORANGE)[number % 2]
        bars = ax.barh(rows, lengths, color=colour)
        bars[-1].set_alpha(0.45 if more > 1 else 1)
        ax.text(1.02, rows[0], f"signal {number + 1}", va="center", fontsize="small", color=colour)
        places += rows.tolist()
        labels += names
    if table.empty:
        ax.text(0.5, 0.5, "None is established.", ha="center", transform=ax.transAxes)
    ax.set_yticks(places, labels, fontsize="small")
    ax.set(xlim=(0, 1), ylim=(max([*places, 4]) + 0.6, -0.6))
    return ax


def effects(evidence: Evidence, *, ax: Axes | None = None) -> Axes:
    """Plot the best subset's effects per standard deviation, with their 95% intervals."""
    table = evidence.effects
    odds = "odds_ratio" in table
    name, unit = ("odds_ratio", "Odds ratio") if odds else ("per_sd", "Change")
    ax = prepare(ax, "The best subset's effects", f"{unit} per standard deviation")
    rows = np.arange(len(table))
    kinds = [
        ("in a signal", table["established"], BLUE, BLUE),
        ("not established", ~table["established"] & ~table["covariate"], ORANGE, "white"),
        ("covariate", table["covariate"], GREY, GREY),
    ]
    for label, chosen, colour, face in kinds:
        if chosen.any():
            middle, low, high = table.loc[chosen, [name, f"{name}_low", f"{name}_high"]].T.values
            ax.hlines(rows[chosen], low, high, color=colour)
            ax.plot(middle, rows[chosen], "o", color=colour, markerfacecolor=face, label=label)
    ax.axvline(1 if odds else 0, color=GREY, linestyle=":")
    if odds:
        ax.set_xscale("log")
        narrow = ax.get_xlim()[1] < 300 * ax.get_xlim()[0]
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    names = [": ".join(map(literal, key)) for key in table.index.to_frame().to_numpy()]
    ax.set_yticks(rows, names, fontsize="small")
    ax.set_ylim(len(rows) - 0.5 + max(0.6, len(rows) / 4), -0.5)  # room for the legend
    ax.legend(frameon=False, loc="lower right", fontsize="small")
    return ax


def permuted_scores(evidence: Evidence, *, ax: Axes | None = None) -> Axes:
    """Plot the real labels' best score against the best found under each permutation."""
    scores = evidence.permuted_scores
    if not len(scores):
        raise ValueError("No permutation was run. Call assess with permutations above 0.")
    title = f"The real score against chance (p = {evidence.p_value:.3g})"
    ax = prepare(ax, title, "Best score found", "Permutations")
    both = np.append(scores, evidence.tested_score)
    margin = 0.5 if np.allclose(both, both[0]) else 0  # Rounding alone leaves no room for bins.
    edges = np.linspace(both.min() - margin, both.max() + margin, 41)
    ax.hist(scores, edges.tolist(), color=GREY, label="permuted labels")
    ax.axvline(evidence.tested_score, color=ORANGE, linewidth=2, label="real labels")
    ax.legend(frameon=False)
    return ax
