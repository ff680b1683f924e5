"""Samples of a dataset as pictures with their boxes drawn in."""

import itertools
import os
from collections.abc import Iterable, Iterator
from random import Random

import numpy as np

from edgetask.data.datasets.boxes import BoxDataset
from edgetask.data.datasets.detection import pictures
from edgetask.data.pipeline.preview import Sample, augment
from edgetask.errors import InputError
from edgetask.media import read_image
from edgetask.media.drawing import draw
from edgetask.results.detections import Detections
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
        for written, (pixels, boxes, names) in enumerate(itertools.islice(samples, count), 1):
            # A class keeps its number, and so its colour, from one picture to the next.
            indices = np.array([classes.setdefault(name, len(classes)) for name in names], np.intp)
            scores, labels = np.ones(len(names), np.float32), tuple(classes)
            size = (pixels.shape[1], pixels.shape[0])
            picture = draw(pixels, Detections(boxes, scores, indices, labels, labels, size))
            picture.save(folder / f"sample-{written:03}.jpg", quality=90)
        if not written:
            raise InputError("Expected at least one usable image to draw, got none.")
    return written
