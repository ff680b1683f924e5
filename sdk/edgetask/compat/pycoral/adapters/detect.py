"""`pycoral.adapters.detect`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from edgetask.compat.pycoral.adapters._outputs import read_output
from edgetask.compat.pycoral.adapters.common import input_size
from edgetask.errors import ModelError

__all__ = ["BBox", "Object", "get_objects"]

# Boxes, classes, scores and count, in a signature from TensorFlow 2.
_SIGNATURE_NAMES = ("output_3", "output_2", "output_1", "output_0")


class BBox(NamedTuple):
    xmin: float
    ymin: float
    xmax: float
    ymax: float

    @property
    def width(self) -> float:
        return self.xmax - self.xmin

    @property
    def height(self) -> float:
        return self.ymax - self.ymin

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def valid(self) -> bool:
        return self.xmin <= self.xmax and self.ymin <= self.ymax

    def scale(self, sx: float, sy: float) -> "BBox":
        return BBox(self.xmin * sx, self.ymin * sy, self.xmax * sx, self.ymax * sy)

    def translate(self, dx: float, dy: float) -> "BBox":
        return BBox(self.xmin + dx, self.ymin + dy, self.xmax + dx, self.ymax + dy)

    def map(self, f: Callable[[float], float]) -> "BBox":
        return BBox(*(f(coordinate) for coordinate in self))

    @staticmethod
    def intersect(a: "BBox", b: "BBox") -> "BBox":
        """Not `valid` if they are apart."""
        return BBox(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:]))

    @staticmethod
    def union(a: "BBox", b: "BBox") -> "BBox":
        return BBox(*map(min, a[:2], b[:2]), *map(max, a[2:], b[2:]))

    @staticmethod
    def iou(a: "BBox", b: "BBox") -> float:
        shared = BBox.intersect(a, b)
        if not (shared.valid and shared.area):
            return 0.0
        return shared.area / (a.area + b.area - shared.area)


class Object(NamedTuple):
    id: int
    score: float
    bbox: BBox


def get_objects(
    interpreter: Any,
    score_threshold: float = -math.inf,
    image_scale: tuple[float, float] = (1.0, 1.0),
) -> list[Object]:
    """The objects that reach the threshold, in model order, with truncated, unclipped boxes.

    Boxes are in pixels of the model's input, divided by `image_scale`.
    """
    boxes, classes, scores, count = _read_outputs(interpreter)
    across, down = (
        side / by for side, by in zip(input_size(interpreter), image_scale, strict=True)
    )
    # Rows beyond the count hold whatever an earlier call left there.
    rows = boxes.reshape(-1, 4)[: round(float(count[0]))].tolist()
    return [
        Object(round(float(index)), float(score), BBox(x0, y0, x1, y1).scale(across, down).map(int))
        for (y0, x0, y1, x1), index, score in zip(rows, classes, scores, strict=False)
        if score >= score_threshold
    ]


def _read_outputs(interpreter: Any) -> list[NDArray[Any]]:
    """Boxes, classes, scores and count."""
    signatures = list(interpreter.get_signature_list().values())
    if len(signatures) > 1:
        raise ModelError(
            f"Expected a detector with at most one signature, got {len(signatures)}. "
            "Export it with only the one that detects."
        )
    if signatures and set(signatures[0]["outputs"]) == set(_SIGNATURE_NAMES):
        named = interpreter.get_signature_runner().get_output_details()
        outputs = [read_output(interpreter, named[name]) for name in _SIGNATURE_NAMES]
    else:
        outputs = [read_output(interpreter, each) for each in interpreter.get_output_details()]
        if len(outputs) == 4 and outputs[0].size < outputs[1].size:
            scores, boxes, count, classes = outputs
            outputs = [boxes, classes, scores, count]
    sizes = [output.size for output in outputs]
    if len(sizes) != 4 or sizes != [4 * sizes[1], sizes[1], sizes[1], 1]:
        raise ModelError(
            f"Expected an SSD's boxes, classes, scores and count, got outputs of sizes {sizes}. "
            "For other detectors, use edgetask.ObjectDetector."
        )
    return outputs
