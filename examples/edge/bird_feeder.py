"""Watch a bird feeder: find the birds, name each one's species, and save the picture."""

import argparse
import math
import re
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
from camera import SOURCES, watch

import edgetask
from edgetask import ops
from edgetask.media import read_image
from edgetask.media.drawing import save_picture


def name_birds(classifier, frame, birds):
    """The best species for each detected bird."""
    # CropAndResize takes (y0, x0, y1, x1), where 0 is the image's first pixel and 1 its last.
    last_pixel = np.subtract(birds.image_size * 2, 1)
    boxes = ((birds.boxes - [0, 0, 1, 1]) / last_pixel)[:, [1, 0, 3, 2]]
    size = classifier.input_spec.height, classifier.input_spec.width
    crops = ops.crop_and_resize(read_image(frame), boxes, [0] * len(boxes), size)
    return [result[0] for result in classifier.classify_many(np.rint(crops).astype(np.uint8))]


def main(options):
    last_saved = {}
    with (
        edgetask.ObjectDetector(options.detector, allow=["bird"], min_score=0.4) as detector,
        edgetask.ImageClassifier(options.classifier) as classifier,
        watch(detector, options.source) as stream,
    ):
        for seen in stream:
            if not seen.result:
                continue
            for species in name_birds(classifier, seen.frame, seen.result):
                sure = species.score >= options.min_score and species.label != "background"
                name = species.label if sure else "unknown"
                if seen.timestamp - last_saved.get(name, -math.inf) < options.pause:
                    continue
                last_saved[name] = seen.timestamp
                safe_name = re.sub(r"\W+", "-", name).strip("-")
                path = options.output / f"{datetime.now():%Y%m%d-%H%M%S-%f}-{safe_name}.jpg"
                save_picture(edgetask.draw(seen.frame, seen.result), path)
                print(f"{name}\t{species.score:.2f}\t{path}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", help="a detector with the class 'bird'")
    parser.add_argument("classifier", help="a classifier of species")
    parser.add_argument("source", help=SOURCES)
    parser.add_argument("--output", type=Path, default="birds", help="the folder for pictures")
    parser.add_argument("--min-score", type=float, default=0.3, help="to believe a species")
    parser.add_argument("--pause", type=float, default=60, help="seconds between two of a species")
    try:
        main(parser.parse_args())
    except (edgetask.EdgeTaskError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        pass
