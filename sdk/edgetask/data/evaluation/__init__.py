"""Measures a classifier, a detector or an ensemble on labelled data."""

from edgetask.data.evaluation.evaluate import evaluate
from edgetask.data.evaluation.results import ClassifierEvaluation, DetectorEvaluation

__all__ = ["ClassifierEvaluation", "DetectorEvaluation", "evaluate"]
