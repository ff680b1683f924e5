"""Images and camera frames in, model inputs out."""

from edgetask.media.arrays import PixelFormat
from edgetask.media.geometry import Placement
from edgetask.media.image import ImageSource, OpenedImage, open_image, prepare, read_image
from edgetask.media.spec import InputSpec

__all__ = [
    "ImageSource",
    "InputSpec",
    "OpenedImage",
    "PixelFormat",
    "Placement",
    "open_image",
    "prepare",
    "read_image",
]
