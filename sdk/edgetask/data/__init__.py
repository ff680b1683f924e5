"""Evaluation of a task on a dataset, and Object Detection API batches without TensorFlow."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgetask.data.evaluation import evaluate as evaluate
    from edgetask.data.pipeline.inputs import create_train_input_fn as create_train_input_fn
    from edgetask.data.pipeline.inputs import eval_input as eval_input
    from edgetask.data.pipeline.inputs import train_input as train_input

# Imported on first use, so that a program pays only for the part that it calls.
_HOMES = {
    "create_train_input_fn": "pipeline.inputs",
    "eval_input": "pipeline.inputs",
    "evaluate": "evaluation",
    "train_input": "pipeline.inputs",
}

__all__: list[str] = []
__all__ += _HOMES

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(__all__)
