import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from edgetask.data.datasets.detection import pictures, read_boxes
from edgetask_converters.datasets import write_dataset
from tests.data.datasets import samples
from tests.data.datasets.samples import BOXES, boxes_of, picture, put

FORMATS = list(samples.WRITERS)


@pytest.mark.parametrize("to", FORMATS)
def test_coco16_survives_a_round_trip(reference, tmp_path, to):
    source = reference / "coco16" / "instances.json"
    write_dataset(read_boxes(source), tmp_path / "there", to)
    write_dataset(read_boxes(tmp_path / "there"), tmp_path / "back", "coco")
    before, after = COCO(source), COCO(tmp_path / "back" / "instances.json")
    assert [c["name"] for c in after.cats.values()] == [c["name"] for c in before.cats.values()]
    assert to == "yolo" or list(after.cats) == list(before.cats)
    ids = {image["file_name"]: key for key, image in after.imgs.items()}
    assert len(ids) == len(before.imgs) == 16
    for key, image in before.imgs.items():
        name = image["file_name"]
        copy = tmp_path / "back" / "images" / name
        assert copy.read_bytes() == (source.parent / "images" / name).read_bytes()
        old = [box for box in before.imgToAnns[key] if to != "yolo" or not box["iscrowd"]]
        for was, now in zip(old, after.imgToAnns[ids[name]], strict=True):
            assert after.cats[now["category_id"]]["name"] == before.cats[was["category_id"]]["name"]
            assert now["bbox"] == pytest.approx(was["bbox"], abs=0.001)
            assert now["iscrowd"] == was["iscrowd"]
            if to in ("coco", "tfrecord"):
                assert (now["image_id"], now["area"]) == (key, pytest.approx(was["area"], abs=0.01))


@pytest.mark.parametrize("to", FORMATS)
def test_odd_names_survive_and_stay_inside_the_folder(tmp_path, to):
    document, label = samples.coco_document(), 'é <b> & "q" \\n: #1'
    document["categories"][1]["name"] = label
    document["images"][1]["file_name"] = "../other/A.png"
    put(tmp_path / "in" / "other" / "A.png", picture(kind="PNG"))
    write_dataset(read_boxes(samples.coco(tmp_path / "in", document)), tmp_path / "out", to)
    expected = {"a.jpg": [(label, BOXES["a.jpg"][0][1]), BOXES["a.jpg"][1]], "A-2.png": []}
    assert boxes_of(read_boxes(tmp_path / "out")) == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_voc_and_yolo_files_hold_their_formats_numbers(tmp_path):
    dataset = read_boxes(samples.coco(tmp_path / "in"))
    for to in ("voc", "yolo"):
        write_dataset(dataset, tmp_path / to, to)
    box = ElementTree.parse(tmp_path / "voc" / "Annotations" / "a.xml").find("object/bndbox")
    assert {s.tag: s.text for s in box} == {
        "xmin": "26",
        "ymin": "26",
        "xmax": "100",
        "ymax": "62.5",
    }
    rows = np.loadtxt(tmp_path / "yolo" / "labels" / "a.txt").tolist()
    assert rows == [[1, 0.3125, 0.4375, 0.375, 0.375], [0, 0.85, 0.3, 0.2, 0.4]]


@pytest.mark.parametrize("to", FORMATS)
def test_a_rotated_photo_is_saved_upright(tmp_path, to):
    data = picture(orientation=6, box=(150, 10, 190, 50))
    dataset = read_boxes(samples.tfrecord(tmp_path, {"image/encoded": data}))
    assert write_dataset(dataset, tmp_path / "out", to) == ["Rotated photos, saved upright: 1."]
    image, data = next(pictures(read_boxes(tmp_path / "out").images))
    stored = Image.open(io.BytesIO(data))
    assert (stored.size, dict(stored.getexif())) == ((100, 200), {})
    white = stored.convert("L").point(lambda value: 255 * (value > 127)).getbbox()
    assert image.boxes[1].corners == pytest.approx(white, abs=0.001)


def test_changes_are_made_and_told(tmp_path):
    document = samples.coco_document()
    document["categories"][0]["id"] = 0
    document["annotations"][1] |= {"category_id": 0, "bbox": [150, -10, 60, 40]}
    changes = write_dataset(read_boxes(samples.coco(tmp_path, document)), tmp_path / "out", "coco")
    assert changes == ["Boxes cut to the image: 1.", "Class ids raised by one, to start at 1: 2."]
    box = json.loads((tmp_path / "out" / "instances.json").read_text())["annotations"][1]
    assert (box["category_id"], box["bbox"]) == (1, [150, 0, 50, 30])


def test_a_label_map_fixes_the_ids(tmp_path):
    classes = put(tmp_path / "ids.pbtxt", 'item { id: 9 name: "cat" } item { id: 3 name: "dog" }')
    dataset = read_boxes(samples.voc(tmp_path / "in"), classes=classes)
    write_dataset(dataset, tmp_path / "out", "tfrecord", shards=2)
    (tmp_path / "out" / "label_map.pbtxt").unlink()
    assert read_boxes(tmp_path / "out" / "data.tfrecord@2").classes == {"dog": 3, "cat": 9}


def test_nothing_is_overwritten_or_left_half_written(tmp_path):
    source = samples.coco(tmp_path / "in")
    dataset = read_boxes(source)
    for target in (source, source.parent):
        with pytest.raises(FileExistsError):
            write_dataset(dataset, target, "coco")
    (tmp_path / "in" / "images" / "b.jpg").unlink()
    with pytest.raises(FileNotFoundError):
        write_dataset(dataset, tmp_path / "out", "voc")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
