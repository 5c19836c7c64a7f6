import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pdfast
from pdfast import plot

rng = np.random.default_rng(0)
CAUSES = rng.normal(size=(200, 2))
X = pd.DataFrame(
    np.repeat(CAUSES, [5, 1], axis=1) + 0.02 * rng.normal(size=(200, 6)), columns=[*"abcde", "$f^$"]
).assign(age=rng.normal(size=200))
SCORE = 2 * CAUSES.sum(axis=1) + rng.logistic(size=200)
EVIDENCE = pdfast.assess(X, SCORE > 0, covariates=["age"], permutations=19)


def drawn(function, evidence, **options):
    ax = function(evidence, ax=Figure().add_subplot(), **options)
    ax.figure.savefig(io.BytesIO())
    return ax


def test_a_signals_bars_add_up_to_its_probability():
    ax = drawn(plot.signals, EVIDENCE, n_features=2)
    totals = [sum(bar.get_width() for bar in bars) for bars in ax.containers]
    assert totals == pytest.approx(EVIDENCE.signals["probability"].tolist())
    assert ax.get_yticklabels()[-1].get_text() == "3 more"


def test_effects_are_drawn_by_their_standing():
    ax = drawn(plot.effects, EVIDENCE)
    lines = {line.get_label(): line.get_xdata() for line in ax.lines}
    assert [*lines["in a signal"], *lines["covariate"]] == EVIDENCE.effects["odds_ratio"].tolist()


def test_every_permutation_is_drawn_beside_the_real_score():
    ax = drawn(plot.permuted_scores, EVIDENCE)
    assert sum(bar.get_height() for bar in ax.patches) == 19
    assert ax.lines[0].get_xdata()[0] == EVIDENCE.selection.score
    with pytest.raises(ValueError, match="No permutation was run"):
        plot.permuted_scores(pdfast.assess(X, SCORE > 0, permutations=0))


@pytest.mark.parametrize("function", [plot.signals, plot.effects, plot.permuted_scores])
@pytest.mark.parametrize(
    "y", [np.arange(200) % 2, np.digitize(SCORE, [-1, 1]), X["a"] > 0], ids=["noise", "3", "parted"]
)
@pytest.mark.filterwarnings("error")
def test_any_evidence_can_be_drawn(function, y):
    assert drawn(function, pdfast.assess(X, y, criterion="bic", permutations=19)).get_title()


def test_scores_that_differ_by_rounding_alone_are_drawn():
    tied = replace(EVIDENCE, permuted_scores=np.full(19, np.nextafter(-4, 0)), tested_score=-4.0)
    assert sum(bar.get_height() for bar in drawn(plot.permuted_scores, tied).patches) == 19
