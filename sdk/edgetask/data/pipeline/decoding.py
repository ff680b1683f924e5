"""From a tf.Example to a picture, its boxes and their classes."""

import contextlib
import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

from edgetask.data.pipeline.scene import Pixels, Scene
from edgetask.data.records import Example
from edgetask.errors import InputError
from edgetask.media.decoding import Jpeg, open_file
from edgetask.media.raster import MAX_PIXELS, copy_colours
from edgetask.model.label_map import LabelMapItem

_UNKNOWN = -1


class Classes:
    """Class ids from an example's text where there is a label map, else from its ids."""

    def __init__(self, items: Sequence[LabelMapItem]) -> None:
        by_name = {item.name: item.id for item in items if item.name}
        shown = {item.display_name: item.id for item in items if item.display_name}
        self._ids = by_name | {name: max(n, by_name.get(name, n)) for name, n in shown.items()}
        self._names = {item.id: item.display_name or item.name for item in reversed(items)}

    def ids(self, example: Example, prefix: str) -> NDArray[np.int64]:
        texts = example.strings(f"{prefix}/text") if self._ids else []
        if not texts:
            return example.integers(f"{prefix}/label")
        for text in set(texts) - self._ids.keys():
            warnings.warn(f"The label map has no class {text!r}; it is left out.", stacklevel=1)
        return np.array([self._ids.get(text, _UNKNOWN) for text in texts], np.int64)

    def name(self, number: int) -> str:
        return self._names.get(number, str(number))


def decode_scene(example: Example, classes: Classes) -> tuple[Scene, NDArray[np.int64]]:
    """The scene without NaN boxes and unknown classes, and the ids that its `rows` point into."""
    boxes, ids = example.boxes(), classes.ids(example, "image/object/class")
    if len(ids) != len(boxes):
        raise InputError(
            f"Expected a class for each of {len(boxes)} boxes, got {len(ids)}. Write "
            "image/object/class/label, or image/object/class/text and give a label map."
        )
    rows = np.flatnonzero((ids > _UNKNOWN) & ~np.isnan(boxes).any(axis=1))
    boxes = boxes[rows]
    wrong = (boxes[:, 2:] < boxes[:, :2]).any(axis=1) | np.isinf(boxes).any(axis=1)
    if wrong.any():
        raise InputError(
            f"Expected finite [ymin, xmin, ymax, xmax] with each min at most its max, got "
            f"{boxes[wrong][0]} for box {rows[wrong][0] + 1}. Correct the annotation."
        )
    encoded = example.blobs("image/encoded")
    if len(encoded) != 1:
        raise InputError(
            f"Expected one picture in image/encoded, got {len(encoded)}. "
            f"The record has: {', '.join(example.keys()[:20]) or 'nothing'}."
        )
    return Scene(decode_image(encoded[0]), boxes, rows), ids


def box_field(values: NDArray[Any], key: str, boxes: int, default: int) -> NDArray[Any]:
    if not len(values):
        return np.full(boxes, default)
    if len(values) != boxes:
        raise InputError(
            f"Expected {key} for each of {boxes} boxes or for none, got {len(values)} values."
        )
    return values


def decode_image(data: bytes) -> Pixels:
    """RGB as stored: boxes in records refer to that, whatever the EXIF orientation says."""
    # The usual case, in one call that lets other threads run. A fault is reported below.
    with contextlib.suppress(Exception):
        header = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        if header.mode == "RGB" and header.width * header.height <= MAX_PIXELS:
            return np.asarray(Image.frombytes("RGB", header.size, data, "jpeg", "RGB", ""))
    opened, _ = open_file(io.BytesIO(data), "image/encoded")
    raster = opened.decode(1) if isinstance(opened, Jpeg) else opened
    image = np.empty((raster.height, raster.width, 3), np.uint8)
    copy_colours(
        raster.read(slice(0, raster.height), slice(0, raster.width)), raster.colours, image
    )
    return image
