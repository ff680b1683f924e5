"""Makes .tflite files for edgetask, without TensorFlow or PyTorch."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgetask_converters.annotation import annotate
    from edgetask_converters.huggingface import from_huggingface

__all__ = ["annotate", "from_huggingface"]

# Loaded on first use, so that finding an already converted model stays quick.
_HOMES = {"annotate": "annotation", "from_huggingface": "huggingface"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
