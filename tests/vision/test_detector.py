"""What holds for every layout: results, options, and the real models."""

import json
import pickle
import sys

import numpy as np
import pytest
from PIL import Image

import edgetask
from edgetask import InputError, ModelError, ObjectDetector
from edgetask.model.metadata import (
    AssociatedFile,
    FileType,
    ProcessUnit,
    ScoreCalibrationOptions,
    ScoreThresholdingOptions,
    TensorMetadata,
)
from edgetask.results.detections import Detection
from edgetask.vision.detection.suppression import suppress
from tests.vision import tiny_detectors as tiny

IMAGE = np.zeros((200, 400, 3), np.uint8)
BOX = (0.25, 0.25, 0.5, 0.5)


def iou(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / (sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (a, b)) - shared)


def detect(objects=tiny.OBJECTS, **options):
    return ObjectDetector(tiny.detector(objects), **options).detect(IMAGE)


def test_rows_and_columns():
    found = edgetask.load(tiny.detector(tiny.OBJECTS[::-1])).detect(IMAGE)
    assert found[0] == Detection(1, "dog", float(np.float32(0.9)), (50, 50, 200, 125), "dog")
    assert list(found) == [found[0], found[-1]]
    assert list(found[1:]) == [found[1]]
    assert (found.boxes.dtype, found.scores.dtype) == (np.float32, np.float32)
    assert (found.labels, found.image_size) == (tiny.LABELS, (400, 200))
    assert repr(found[:1]) == "Detections(dog 0.900 at (50, 50, 200, 125))"
    plain = found.to_dict()
    assert json.loads(json.dumps(plain)) == plain
    assert (plain["image_size"], plain["detections"][1]["box"]) == ([400, 200], [250, 75, 350, 150])
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(ValueError, match="read-only"):
        found.boxes[0, 0] = 1


def test_an_empty_result_keeps_its_shapes():
    found = detect([], iou_threshold=0.5)
    assert (found.boxes.shape, found.scores.shape, list(found)) == ((0, 4), (0,), [])


def test_supervision_is_named_when_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(ImportError, match="pip install supervision"):
        detect().to_supervision()


def test_boxes_are_clipped_and_those_outside_do_not_count():
    objects = [(0, 0.9, (1.1, 0, 1.5, 1)), (1, 0.8, (-0.5, 0.5, 0.5, 1.5))]
    assert detect(objects, top_k=1).boxes.tolist() == [[0, 100, 200, 200]]


def test_boxes_are_in_the_upright_photo(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(IMAGE).save(tmp_path / "turned.jpg", exif=exif)
    found = ObjectDetector(tiny.detector()).detect(tmp_path / "turned.jpg")
    assert found.image_size == (200, 400)
    tiny.assert_found(found, size=(200, 400))


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, ["cat", "dog"]),
        ({"min_score": 0}, ["cat", "dog", "bird"]),
        ({"min_score": 0.7}, ["cat"]),
        ({"top_k": 1, "deny": ["cat"]}, ["dog"]),
        ({"allow": "bird", "min_score": 0.1}, ["bird"]),
        ({"labels": ["a", "b", "c"]}, ["a", "b"]),
    ],
)
def test_filters(options, labels):
    found = detect([(0, 0.7, BOX), (1, 0.3, BOX), (2, 0.29, BOX)], **options)
    assert [each.label for each in found] == labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow": ["dgo"]}, "Did you mean 'dog'"),
        ({"iou_threshold": 45}, "iou_threshold to be a number from 0 to 1"),
        ({"layout": "yolo11"}, "YOLO11 is 'yolov8'"),
        ({"layout": 5}, "Expected layout"),
        ({"top_k": 0}, "top_k"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        detect(**options)


def test_iou_threshold_thins_a_model_that_suppresses_by_itself():
    objects = [(0, 0.9, BOX), (0, 0.8, BOX), (1, 0.7, BOX)]
    assert len(detect(objects)) == 3
    assert detect(objects, iou_threshold=0.5).indices.tolist() == [0, 1]


def with_score_units(options, calibration=b""):
    values = AssociatedFile("fit.csv", type=FileType.TENSOR_AXIS_SCORE_CALIBRATION)
    score = TensorMetadata(
        "score", process_units=(ProcessUnit(options),), associated_files=(values,)
    )
    files = {"labels.txt": b"cat\ndog\nbird", "fit.csv": calibration}
    return tiny.four_output_graph()[0].to_bytes(tiny.ssd_metadata(score=score), files)


def test_the_metadata_threshold_yields_to_the_keyword():
    model = with_score_units(ScoreThresholdingOptions(0.8))
    assert len(ObjectDetector(model).detect(IMAGE)) == 1
    assert len(ObjectDetector(model, min_score=0).detect(IMAGE)) == 2


def test_calibration_comes_before_the_threshold():
    model = with_score_units(ScoreCalibrationOptions(), b"1,0,0\n1,0,0\n1,5,0")
    found = ObjectDetector(model, min_score=0.8).detect(IMAGE)
    assert [(each.label, each.score) for each in found] == [("bird", pytest.approx(0.952574))]


def test_many_and_pickling():
    detector = pickle.loads(pickle.dumps(ObjectDetector(tiny.detector(), top_k=1)))
    results = detector.detect_many([IMAGE, IMAGE[:50]])
    assert [(len(each), each.image_size) for each in results] == [(1, (400, 200)), (1, (400, 50))]
    with pytest.raises(InputError, match="call detect"):
        detector.detect_many(IMAGE)


@pytest.mark.parametrize(
    ("shape", "task"),
    [((1, 10), "ImageClassifier"), ((1, 128, 128), "ImageSegmenter"), ((1, 1, 17, 3), "Pose")],
)
def test_another_kind_of_model_is_named(shape, task):
    with pytest.raises(ModelError, match=f"a model for {task}"):
        ObjectDetector(tiny.yolo(np.zeros(shape)))


@pytest.mark.parametrize("by_class", [True, False])
@pytest.mark.parametrize("threshold", [0, 0.3, 0.7, 1])
def test_suppression_equals_its_definition(by_class, threshold):
    random = np.random.default_rng(0)
    origins = random.integers(0, 60, (400, 2))
    boxes = np.hstack([origins, origins + random.integers(20, 40, (400, 2))]).tolist()
    classes = random.integers(0, 3, 400) if by_class else None
    kept = []
    for i, box in enumerate(boxes):
        rivals = [k for k in kept if not by_class or classes[k] == classes[i]]
        if all(iou(box, boxes[k]) <= threshold + 1e-6 for k in rivals):
            kept.append(i)
    assert suppress(np.float32(boxes), classes, threshold + 1e-6).tolist() == kept
    assert suppress(np.float32(boxes), classes, threshold + 1e-6, 3).tolist() == kept[:3]


def task_library_cases(reference):
    cases = json.loads((reference / "task_library.json").read_text())["cases"]
    return [case for case in cases if case["task"] == "ObjectDetector"]


def assert_agrees(found, case):
    for wanted in case["expected"]:
        match = max(found, key=lambda each, box=wanted["box"]: iou(each.box, box))
        assert (match.index, match.label) == (wanted["index"], wanted["label"])
        assert iou(match.box, wanted["box"]) > 0.8
        assert match.score == pytest.approx(wanted["score"], abs=0.08)


@pytest.mark.parametrize("number", [0, 1])
def test_the_task_library_cases(reference, number):
    case = task_library_cases(reference)[number]
    with edgetask.load(reference / case["model"], min_score=0.4) as detector:
        assert_agrees(detector.detect(reference / case["input"]), case)


@pytest.mark.parametrize(
    "labels",
    [
        "labels/coco_labels.txt",
        "labels/ssd_labelmap.txt",
        "detection/public/mscoco_label_map.pbtxt",
    ],
)
def test_the_bare_ssd_with_a_label_file(reference, labels):
    case = task_library_cases(reference)[0]
    model = reference / "models/ssd_mobilenet_v1.tflite"
    with ObjectDetector(model, labels=reference / labels, min_score=0.4) as detector:
        assert len(detector.labels) == 90
        assert_agrees(detector.detect(reference / case["input"]), case)


def test_the_bare_ssd_refuses_other_labels(reference):
    model = reference / "models/ssd_mobilenet_v1.tflite"
    with pytest.raises(ModelError, match="90 classes, got 1001"):
        ObjectDetector(model, labels=reference / "labels/imagenet_labels.txt")
