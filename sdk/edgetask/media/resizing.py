"""A box of a raster at another size, with the raster's own channels."""

import math

import numpy as np

from edgetask.media.bilinear import Pixels, taps
from edgetask.media.geometry import Box
from edgetask.media.raster import Raster


def resize(raster: Raster, box: Box, width: int, height: int, *, antialias: bool) -> Pixels:
    """The result may be a view of the caller's array."""
    x0, y0, x1, y1 = box
    left, top = math.floor(x0), math.floor(y0)
    if box == (left, top, left + width, top + height):
        return raster.read(slice(top, top + height), slice(left, left + width))
    if antialias:
        return _antialiased(raster, box, width, height)
    return raster.sample(taps(y0, y1, height), taps(x0, x1, width))


def _antialiased(raster: Raster, box: Box, width: int, height: int) -> Pixels:
    """Pillow's two passes, the first of them band by band."""
    from PIL import Image

    x0, y0, x1, y1 = box
    left, top, right, bottom = math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
    mode = {1: "L", 3: "RGB", 4: "RGBX"}[raster.channels]
    triangle = Image.Resampling.BILINEAR
    narrow = Image.new(mode, (width, bottom - top))
    for rows in raster.bands(top, bottom):
        pixels = np.ascontiguousarray(raster.read(rows, slice(left, right)))
        band = Image.frombuffer(mode, (right - left, len(pixels)), pixels, "raw", mode, 0, 1)
        band = band.resize((width, band.height), triangle, (x0 - left, 0, x1 - left, band.height))
        narrow.paste(band, (0, rows.start - top))
    resized = narrow.resize((width, height), triangle, (0, y0 - top, width, y1 - top))
    return np.atleast_3d(np.asarray(resized))
