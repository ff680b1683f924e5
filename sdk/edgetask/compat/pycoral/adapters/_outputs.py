"""Reads an output as real numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_output(interpreter: Any, details: dict[str, Any]) -> NDArray[Any]:
    """A flat copy: float64 if the tensor is quantized, else in its own type."""
    values: NDArray[Any] = interpreter.get_tensor(details["index"]).ravel()
    scale, zero_point = details["quantization"]
    if scale and values.dtype.kind in "iu":
        values = (values.astype(np.float64) - zero_point) * scale
    return values
