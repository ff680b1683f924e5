"""Whatever the caller has, as one kind of opened image."""

import io
import os
import threading
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from edgetask.errors import InputError
from edgetask.media.arrays import array_raster, check_pixel_format
from edgetask.media.raster import Pixels, Raster

if TYPE_CHECKING:
    from PIL.Image import Image

    from edgetask.media.decoding import Jpeg

ImageSource: TypeAlias = Union[
    str,
    os.PathLike[str],
    bytes,
    bytearray,
    memoryview,
    IO[bytes],
    NDArray[Any],
    "Image",
    "OpenedImage",
]


class OpenedImage:
    """An image from `open_image`."""

    def __init__(self, content: "Raster | Jpeg", orientation: int = 1) -> None:
        self._content = content
        self._lock = threading.Lock()
        self._transposed = orientation > 4
        self._mirrored = orientation in (2, 3, 6, 7)
        self._flipped = orientation in (3, 4, 7, 8)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright image."""
        width, height = self._content.width, self._content.height
        return (height, width) if self._transposed else (width, height)

    def _as_stored(self, upright: Pixels) -> Pixels:
        view = upright[:: -1 if self._flipped else 1, :: -1 if self._mirrored else 1]
        return view.swapaxes(0, 1) if self._transposed else view


def open_image(source: ImageSource, *, pixel_format: str = "rgb") -> OpenedImage:
    """Check `source` and learn its size. `pixel_format` says how an array is laid out."""
    check_pixel_format(pixel_format)
    if isinstance(source, OpenedImage):
        return source
    if isinstance(source, np.ndarray):
        return OpenedImage(array_raster(np.asarray(source), pixel_format))

    from edgetask.media import decoding

    if isinstance(source, decoding.Image.Image):
        return OpenedImage(*decoding.open_pillow(source, "the PIL image"))
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return OpenedImage(*decoding.open_file(file, os.fspath(source)))
    if isinstance(source, bytes | bytearray | memoryview):
        return OpenedImage(*decoding.open_file(io.BytesIO(source), "the data"))
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        return OpenedImage(*decoding.open_file(source, "the file"))
    raise InputError(f"Expected an image, got {type(source).__name__}.")


def read_image(source: ImageSource, *, pixel_format: str = "rgb") -> Pixels:
    """The whole image, upright, as a new uint8 array of height x width x RGB."""
    image = open_image(source, pixel_format=pixel_format)
    width, height = image.size
    rgb = np.empty((height, width, 3), np.uint8)
    content = image._content
    (content if isinstance(content, Raster) else content.decode(1)).copy_rgb(image._as_stored(rgb))
    return rgb
