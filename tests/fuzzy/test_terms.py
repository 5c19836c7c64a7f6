from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pdfast.fuzzy import Term, Variable


@pytest.mark.parametrize(
    ("term", "x", "expected"),
    [
        (("trapezoid", 0, 0, 1, 3), [-1e-9, 0, 1, 2, 3], [0, 1, 1, 0.5, 0]),
        (("trapezoid", 7, 9, 10, 10), [7, 8, 10, 10 + 1e-9], [0, 0.5, 1, 0]),
        (("triangle", 0, 0, 2), [-1, 0, 1], [0, 1, 0.5]),
        (("triangle", 5, 5, 5), [4.999, 5, 5.001], [0, 1, 0]),
        (("s", 1, 1), [0, 1, 2], [0, 1, 1]),
        (("z", 1, 1), [0, 1, 2], [1, 1, 0]),
        (("trapezoid", -inf, 0, 1, 3), [-inf, -1e300, 0, 2, inf], [1, 1, 1, 0.5, 0]),
        (("triangle", 0, 2, inf), [1, 2, 1e300], [0.5, 1, 1]),
        (("gaussian", 0, 1), [0, 50, 1e300, nan], [1, 0, 0, nan]),
        (("bell", 0, 1, 0.001), [0, 1], [1, 0.5]),
        (("sigmoid", 0, -1), [-1e9, 0, 1e9], [1, 0.5, 0]),
    ],
)
def test_edges_and_extremes(term, x, expected):
    assert_array_equal(Term(*term).membership(x), expected)


@pytest.mark.parametrize("shape", [(), (0,), (3, 5)])
def test_membership_keeps_the_shape(shape):
    assert Term("s", 0, 1).membership(np.ones(shape)).shape == shape


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (("cone", 1), "Unknown shape"),
        (("triangle", 0, 1), "needs 3 numbers"),
        (("triangle", 0, 2, 1), "left to right"),
        (("z", 2, 1), "left to right"),
        (("gaussian", 1, 0), "width must be positive"),
        (("bell", 1, 1, -2), "slope must be positive"),
        (("gaussian", inf, 1), "infinite"),
        (("s", nan, 1), "NaN"),
    ],
)
def test_bad_terms(term, message):
    with pytest.raises(ValueError, match=message):
        Term(*term)


@pytest.mark.parametrize("limits", [(1, 1), (2, 1), (0, inf), (0, nan), (0, 1, 2)])
def test_bad_ranges(limits):
    with pytest.raises(ValueError, match="range of 'x'"):
        Variable("x", limits, {})
