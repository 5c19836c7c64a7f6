import pytest

from pdfast.models.risk import risk_classes


def test_each_class_starts_at_its_threshold():
    words = risk_classes([0, 0.49, 0.5, 0.84, 0.85, 1])
    assert words.tolist() == ["low", "low", "moderate", "moderate", "high", "high"]
    assert risk_classes([0.1, 0.3, 0.5], (0.2, 0.4)).tolist() == ["low", "moderate", "high"]


@pytest.mark.parametrize("probability", [float("nan"), -0.1, 85])
def test_what_is_no_probability_gets_no_class(probability):
    with pytest.raises(ValueError, match="between 0 and 1"):
        risk_classes([0.5, probability])


@pytest.mark.parametrize("thresholds", [(0.9, 0.1), (50, 85), 0.5, (0.1, 0.2, 0.3)])
def test_bad_thresholds(thresholds):
    with pytest.raises(ValueError, match="two probabilities"):
        risk_classes([0.5], thresholds)
