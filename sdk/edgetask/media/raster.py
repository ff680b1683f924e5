"""Decoded pixels, read a few rows at a time so that nothing is converted at full size."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.errors import InputError

Pixels = NDArray[np.uint8]

MAX_PIXELS = 250_000_000
_BAND_PIXELS = 1 << 17
# Resampling and colour conversion leave floats a little outside their range.
_FLOAT_SLACK = 0.01


class Raster(ABC):
    """Rows of pixels as they are stored. `colours` names the channels that hold R, G and B."""

    width: int
    height: int
    colours: tuple[int, int, int]

    @abstractmethod
    def read(self, rows: slice, columns: slice) -> Pixels:
        """A rectangle as rows x columns x channels; it may be a view of the caller's array."""

    def bands(self, top: int, bottom: int) -> Iterator[slice]:
        step = max(2, _BAND_PIXELS // self.width // 2 * 2)
        return (slice(start, min(start + step, bottom)) for start in range(top, bottom, step))

    def copy_rgb(self, target: Pixels) -> None:
        for rows in self.bands(0, self.height):
            copy_colours(self.read(rows, slice(0, self.width)), self.colours, target[rows])


def copy_colours(pixels: Pixels, colours: tuple[int, ...], target: Pixels) -> None:
    if colours == tuple(range(pixels.shape[2])):
        target[...] = pixels
        return
    # NumPy is several times faster with one long loop a channel than with many loops of three.
    for index, channel in enumerate(colours):
        target[..., index] = pixels[..., channel]


def to_uint8(samples: NDArray[Any]) -> Pixels:
    """Floats and booleans span 0..1; integers wider than a byte span 0..65535."""
    if samples.dtype == np.uint8:
        return samples
    scaled = samples.astype(np.float32)
    scaled *= 255 if samples.dtype.kind in "fb" else 1 / 257
    scaled += 0.5
    return scaled.clip(0, 255, out=scaled).astype(np.uint8)


def check_float_range(samples: NDArray[Any]) -> None:
    low, high = float(samples.min()), float(samples.max())
    if np.isnan(low):
        raise InputError("Expected pixel values in 0..1, got NaN. Replace it: numpy.nan_to_num.")
    if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
        raise InputError(
            f"Expected a float image with values in 0..1, got {low:g}..{high:g}. "
            "Divide values of 0..255 by 255, and leave normalising to mean= and std=."
        )


def check_size(width: int, height: int, name: str) -> None:
    if width < 1 or height < 1:
        raise InputError(
            f"Expected an image, but {name} is empty ({width}x{height} pixels). "
            "Check the crop or the capture that made it."
        )
    if width * height > MAX_PIXELS:
        raise InputError(
            f"Expected at most {MAX_PIXELS // 10**6} megapixels, but {name} has "
            f"{width}x{height}. Scale it down or cut it into tiles."
        )
