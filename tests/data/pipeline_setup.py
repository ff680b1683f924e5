"""Tiny records and configs."""

import threading

import numpy as np

from edgetask.data.records import encode_example, write_records
from tests.media.pictures import encoded

SIDES = ("ymin", "xmin", "ymax", "xmax")


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def example(name, picture=None, boxes=((0.25, 0.25, 0.5, 0.75),), more=None):
    features = {
        "image/encoded": picture or encoded(noise(6, 8)),
        "image/source_id": str(name),
        "image/object/class/label": list(range(1, len(boxes) + 1)),
    }
    for side, values in zip(SIDES, np.reshape(boxes, (-1, 4)).astype(float).T, strict=True):
        features[f"image/object/bbox/{side}"] = values
    return encode_example(features | (more or {}))


def write_setup(
    folder,
    records,
    *,
    shards=1,
    reader="shuffle: false num_epochs: 1",
    train="",
    steps=(),
    resizer="identity_resizer {}",
    architecture="center_net",
    extractor='type: "hourglass_104"',
):
    """The path of a config that, by default, leaves pixels as they are."""
    records = [example(n) for n in range(records)] if isinstance(records, int) else records
    write_records(folder / f"data@{shards}", records)
    augmentations = "".join(f"data_augmentation_options {{ {step} }}\n" for step in steps)
    readers = f"""{{ tf_record_input_reader {{ input_path: "data-*" }}
        include_source_id: true max_number_of_boxes: 3 {reader} }}"""
    path = folder / "pipeline.config"
    path.write_text(f"""
        model {{ {architecture} {{
          num_classes: 3 image_resizer {{ {resizer} }} feature_extractor {{ {extractor} }}
        }} }}
        train_config {{ batch_size: 1 {train} {augmentations} }}
        train_input_reader {readers}
        eval_input_reader {readers}
    """)
    return path


def sources(batches):
    return [int(name) for features, _ in batches for name in features["source_id"]]


def threads_end():
    threads = [thread for thread in threading.enumerate() if thread.name == "edgetask-input"]
    for thread in threads:
        thread.join(20)
    return not any(thread.is_alive() for thread in threads)
