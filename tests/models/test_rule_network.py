import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from pdfast import ANFISClassifier
from pdfast.models.rules import network as rule_network
from pdfast.models.rules.classifier import _distinct_rows
from pdfast.models.rules.network import Network, Rows


def plain_loss(network, rows):
    total = 0
    for z, target, weight in zip(rows.Z.T, rows.targets.T, rows.weights, strict=True):
        distances = (z - network.centers) / np.exp(network.log_widths)
        strengths = np.exp(-(distances**2) / 2).prod(axis=1)
        consequents = network.intercepts + (network.slopes @ z if network.slopes.size else 0)
        total -= weight * target @ log_softmax(strengths @ consequents / strengths.sum())
    return total


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_slopes", [0, 4], ids=["mfnn", "anfis"])
def test_gradient_matches_finite_differences(n_classes, n_slopes):
    rng = np.random.default_rng(0)
    shapes = [(5, 4), (5, 4), (5, n_classes), (5, n_classes, n_slopes)]
    network = Network(*(rng.normal(scale=0.5, size=shape) for shape in shapes))
    targets = np.eye(n_classes)[:, rng.integers(n_classes, size=20)]
    Z = rng.normal(size=(4, 20))
    rows = Rows(Z, Z**2, targets, rng.random(20))

    for name, gradient in network.gradient(rows)._asdict().items():

        def loss(values, name=name, shape=gradient.shape):
            return plain_loss(network._replace(**{name: values.reshape(shape)}), rows)

        if gradient.size:
            expected = approx_fprime(getattr(network, name).ravel(), loss, 1e-7)
            assert_allclose(gradient.ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(20, 50), (150, 600)], ids=["one batch", "two batches"])
def test_slopes_learnt_in_a_basis_of_the_rows_are_the_same(monkeypatch, shape):
    rng = np.random.default_rng(0)
    (X, new), y = rng.normal(size=(2, *shape)), rng.integers(3, size=shape[0])
    monkeypatch.setattr(rule_network, "_WIDE", np.inf)  # float32 would hide small differences
    in_basis = ANFISClassifier(n_steps=40).fit(X, y)
    monkeypatch.setattr(rule_network, "_MOST_BASIS_ROWS", 0)
    in_full = ANFISClassifier(n_steps=40).fit(X, y)
    assert_allclose(in_basis.predict_proba(new), in_full.predict_proba(new), rtol=1e-9)


def test_rows_are_merged_and_sorted_as_numpy_does():
    rng = np.random.default_rng(0)
    values = rng.choice([-1e300, -2.5, -1, -0.0, 0.0, 5e-324, 1, 256], size=(500, 3))
    codes = rng.integers(2, size=500)
    table, counts = np.unique(np.c_[codes, values], axis=0, return_counts=True)
    merged = _distinct_rows(np.asfortranarray(values), codes, np.ones(500))
    assert_array_equal(np.column_stack(merged), np.c_[table[:, 1:], table[:, 0], counts])
