"""Run TFLite models on small devices: give a task a model and an input, and get an answer."""

import importlib
from typing import TYPE_CHECKING

from edgetask.errors import DeviceError, EdgeTaskError, InputError, ModelError

if TYPE_CHECKING:
    from edgetask.loading import load as load
    from edgetask.results import Categories as Categories
    from edgetask.results import Category as Category
    from edgetask.text.bert_classifier import BertNLClassifier as BertNLClassifier

__version__ = "0.1.0"

# Imported on first use, so that a program pays only for its own task.
_HOMES = {
    "BertNLClassifier": "text.bert_classifier",
    "Categories": "results",
    "Category": "results",
    "load": "loading",
}

__all__ = ["DeviceError", "EdgeTaskError", "InputError", "ModelError"]
__all__ += _HOMES

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'edgetask' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"edgetask.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(__all__)
