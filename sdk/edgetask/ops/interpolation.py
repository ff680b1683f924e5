"""Bilinear sampling in NumPy, with TensorFlow's arithmetic: across first, then down, in float32."""

from typing import NamedTuple

import numpy as np

from edgetask.ops.checks import Array

# Output values made at a time, so that the temporaries stay in the processor's cache.
_BLOCK_ITEMS = 48_000
# NumPy 2 copies single numbers without calling memmove, which beats copying whole pixels.
_TAKES_NUMBERS_FAST = int(np.__version__.partition(".")[0]) >= 2


class Taps(NamedTuple):
    """For each output position on one axis: the two pixels to blend, and the second's share."""

    low: Array
    high: Array
    weight: Array

    @classmethod
    def at(cls, positions: Array, size: int) -> "Taps":
        floor = np.floor(positions)
        low = np.minimum(np.maximum(floor.astype(np.intp), 0), size - 1)
        high = np.minimum(np.ceil(positions).astype(np.intp), size - 1)
        return cls(low, high, positions - floor)


class _Columns:
    """Picks the same columns from many rows."""

    def __init__(self, columns: Array, channels: int) -> None:
        self._by_number = _TAKES_NUMBERS_FAST and channels == 3
        self._index = columns
        if self._by_number:
            self._index = (columns * channels + np.arange(channels)[:, None]).T.ravel()

    def of(self, rows: Array) -> Array:
        """[rows, width, channels] to [rows, columns * channels]."""
        source = rows.reshape(len(rows), -1) if self._by_number else rows
        # The indices are in range; this mode checks them fastest.
        return source.take(self._index, 1, mode="wrap").reshape(len(rows), -1)


def sample_bilinear(image: Array, rows: Taps, columns: Taps, out: Array) -> None:
    """Fill `out` [rows, columns, channels] from `image` [height, width, channels]."""
    height, width, channels = out.shape
    if rows.low[0] > rows.low[-1] or rows.high[0] > rows.high[-1]:
        rows, out = Taps(*(each[::-1] for each in rows)), out[::-1]
    needed = np.zeros(len(image), bool)
    needed[rows.low] = needed[rows.high] = True
    span = np.arange(rows.low[0], rows.high[-1] + 1)
    # Blending a few rows in vain is cheaper than copying out the others.
    in_place = image.flags.c_contiguous and np.count_nonzero(needed) >= 0.75 * len(span)
    used = span if in_place else np.flatnonzero(needed)
    if not in_place:
        first = columns.low.min()
        image = image[:, first : columns.high.max() + 1]
        columns = columns._replace(low=columns.low - first, high=columns.high - first)
    top, bottom = used.searchsorted(rows.low), used.searchsorted(rows.high)
    left, right = _Columns(columns.low, channels), _Columns(columns.high, channels)
    step = max(1, _BLOCK_ITEMS // (width * channels))
    starts = np.arange(0, height, step)
    begins, ends = top[starts], bottom[np.minimum(starts + step, height) - 1] + 1
    # A whole block of weights is multiplied twice as fast as one row that is broadcast.
    across = np.tile(columns.weight.repeat(channels), ((ends - begins).max(), 1))
    with np.errstate(all="ignore"):
        for start, begin, end in zip(starts.tolist(), begins.tolist(), ends.tolist(), strict=True):
            block, picked = slice(start, start + step), used[begin:end]
            source = image[picked[0] : picked[-1] + 1] if in_place else image[picked]
            lines = _blend(left.of(source), right.of(source), across[: end - begin])
            lines = lines.reshape(-1, width, channels)
            upper, lower = lines.take(top[block] - begin, 0), lines.take(bottom[block] - begin, 0)
            _blend(upper, lower, rows.weight[block, None, None], out[block])


def _blend(low: Array, high: Array, weight: Array, out: Array | None = None) -> Array:
    """low + (high - low) * weight, overwriting `high`."""
    low, high = low.astype(np.float32, copy=False), high.astype(np.float32, copy=False)
    high -= low
    high *= weight
    blended: Array = np.add(high, low, out=high if out is None else out)
    return blended
