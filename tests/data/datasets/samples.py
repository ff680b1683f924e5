"""One small detection dataset, spelt out by hand in each format."""

import io
import json

from PIL import Image

from edgetask.data.records import encode_example, write_records

SIZE = (200, 100)
CLASSES = ["cat", "dog"]
BOXES = {
    "a.jpg": [("dog", (25, 25, 100, 62.5)), ("cat", (150, 10, 190, 50))],
    "b.jpg": [],
}


def picture(size=SIZE, orientation=1, box=None, kind="JPEG"):
    """Black, with `box` white in the stored pixels."""
    image, file, exif = Image.new("RGB", size), io.BytesIO(), Image.Exif()
    if box:
        image.paste("white", box)
    exif[0x0112] = orientation
    image.save(file, kind, exif=exif)
    return file.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def coco_document():
    return {
        "images": [
            {"id": 7, "file_name": "a.jpg", "width": 200, "height": 100},
            {"id": 9, "file_name": "b.jpg", "width": 200, "height": 100},
        ],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 5, "bbox": [25, 25, 75, 37.5]},
            {"id": 2, "image_id": 7, "category_id": 2, "bbox": [150, 10, 40, 40]},
        ],
        "categories": [{"id": 2, "name": "cat"}, {"id": 5, "name": "dog"}],
    }


def coco(folder, document=None):
    for name in BOXES:
        put(folder / "images" / name, picture())
    return put(folder / "instances.json", json.dumps(document or coco_document()))


def xml(name, objects, size=SIZE):
    template = (
        "<object><name>{}</name><part><name>head</name></part><bndbox><xmin>{}</xmin>"
        "<ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    )
    return (
        f"<annotation><filename>{name}</filename><size><width>{size[0]}</width><height>{size[1]}"
        f"</height></size>{''.join(template.format(*each) for each in objects)}</annotation>"
    )


def voc(folder):
    for name in BOXES:
        put(folder / "JPEGImages" / name, picture())
    objects = [("dog", 26, 26, 100, 62.5), ("cat", 151, 11, 190, 50)]
    put(folder / "Annotations" / "a.xml", xml("a.jpg", objects))
    put(folder / "Annotations" / "b.xml", xml("b.jpg", []))
    return folder


def yolo(folder, split=""):
    for name in BOXES:
        put(folder / "images" / split / name, picture())
    put(folder / "labels" / split / "a.txt", "1 0.3125 0.4375 0.375 0.375\n0 0.85 0.3 0.2 0.4\n")
    put(folder / "classes.txt", "cat\ndog\n")
    return folder


def features():
    return {
        "image/encoded": picture(),
        "image/filename": "a.jpg",
        "image/object/bbox/xmin": [0.125, 0.75],
        "image/object/bbox/ymin": [0.25, 0.1],
        "image/object/bbox/xmax": [0.5, 0.95],
        "image/object/bbox/ymax": [0.625, 0.5],
        "image/object/class/text": ["dog", "cat"],
        "image/object/class/label": [5, 2],
    }


def tfrecord(folder, changes=None, name="val.record"):
    empty = {"image/encoded": picture(), "image/filename": "b.jpg"}
    write_records(folder / name, map(encode_example, [features() | (changes or {}), empty]))
    return folder / name


WRITERS = {"coco": coco, "voc": voc, "yolo": yolo, "tfrecord": tfrecord}


def boxes_of(dataset):
    return {
        image.name: [(box.label, tuple(round(v, 3) for v in box.corners)) for box in image.boxes]
        for image in dataset.images
    }


def kinds(dataset):
    return [problem.kind for problem in dataset.problems]
