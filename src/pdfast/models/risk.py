"""Risk classes: which class is the condition, and its probability in a word."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RISK_CLASSES = ("low", "moderate", "high")

RISK_THRESHOLDS = (0.5, 0.85)
"""Moderate starts where the condition is as likely as not, high at LDEFS's decision threshold."""

_AFFECTED = re.compile(
    r"pd|pwpd?|park.*|patients?|sick|ill|diseased?|affected|abnormal|cases?|pos(itive)?|y(es)?"
    r"|true|\+"
)
_UNAFFECTED = re.compile(r"hc?|health.*|co(ntrols?)?|ctrl|typical|neg(ative)?|n|no.*|false")


def risk_classes(
    probability: ArrayLike, thresholds: tuple[float, float] = RISK_THRESHOLDS
) -> NDArray[np.str_]:
    """Return "low", "moderate" or "high" for each probability.

    Parameters
    ----------
    probability : array-like
        Probabilities of the condition, from 0 to 1.
    thresholds : (float, float)
        The probabilities at which moderate and high risk start. The defaults are a convention,
        with no clinical validation.

    Examples
    --------
    >>> risk_classes([0.1, 0.5, 0.9]).tolist()
    ['low', 'moderate', 'high']
    """
    if np.shape(thresholds) != (2,) or not 0 <= thresholds[0] <= thresholds[1] <= 1:
        raise ValueError(
            f"thresholds must be two probabilities, the smaller first, not {thresholds!r}."
        )
    values = np.asarray(probability, dtype=np.float64)
    outside = ~((values >= 0) & (values <= 1))
    if outside.any():
        raise ValueError(f"A probability lies between 0 and 1, but one is {values[outside][0]}.")
    return np.array(RISK_CLASSES)[np.digitize(values, thresholds)]


def affliction(label: Any) -> int:
    """Return 1 for a label that reads as ill, -1 for one that reads as healthy, and else 0."""
    word = re.sub(r"[\s_-]", "", str(label).casefold())
    return bool(_AFFECTED.fullmatch(word)) - bool(_UNAFFECTED.fullmatch(word))


def positive_index(classes: Sequence[Any], positive: Any = None) -> int:
    """Return the position of `positive`: by default the class that reads as ill, else the last."""
    if positive is None:
        return max(range(len(classes)), key=lambda k: (affliction(classes[k]), k))
    if positive not in classes:
        raise ValueError(f"positive={positive!r} is not one of the classes of y: {list(classes)}.")
    return classes.index(positive)


def is_guess(classes: Sequence[Any]) -> bool:
    """Say whether labels are words that do not tell which class is ill, so no risk can be read."""
    scores = [affliction(label) for label in classes]
    return isinstance(classes[0], str) and scores.count(max(scores)) > 1
