"""Samples of a dataset as pictures with their boxes drawn in."""

import itertools
import os
from collections.abc import Iterable, Iterator
from random import Random

import numpy as np
from PIL import Image, ImageDraw

from edgetask.data.datasets.boxes import BoxDataset
from edgetask.data.datasets.detection import pictures
from edgetask.data.pipeline.preview import Sample, augment
from edgetask.errors import InputError
from edgetask.media import read_image
from edgetask.media.drawing import save_picture, tags
from edgetask.media.drawing.lettering import first_writable, lettering, line_height
from edgetask_converters.datasets.folder import new_folder


def dataset_samples(
    dataset: BoxDataset, count: int, seed: int | None, *, augmented: bool
) -> Iterator[Sample]:
    """Up to `count` images, picked at random."""
    random, total = Random(seed), len(dataset.images)
    chosen = sorted(random.sample(range(total), min(count, total)))
    for image, data in pictures(dataset.images[position] for position in chosen):
        boxes = np.array([box.corners for box in image.boxes], np.float32).reshape(-1, 4)
        sample = Sample(read_image(data), boxes, [box.label for box in image.boxes])
        yield augment(*sample, seed=random.getrandbits(32)) if augmented else sample


def write_previews(samples: Iterable[Sample], count: int, output: str | os.PathLike[str]) -> int:
    """Fill the new folder `output` with up to `count` pictures, and say how many."""
    written, classes = 0, dict[str, int]()
    with new_folder(output) as folder:
        for written, sample in enumerate(itertools.islice(samples, count), 1):
            save_picture(_drawn(sample, classes), folder / f"sample-{written:03}.jpg")
        if not written:
            raise InputError("Expected at least one usable image to draw, got none.")
    return written


def _drawn(sample: Sample, classes: dict[str, int]) -> Image.Image:
    """Boxes with their names alone: unlike detections, they have no scores."""
    picture = Image.fromarray(sample.image).copy()
    pen, size = ImageDraw.Draw(picture), tags.text_size(picture)
    labels, corners = [], []
    for box, name in zip(sample.boxes.tolist(), sample.names, strict=True):
        # A class keeps its number, and so its colour, from one picture to the next.
        number = classes.setdefault(name, len(classes))
        colour, (x0, y0, x1, y1) = tags.class_colour(number), map(round, box)
        pen.rectangle((x0, y0, x1, y1), None, colour, tags.line_width(picture))
        ink = lettering(first_writable((name[:40], f"class {number}")), size)
        label = Image.new("RGB", (ink.width + 4, line_height(size)), tags.CHARCOAL)
        label.paste(tags.WHITE, (2, (label.height - ink.height) // 2), ink)
        labels.append(label)
        corners.append([(x0, y0 - label.height), (x0, y0), (x0, y1)])
    tags.paste_near(picture, labels, corners)
    return picture
