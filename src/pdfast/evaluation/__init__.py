"""How well a model does on new people."""

from pdfast.evaluation.report import EvaluationReport
from pdfast.evaluation.validation import evaluate

__all__ = ["EvaluationReport", "evaluate"]
