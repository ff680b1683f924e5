"""`pycoral.adapters.segment`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.compat.pycoral.adapters.common import output_tensor

__all__ = ["get_output"]


def get_output(interpreter: Any) -> NDArray[Any]:
    """A copy of the first output without its batch axis: class ids, or scores to take argmax of.

    It is uint8, unless that would change its values.
    """
    values: NDArray[Any] = output_tensor(interpreter, 0)[0]
    with np.errstate(invalid="ignore"):
        narrow = values.astype(np.uint8)
    return narrow if np.array_equal(narrow, values) else values.copy()
