"""TensorFlow reads the records that `edgetask dataset convert` writes."""

import json

import numpy as np
import pytest

from tests.cli.running import edgetask
from tests.data.datasets import samples
from tests.peers.run import run_in

pytestmark = pytest.mark.peers

READ = """
import json, sys
import tensorflow as tf
kinds = {f"bbox/{side}": tf.float32 for side in ("xmin", "ymin", "xmax", "ymax")}
kinds |= {"class/text": tf.string, "class/label": tf.int64, "is_crowd": tf.int64}
spec = {f"image/object/{key}": tf.io.VarLenFeature(kind) for key, kind in kinds.items()}
spec |= {f"image/{key}": tf.io.FixedLenFeature((), tf.string) for key in ("encoded", "filename")}
images = {}
for record in tf.data.TFRecordDataset(tf.io.gfile.glob(sys.argv[1])):
    example = tf.io.parse_single_example(record, spec)
    pixels = tf.io.decode_image(example["image/encoded"], 3).numpy()
    found = {key: example[f"image/object/{key}"].values.numpy().tolist() for key in kinds}
    found["class/text"] = [text.decode() for text in found["class/text"]]
    rows, columns = (pixels[..., 0] > 127).nonzero()
    found["bright"] = [int(f(v)) for f in (min, max) for v in (columns, rows) if len(v)]
    images[example["image/filename"].numpy().decode()] = found | {"shape": pixels.shape}
print(json.dumps(images))
"""


def converted_and_read(source, output):
    done = edgetask("dataset", "convert", source, output, "--to", "tfrecord", "--shards", 2)
    assert done.returncode == 0, done.stderr
    return run_in("tensorflow", READ, output / "data.tfrecord-*")


def pixel_boxes(found):
    sides = [found[f"bbox/{side}"] for side in ("xmin", "ymin", "xmax", "ymax")]
    return np.transpose(sides) * np.tile(found["shape"][1::-1], 2)


def test_coco16(reference, tmp_path):
    source = reference / "coco16" / "instances.json"
    images, document = converted_and_read(source, tmp_path / "out"), json.loads(source.read_text())
    names = {each["id"]: each["name"] for each in document["categories"]}
    assert len(images) == 16
    for image in document["images"]:
        found = images[image["file_name"]]
        boxes = [box for box in document["annotations"] if box["image_id"] == image["id"]]
        assert found["shape"] == [image["height"], image["width"], 3]
        assert found["class/label"] == [box["category_id"] for box in boxes]
        assert found["class/text"] == [names[box["category_id"]] for box in boxes]
        assert found["is_crowd"] == [box["iscrowd"] for box in boxes]
        corners = [(x, y, x + w, y + h) for x, y, w, h in (box["bbox"] for box in boxes)]
        np.testing.assert_allclose(pixel_boxes(found), corners, atol=0.001)


def test_a_box_on_a_rotated_photo_stays_on_its_object(tmp_path):
    source = samples.voc(tmp_path / "in")
    photo = samples.picture(orientation=6, box=(150, 10, 190, 50))
    samples.put(source / "JPEGImages" / "a.jpg", photo)
    as_shown = samples.xml("a.jpg", [("cat", 51, 151, 90, 190)], size=(100, 200))
    samples.put(source / "Annotations" / "a.xml", as_shown)
    images = converted_and_read(source, tmp_path / "out")
    np.testing.assert_allclose(pixel_boxes(images["a.jpg"]), [[50, 150, 90, 190]], atol=0.001)
    assert images["a.jpg"]["bright"] == [50, 150, 89, 189]
    assert images["b.jpg"]["class/label"] == []
