"""Normalisation and filters that scikit-learn lacks."""

from pdfast.preprocessing.information import information_gain
from pdfast.preprocessing.mrmr import MRMRSelector
from pdfast.preprocessing.normalizer import ZScoreNormalizer

__all__ = ["MRMRSelector", "ZScoreNormalizer", "information_gain"]
