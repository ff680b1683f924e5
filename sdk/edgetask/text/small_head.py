"""A classifier's head for models so small that NumPy's calls would outlast their inference."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.scoring.head import ClassifierHead, Scores

_FEW_CLASSES = 32


class SmallHead(ClassifierHead):
    """Ranks a few plain probabilities as a list, and leaves all else to `ClassifierHead`."""

    @cached_property
    def _is_plain(self) -> bool:
        return (
            (self.kind, self.tensor.dtype) == ("probabilities", "float32")
            and self.tensor.size <= _FEW_CLASSES
            and self.calibration is None
            and self.selection.min_score is None
            and self.selection.allowed is None
        )

    def decode(
        self, outputs: Sequence[NDArray[Any]]
    ) -> tuple[Scores, NDArray[np.intp], tuple[str, ...], tuple[str, ...]]:
        if self._is_plain:
            scores = outputs[self.position].ravel()
            values = scores.tolist()
            order = [index for index, value in enumerate(values) if 0 <= value <= 1]
            if len(order) == len(values) == len(self.names.labels):
                order.sort(key=values.__getitem__, reverse=True)
                return scores, np.array(order[: self.selection.top_k], np.intp), *self.names
        return super().decode(outputs)
