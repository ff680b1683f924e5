"""TensorFlow's legacy bilinear resize, for a stream of pictures of ever new sizes.

ops.resize_bilinear would build a native graph for each size. This also reads crops, flips and
four-byte pixels in place, and makes few NumPy calls, since each hands Python's lock over.
It blends down before across, so its last digit can differ from ops.interpolation, which must
round as TensorFlow does.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from edgetask.data.pipeline.scene import Pixels, Window, packed

_Taps = tuple[NDArray[np.intp], NDArray[np.float32]]

# Source values blended at a time: a compromise between the cache and the number of calls.
_BLOCK_ITEMS = 100_000


def resize_part(image: Pixels, size: tuple[int, int], part: Window) -> Pixels:
    """The `part` of the picture resized to `size`, as float32, without computing the rest."""
    if abs(image.strides[1]) > 4 * image.itemsize or image.strides[2] != image.itemsize:
        image = packed(image)
    height, width, _ = image.shape
    step = image.strides[1] // image.itemsize
    rows, down = _row_taps(height, size[0], part.top, part.height)
    picks, across = _value_taps(width, size[1], part.left, part.width, step)
    length = (width - 1) * abs(step) + 3
    stored = image[:, ::-1] if step < 0 else image
    lines = as_strided(stored, (height, length), (image.strides[0], image.itemsize))
    resized = np.empty((len(rows), picks.shape[1]), np.float32)
    band = max(1, _BLOCK_ITEMS // max(length, picks.shape[1]))
    for start in range(0, len(resized), band):
        block = slice(start, start + band)
        pairs = lines[rows[block]].astype(np.float32, copy=False)
        # Unlike products and a sum, einsum makes one pass and no temporary.
        blended = np.einsum("yk,ykn->yn", down[block], pairs)
        # The indices are in range; this mode checks them fastest.
        np.einsum("ykn,kn->yn", blended.take(picks, 1, mode="wrap"), across, out=resized[block])
    return resized.reshape(len(resized), -1, 3)


@functools.lru_cache(maxsize=64)
def _row_taps(have: int, want: int, start: int, count: int) -> _Taps:
    """The two pixels round each sample and their weights, both samples x 2."""
    steps = np.arange(start, min(start + count, want), dtype=np.float32)
    share, whole = np.modf(steps * (np.float32(have) / np.float32(want)))
    pixels = np.minimum(whole.astype(np.intp)[:, None] + np.arange(2), have - 1)
    return pixels, np.stack([1 - share, share], axis=1)


@functools.lru_cache(maxsize=64)
def _value_taps(have: int, want: int, start: int, count: int, step: int) -> _Taps:
    """Likewise within a stored line whose pixels lie `step` apart, both 2 x values."""
    pixels, weights = _row_taps(have, want, start, count)
    places = (pixels.T if step > 0 else have - 1 - pixels.T) * abs(step)
    return (places[..., None] + np.arange(3)).reshape(2, -1), weights.T.repeat(3, axis=1)
