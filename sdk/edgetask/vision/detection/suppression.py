"""Non-maximum suppression."""

import numpy as np
from numpy.typing import NDArray

# As many boxes as one integer has bits.
_BLOCK = 64
_BITS = np.uint64(1) << np.arange(_BLOCK, dtype=np.uint64)


def suppress(
    boxes: NDArray[np.float32],
    classes: NDArray[np.intp] | None,
    iou_threshold: float,
    limit: int | None = None,
) -> NDArray[np.intp]:
    """Positions of the first `limit` boxes that overlap no earlier survivor by more than that.

    `boxes` are (x0, y0, x1, y1), best first. With `classes`, only boxes of one class compete.
    """
    x0, y0, x1, y1 = boxes.T
    groups = np.zeros(len(boxes)) if classes is None else classes
    columns = np.array([x0, y0, x1, y1, (x1 - x0) * (y1 - y0), groups], np.float32)
    waiting = np.arange(len(boxes))
    kept: list[int] = []
    # The best block is settled first, and its few survivors then remove most of the rest.
    while len(waiting) and (limit is None or len(kept) < limit):
        block, waiting = waiting[:_BLOCK], waiting[_BLOCK:]
        rivals = columns.take(block, axis=1)
        survivors = _survivors(_overlapping(rivals, rivals, iou_threshold))
        kept += block[survivors].tolist()
        if len(waiting):
            winners, rest = rivals.take(survivors, axis=1), columns.take(waiting, axis=1)
            waiting = waiting[~_overlapping(winners, rest, iou_threshold).any(axis=0)]
    return np.array(kept[:limit], np.intp)


def _overlapping(
    first: NDArray[np.float32], second: NDArray[np.float32], iou_threshold: float
) -> NDArray[np.bool_]:
    a, b = first[:, :, None], second[:, None, :]
    sides = np.minimum(a[2:4], b[2:4])
    sides -= np.maximum(a[:2], b[:2])
    # One negative side makes the product negative, which is no overlap either.
    shared = np.maximum(sides[0], 0) * sides[1]
    result: NDArray[np.bool_] = shared > iou_threshold * (a[4] + b[4] - shared)
    result &= a[5] == b[5]
    return result


def _survivors(overlapping: NDArray[np.bool_]) -> list[int]:
    survivors, beaten = [], 0
    for position, beats in enumerate((overlapping @ _BITS[: len(overlapping)]).tolist()):
        if not beaten >> position & 1:
            survivors.append(position)
            beaten |= beats
    return survivors
