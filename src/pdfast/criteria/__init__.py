"""What a subset of columns is worth. Higher is better under every criterion."""

from typing import Any

from pdfast.criteria.base import Criterion, Scorer
from pdfast.criteria.likelihood import AIC, BIC, EBIC, LDEFS
from pdfast.criteria.problem import Problem

__all__ = ["AIC", "BIC", "EBIC", "LDEFS", "Criterion", "CrossValidated", "Problem", "Scorer"]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes longer than an LDEFS search of 753 features.
    if name == "CrossValidated":
        from pdfast.criteria.cross_validated import CrossValidated

        return CrossValidated
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
