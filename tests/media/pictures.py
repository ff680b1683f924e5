"""Test pictures, and textbook versions of what is done to them."""

import io

import numpy as np
from PIL import Image


def noise(width, height, channels=3):
    return np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)


def smooth(width, height):
    """Red rises to the right and green downwards, so a pixel's colour tells where it came from."""
    x, y = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)
    return np.rint(np.dstack([x, y, (1 - x) * y]) * 255).astype(np.uint8)


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, kind, **options
    )
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def bilinear(image, width, height, box=None):
    """Half-pixel bilinear in float64: linear interpolation along each axis in turn."""
    x0, y0, x1, y1 = box or (0, 0, image.shape[1], image.shape[0])
    for axis, start, stop, count in ((0, y0, y1, height), (1, x0, x1, width)):
        wanted = start + (np.arange(count) + 0.5) * (stop - start) / count
        inside = np.arange(int(start), int(np.ceil(stop)))

        def along(line, wanted=wanted, inside=inside):
            return np.interp(wanted, inside + 0.5, line[inside])

        image = np.apply_along_axis(along, axis, image)
    return image


def distance(ours, expected):
    assert np.shape(ours) == np.shape(expected)
    return np.abs(np.asarray(ours, np.float64) - np.asarray(expected)).max()
