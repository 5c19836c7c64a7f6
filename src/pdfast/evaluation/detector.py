"""The pipeline that pdfast recommends."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from pdfast.preprocessing import MRMRSelector, ZScoreNormalizer


def make_detector(n_features: int = 25) -> Pipeline:
    """Return the recommended classifier, unfitted."""
    return Pipeline(
        [
            ("normalize", ZScoreNormalizer(clip=3)),
            ("select", MRMRSelector(n_features)),
            ("classify", LogisticRegression(C=0.1)),
        ]
    )
