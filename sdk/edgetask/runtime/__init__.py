"""Runs a model on LiteRT or tflite-runtime. No other layer imports either."""

from edgetask.runtime.backends import RuntimeName
from edgetask.runtime.delegate_names import DelegateOption
from edgetask.runtime.session import Session, WeightCacheOption, default_threads

__all__ = ["DelegateOption", "RuntimeName", "Session", "WeightCacheOption", "default_threads"]
