"""Labelled data: examples for classifiers, and images with boxes for detectors."""

from edgetask.data.datasets.examples import LabelledInput, read_examples
from edgetask.data.datasets.matching import match_classes

__all__ = ["LabelledInput", "match_classes", "read_examples"]
