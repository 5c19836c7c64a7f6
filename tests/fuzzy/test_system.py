import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pdfast import MamdaniSystem
from pdfast.fuzzy import Variable
from pdfast.fuzzy.terms import SHAPES
from tests.fuzzy.helpers import (
    EVERY_OPERATOR,
    fuzzylite_evaluate,
    needs_fuzzylite,
    random_rows,
    random_system,
)

TERMS = {"low": ("triangle", 0, 1, 2), "high": ("triangle", 7, 8, 9)}
X_IN, Y_OUT = Variable("x", (0, 10), TERMS), Variable("y", (0, 10), TERMS)
SUM_OF_PRODUCTS = {"conjunction": "prod", "implication": "prod", "aggregation": "sum"}


@pytest.fixture(scope="module")
def system():
    return random_system(0)


@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "mom", "som", "lom"])
@pytest.mark.parametrize("default", [np.nan, -1])
def test_no_rule_fires(default, defuzzifier):
    output = replace(Y_OUT, default=default)
    system = MamdaniSystem([X_IN], [output], "if x is low then y is high", defuzzifier=defuzzifier)
    assert_allclose(system.evaluate([5, 1, 5])[:, 0], [default, 8, default], atol=0.03)
    assert_array_equal([system.evaluate([x])[0] for x in (5, 1, 5)], system.evaluate([5, 1, 5]))


def test_no_rules():
    assert np.isnan(MamdaniSystem([X_IN], [Y_OUT], []).evaluate([1, 2])).all()


@pytest.mark.parametrize(("aggregation", "high"), [("max", 0.4), ("sum", 0.6), ("probor", None)])
def test_two_rules_with_one_consequent_both_count(aggregation, high):
    rules = [
        "if x is low then y is high with 0.4",
        "if x is any then y is high with 0.2",
        "if x is any then y is low",
    ]
    first, second = (
        MamdaniSystem([X_IN], [Y_OUT], order, implication="prod", aggregation=aggregation)
        for order in (rules, rules[::-1])
    )
    both, weaker_alone = first.evaluate([1, 5])[:, 0]
    assert_allclose(second.evaluate([1, 5])[:, 0], [both, weaker_alone])
    assert weaker_alone == pytest.approx((1 + 8 * 0.2) / 1.2)
    high = high or 0.6 - 0.08 * 2 / 3  # the area under 0.4 t + 0.2 t - 0.08 t^2
    assert both == pytest.approx((1 + 8 * high) / (1 + high), abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"defuzzifier": "mom"}, SUM_OF_PRODUCTS])
def test_zero_width_output_terms(options):
    spikes = Variable("y", (0, 10), {"a": ("triangle", 3, 3, 3), "b": ("trapezoid", *[10] * 4)})
    rules = ["if x is low then y is a", "if x is not low then y is b"]
    system = MamdaniSystem([X_IN], [spikes], rules, **options)
    assert_allclose(system.evaluate([1, 1.5, 5])[:, 0], [3, 6.5, 10])
    with pytest.raises(ValueError, match="no area to bisect"):
        replace(system, defuzzifier="bisector")


def test_a_zero_width_term_that_does_not_fire_changes_nothing():
    output = replace(Y_OUT, terms={**TERMS, "spike": ("triangle", 1.5, 1.5, 1.5)})
    rules = ["if x is low then y is low", "if x is high then y is spike"]
    assert_allclose(MamdaniSystem([X_IN], [output], rules).evaluate([1, 8])[:, 0], [1, 1.5])


def test_the_bisector_of_a_single_point_is_that_point():
    output = Variable("y", (0, 10), {"thin": ("triangle", 2, 2.025, 2.05)})
    system = MamdaniSystem([X_IN], [output], "if x is low then y is thin", defuzzifier="bisector")
    assert_allclose(system.evaluate([1]), [[2.025]])


def test_753_gaussians_multiply_without_underflow():
    terms = {"low": ("gaussian", 0, 1), "high": ("gaussian", 10, 1)}
    inputs = [Variable(f"x{j}", (0, 10), terms) for j in range(753)]
    rules = [f"if {' and '.join(f'{v.name} is {t}' for v in inputs)} then y is {t}" for t in terms]
    system = MamdaniSystem(inputs, [Y_OUT], rules, **SUM_OF_PRODUCTS)
    assert_allclose(system.evaluate(np.outer([4, 5, 6e3], np.ones(753)))[:, 0], [1, 4.5, 8])


def test_inputs_may_differ_in_their_number_of_terms():
    other = Variable("w", (0, 1), {f"t{k}": ("triangle", k - 1, k, k + 1) for k in range(7)})
    rules = ["if x is low and w is t6 then y is high", "if w is t0 then y is low"]
    assert_allclose(
        MamdaniSystem([X_IN, other], [Y_OUT], rules).evaluate([[1, 6], [1, 0]]), [[8], [1]]
    )


def test_every_kind_of_table_gives_one_answer(system):
    X = random_rows(system, 300).round()
    X.flags.writeable = False
    frame = pd.DataFrame(X, columns=["x0", "x1", "x2"])
    for table in [
        X.tolist(),
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        X[::-1].copy()[::-1],
        X.astype(np.float32),
        X.astype(">f8"),
        X.astype(np.uint8),
        pd.DataFrame(X),
        frame.astype("Int64"),
        frame.assign(note="text")[["x2", "note", "x0", "x1"]],
    ]:
        assert_array_equal(system.evaluate(table), system.evaluate(X))
    assert system.evaluate(X[:0]).shape == (0, 2)


def test_chunks_and_threads_change_nothing(system):
    X = random_rows(system, 1000)
    expected = np.tile(system.evaluate(X), (100, 1))
    assert_array_equal(system.evaluate(np.tile(X, (100, 1)), n_jobs=2), expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named(system, bad):
    X = np.ones((60_000, 3))
    X[54_321, 1] = bad
    with pytest.raises(ValueError, match=f"'x1' is {bad} in row 54321"):
        system.evaluate(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2, 3], r"shape \(rows, 3\)"),
        (np.ones((2, 4)), r"shape \(rows, 3\)"),
        ([[1, "two", 3]], "'x1' has a value that is no number"),
        (np.ones((1, 3), complex), "no number"),
        (pd.DataFrame({"x0": [1], "x1": [1], "X2": [1]}), "no column named 'x2'"),
    ],
)
def test_bad_tables(system, X, message):
    with pytest.raises(ValueError, match=message):
        system.evaluate(X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rules": ["if x is low then y is low", "if"]}, r"Rule 2 \(if\): Expected a name"),
        ({"rules": "if x is tall then y is low"}, "Rule 1 .* no term 'tall'. It has: low, high"),
        ({"rules": "if y is low then y is low"}, "'y' is no input"),
        ({"rules": "if x is low then x is low"}, "'x' is no output"),
        ({"inputs": [X_IN, X_IN]}, "Two inputs are named 'x'"),
        ({"outputs": []}, "one or more"),
        ({"conjunction": "max"}, "Unknown conjunction 'max'"),
        ({"resolution": 0}, "resolution"),
        ({"resolution": 10**9}, "resolution"),
    ],
)
def test_bad_systems(change, message):
    with pytest.raises(ValueError, match=message):
        MamdaniSystem(**{"inputs": [X_IN], "outputs": [Y_OUT], "rules": []} | change)


def test_too_many_samples_are_refused():
    rules = [f"if x is low then y is low^{power}" for power in range(1, 30)]
    with pytest.raises(ValueError, match="Lower the resolution"):
        MamdaniSystem([X_IN], [Y_OUT], rules, resolution=10**6)


def test_pickle(system):
    X, copy = random_rows(system, 10), pickle.loads(pickle.dumps(system))
    assert copy == system
    assert_array_equal(copy.evaluate(X), system.evaluate(X))


def assert_agrees_with_fuzzylite(system, folder, tolerance):
    X = random_rows(system, 100)
    # fuzzylite takes degrees within 1e-6 for equal, so it drops rules that fire more weakly.
    strengths = system.firing_strengths(X)
    X = X[((strengths == 0) | (strengths > 1e-5)).all(axis=1)]
    assert len(X) > 20
    assert_allclose(system.evaluate(X), fuzzylite_evaluate(system, X, folder), atol=tolerance)


@needs_fuzzylite
@pytest.mark.parametrize("shape", SHAPES)
def test_each_term_agrees_with_fuzzylite(shape, tmp_path):
    assert_agrees_with_fuzzylite(random_system(5, shapes=[shape], plain=True), tmp_path, 1e-6)


@needs_fuzzylite
@pytest.mark.parametrize(("role", "name"), EVERY_OPERATOR)
def test_each_operator_agrees_with_fuzzylite(role, name, tmp_path):
    system = random_system(6, shapes=["triangle", "trapezoid"], plain=True, **{role: name})
    # fuzzylite 6 can end a maximum or place a bisector one step away.
    one_step = role == "defuzzifier" and name in ("bisector", "mom", "lom")
    assert_agrees_with_fuzzylite(system, tmp_path, 0.0501 if one_step else 1e-6)


def test_a_gap_in_an_unread_input_is_not_blamed():
    unread, read, y = (Variable(name, (0, 1), {"low": ("z", 0, 1)}) for name in ("a", "b", "y"))
    system = MamdaniSystem([unread, read], [y], "if b is low then y is low")
    with pytest.raises(ValueError, match="'b' is nan in row 1"):
        system.evaluate([[np.nan, 0.5], [0.5, np.nan]])
