"""Non-maximum suppression."""

import numpy as np
from numpy.typing import NDArray

# Boxes are compared a block at a time, which bounds memory and keeps the work in the cache.
_BLOCK = 128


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
    kept: list[int] = []
    for start in range(0, len(boxes), _BLOCK):
        block = np.arange(start, min(start + _BLOCK, len(boxes)))
        if kept:
            beaten = _overlapping(columns[:, kept], columns[:, block], iou_threshold)
            block = block[~beaten.any(axis=0)]
        rivals = columns[:, block]
        kept += block[_survivors(_overlapping(rivals, rivals, iou_threshold))].tolist()
        if limit is not None and len(kept) >= limit:
            break
    return np.array(kept[:limit], np.intp)


def _overlapping(
    first: NDArray[np.float32], second: NDArray[np.float32], iou_threshold: float
) -> NDArray[np.bool_]:
    a, b = np.ascontiguousarray(first)[:, :, None], np.ascontiguousarray(second)[:, None, :]
    sides = np.minimum(a[2:4], b[2:4])
    sides -= np.maximum(a[:2], b[:2])
    # One negative side makes the product negative, which is no overlap either.
    shared = np.maximum(sides[0], 0) * sides[1]
    result: NDArray[np.bool_] = shared > iou_threshold * (a[4] + b[4] - shared)
    return result & (a[5] == b[5])


def _survivors(overlapping: NDArray[np.bool_]) -> list[int]:
    survivors, beaten = [], np.zeros(len(overlapping), bool)
    for position in range(len(overlapping)):
        if not beaten[position]:
            survivors.append(position)
            beaten |= overlapping[position]
    return survivors
