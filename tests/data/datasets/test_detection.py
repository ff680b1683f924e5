import io
import json

import pytest
from PIL import Image, ImageOps

from edgetask import InputError
from edgetask.data.datasets.detection import pictures, read_boxes
from tests.data.datasets import samples
from tests.data.datasets.samples import BOXES, boxes_of, kinds, picture, put


@pytest.mark.parametrize("name", samples.WRITERS)
def test_each_format_gives_the_same_boxes(tmp_path, name):
    for path in (samples.WRITERS[name](tmp_path), tmp_path):
        dataset = read_boxes(path)
        assert (dataset.format, dataset.problems) == (name, ())
        assert boxes_of(dataset) == BOXES
        assert list(dataset.classes) == samples.CLASSES
        assert [data for _, data in pictures(dataset.images[1:])] == [picture()]


def test_cocos_own_layout_and_other_tools_spelling(tmp_path):
    document = samples.coco_document()
    document["images"][1]["file_name"] = "C:\\Users\\me\\b.jpg"
    document["annotations"][0] |= {"image_id": "7", "category_id": 5.0}
    document["categories"].insert(0, {"id": 0, "name": "animals"})
    for name in BOXES:
        put(tmp_path / "val2017" / name, picture())
    path = tmp_path / "annotations" / "instances_val2017.json"
    dataset = read_boxes(put(path, json.dumps(document).encode("utf-16")))
    assert list(boxes_of(dataset).values()) == list(BOXES.values())
    assert (dataset.classes, dataset.problems) == ({"cat": 2, "dog": 5}, ())


@pytest.mark.parametrize(
    ("change", "kind", "usable"),
    [
        ({"bbox": [25, 25, -5, 10]}, "inverted box", False),
        ({"bbox": [300, 25, 5, 10]}, "box beyond the image", False),
        ({"bbox": [25, None, 5, 10]}, "unreadable", False),
        ({"bbox": [190, 25, 20, 10]}, "box partly outside", True),
        ({"bbox": [25, 25, 0, 10]}, "empty box", True),
        ({"category_id": 44}, "unknown class", True),
        ({"image_id": 44}, "missing file", True),
    ],
)
def test_a_bad_box_is_reported(tmp_path, change, kind, usable):
    document = samples.coco_document()
    document["annotations"][0] |= change
    dataset = read_boxes(samples.coco(tmp_path, document))
    assert kinds(dataset) == [kind]
    assert ("a.jpg" in boxes_of(dataset)) == usable


def test_a_bad_image_is_reported(tmp_path):
    path, image = samples.coco(tmp_path), tmp_path / "images" / "a.jpg"
    for content, kind in [(picture((100, 50)), "wrong size"), (picture()[:-150], "unreadable")]:
        put(image, content)
        assert kinds(read_boxes(path)) == [kind]
    (tmp_path / "images").rename(tmp_path / "elsewhere")
    assert kinds(read_boxes(path)) == ["missing file"] * 2
    assert list(boxes_of(read_boxes(path, images=tmp_path / "elsewhere"))) == ["b.jpg"]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_records_boxes_turn_with_the_photo(tmp_path, orientation):
    data = picture(orientation=orientation, box=(150, 10, 190, 50), kind="PNG")
    dataset = read_boxes(samples.tfrecord(tmp_path, {"image/encoded": data}))
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert boxes_of(dataset)["a.jpg"][1] == ("cat", upright.getbbox())
    assert (dataset.images[0].size, kinds(dataset)) == (upright.size, ["EXIF rotation"])


def test_a_stated_size_says_which_picture_was_labelled(tmp_path):
    put(tmp_path / "a.jpg", picture(orientation=6))
    as_drawn, turned = (10, 20, 30, 60), (40, 10, 80, 30)
    for size, exif, expected in [
        ((100, 200), None, as_drawn),
        ((200, 100), None, turned),
        ((0, 0), None, as_drawn),
        ((0, 0), "stored", turned),
    ]:
        put(tmp_path / "a.xml", samples.xml("a.jpg", [("cat", 11, 21, 30, 60)], size))
        assert boxes_of(read_boxes(tmp_path, exif=exif)) == {"a.jpg": [("cat", expected)]}


def test_voc_from_a_tool_that_counts_from_zero_and_was_renamed(tmp_path):
    put(tmp_path / "new.png", picture(kind="PNG"))
    text = '<?xml version="1.0" encoding="UTF-8"?>' + samples.xml(
        "old.jpg", [("é", 0, 5, 9, "9,5")]
    )
    put(tmp_path / "new.xml", text.encode("utf-16"))
    assert boxes_of(read_boxes(tmp_path)) == {"new.png": [("é", (0, 5, 9, 9.5))]}


def test_a_voc_list_picks_its_images(tmp_path):
    samples.voc(tmp_path)
    dataset = read_boxes(put(tmp_path / "ImageSets" / "Main" / "val.txt", "a  1\r\nc -1\r\n"))
    assert (boxes_of(dataset), kinds(dataset)) == ({"a.jpg": BOXES["a.jpg"]}, ["missing file"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_refused(tmp_path, encoding):
    text = '<!DOCTYPE annotation [<!ENTITY a "cat"><!ENTITY b "&a;&a;">]>'
    text += samples.xml("a.jpg", [("&b;", 1, 1, 5, 5)])
    put(samples.voc(tmp_path) / "Annotations" / "a.xml", text.encode(encoding))
    dataset = read_boxes(tmp_path)
    assert list(boxes_of(dataset)) == ["b.jpg"]
    assert "declares entities" in dataset.errors[0].detail


def test_yolo_splits_are_not_blended(tmp_path):
    samples.yolo(tmp_path, "train")
    samples.yolo(tmp_path, "val")
    with pytest.raises(InputError, match=r"several splits. Name one: .*images/train, "):
        read_boxes(tmp_path)
    assert boxes_of(read_boxes(tmp_path / "images" / "val")) == BOXES
    listed = read_boxes(put(tmp_path / "val.txt", "./images/val/a.jpg\n"))
    assert boxes_of(listed) == {"a.jpg": BOXES["a.jpg"]}


@pytest.mark.parametrize("names", ["[no, dog]", "\n  1: dog\n  0: no", "\n- 'no'\n- dog  # pet"])
def test_yolo_names_in_yaml(tmp_path, names):
    pytest.importorskip("yaml")
    (samples.yolo(tmp_path) / "classes.txt").unlink()
    path = put(tmp_path / "data.yaml", f"nc: 2\nnames: {names}\n")
    assert list(read_boxes(path).classes) == list(read_boxes(tmp_path).classes) == ["no", "dog"]


def test_yolo_problems(tmp_path):
    samples.yolo(tmp_path)
    put(tmp_path / "labels" / "a.txt", "2 0.5 0.5 0.1 0.1\n")
    put(tmp_path / "labels" / "b.txt", "0 0.5 0.5 0.1 0.1 0.93\n")
    put(tmp_path / "labels" / "c.txt", "0 0.5 0.5 0.1 0.1\n")
    assert kinds(read_boxes(tmp_path)) == ["missing file", "unknown class", "unreadable"]


def test_records_take_names_from_a_label_map(tmp_path):
    path = samples.tfrecord(tmp_path, {"image/object/class/text": []})
    assert kinds(read_boxes(path)) == ["unknown class"] * 2
    label_map = 'item { id: 2 name: "/m/1" display_name: "cat" } item { id: 5 name: "dog" }'
    put(tmp_path / "map.pbtxt", label_map)
    assert boxes_of(read_boxes(path)) == BOXES
    path = samples.tfrecord(tmp_path, {"image/object/class/text": ["emu", "/m/1"]})
    assert boxes_of(read_boxes(path))["a.jpg"] == BOXES["a.jpg"][1:]


def test_zero_based_ids_are_reported(tmp_path):
    path = samples.tfrecord(tmp_path, {"image/object/class/label": [1, 0]})
    assert kinds(read_boxes(path)) == ["zero-based ids"]


def test_a_cut_off_record_file_keeps_what_came_before(tmp_path):
    path = samples.tfrecord(tmp_path)
    dataset = read_boxes(put(path, path.read_bytes()[:-20]))
    assert list(boxes_of(dataset)) == ["a.jpg"]
    assert str(dataset.errors[0]).startswith(f"{path}: record 2: The file ends")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "[]", "no list of images"),
        ("a.json", '{"images": [{"id": 1}]}', "to have id and file_name"),
        ("a.json", '{"images": [{"id": 1, "file_name": null}]}', "to have id and file_name"),
        ("a.json", "{", "syntax error"),
        ("a.csv", "", "got the .csv file"),
        ("a.txt", "hello", "found no images with annotations"),
    ],
)
def test_other_files_are_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_boxes(put(tmp_path / name, content))
