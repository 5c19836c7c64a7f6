"""Exact feature selection and Parkinson's detection from voice tables."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use: scikit-learn alone takes longer to import than `pdfast --help` may.
_EXPORTS = {
    "datasets": ["read_table"],
    "evaluation": ["audit", "evaluate", "make_detector"],
    "fuzzy": ["MamdaniSystem"],
    "models.anfis": ["ANFISClassifier"],
    "models.knn": ["KNNClassifier"],
    "models.mfnn": ["MFNNClassifier"],
    "models.pddet": ["PDDETClassifier"],
    "preprocessing": ["MRMRSelector", "ZScoreNormalizer", "information_gain"],
    "search": [
        "SelectionResult",
        "beam_select",
        "dasr_scores",
        "exhaustive_select",
        "genetic_select",
        "score_subsets",
    ],
    "search.selectors": ["BeamSelector", "ExhaustiveSelector", "GeneticSelector"],
}
_SUBMODULES = ["criteria", "datasets", "plot", "studies"]
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = [*_HOMES]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"pdfast.{name}")
    if name in _HOMES:
        return getattr(import_module(f"pdfast.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'pdfast' has no attribute {name!r}")
