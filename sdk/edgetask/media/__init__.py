"""Images and camera frames in, model inputs out."""

from edgetask.media.image import ImageSource, OpenedImage, open_image, read_image

__all__ = ["ImageSource", "OpenedImage", "open_image", "read_image"]
