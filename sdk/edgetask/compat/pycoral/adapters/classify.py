"""`pycoral.adapters.classify`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgetask.compat.pycoral.adapters._outputs import read_output
from edgetask.errors import InputError

__all__ = ["Class", "get_classes", "get_classes_from_scores", "get_scores", "num_classes"]


class Class(NamedTuple):
    """Both are NumPy scalars."""

    id: int
    score: float


def num_classes(interpreter: Any) -> int:
    return int(interpreter.get_output_details()[0]["shape"].prod())


def get_scores(interpreter: Any) -> NDArray[Any]:
    """A flat, dequantized copy of the first output."""
    return read_output(interpreter, interpreter.get_output_details()[0])


def get_classes_from_scores(
    scores: ArrayLike, top_k: float = math.inf, score_threshold: float = -math.inf
) -> list[Class]:
    """The classes that reach the threshold, best first. `top_k=0` gives them all."""
    values = np.asarray(scores)
    if values.ndim != 1 or top_k < 0:
        raise InputError(
            f"Expected one row of scores and a top_k of at least 0, got the shape {values.shape} "
            f"and {top_k}."
        )
    order = (-values.astype(np.float64)).argsort(kind="stable")
    best = order[: int(min(top_k or math.inf, len(order)))]
    return [Class(index, values[index]) for index in best[values[best] >= score_threshold]]


def get_classes(
    interpreter: Any, top_k: float = math.inf, score_threshold: float = -math.inf
) -> list[Class]:
    return get_classes_from_scores(get_scores(interpreter), top_k, score_threshold)
