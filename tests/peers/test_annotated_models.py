"""Bare models that we annotate give the same answers in Google's libraries."""

import pytest

import edgetask
from edgetask_converters import annotate
from tests import tiny
from tests.peers.run import run_in

pytestmark = pytest.mark.peers

SCRIPTS = {
    "task-library": """
import json, sys
from tflite_support.task import text, vision
task, model, given = sys.argv[1:]
if task == "text":
    rows = text.BertNLClassifier.create_from_file(model).classify(given).classifications
elif task == "classify":
    image = vision.TensorImage.create_from_file(given)
    rows = vision.ImageClassifier.create_from_file(model).classify(image).classifications
else:
    image = vision.TensorImage.create_from_file(given)
    rows = vision.ObjectDetector.create_from_file(model).detect(image).detections
best = max(rows[0].categories, key=lambda category: category.score)
print(json.dumps([best.category_name, best.score]))
""",
    "mediapipe": """
import json, sys
import mediapipe as mp
from mediapipe.tasks.python import text, vision
task, model, given = sys.argv[1:]
if task == "text":
    rows = text.TextClassifier.create_from_model_path(model).classify(given).classifications
elif task == "classify":
    image = mp.Image.create_from_file(given)
    rows = vision.ImageClassifier.create_from_model_path(model).classify(image).classifications
else:
    image = mp.Image.create_from_file(given)
    rows = vision.ObjectDetector.create_from_model_path(model).detect(image).detections
best = max(rows[0].categories, key=lambda category: category.score)
print(json.dumps([best.category_name, best.score]))
""",
}


@pytest.mark.parametrize("peer", SCRIPTS)
def test_a_float_classifier_with_calibration(reference, tmp_path, peer):
    (tmp_path / "calibration.csv").write_text("0.5,4,0\n" * 1001)
    path = annotate(
        reference / "models/mobilenet_v1_0.25_224_1_default_1.tflite",
        tmp_path / "m.tflite",
        labels=reference / "labels/imagenet_labels.txt",
        locales={"fr": [f"classe {number}" for number in range(1001)]},
        calibration=tmp_path / "calibration.csv",
        mean=127.5,
        std=127.5,
    )
    photo = reference / "images/burger.jpg"
    ours = edgetask.load(path).classify(photo)[0]
    theirs = run_in(peer, SCRIPTS[peer], "classify", path, photo)
    assert theirs == ["cheeseburger", pytest.approx(ours.score, abs=0.01)]


@pytest.mark.parametrize("peer", SCRIPTS)
def test_a_quantized_detector(reference, tmp_path, peer):
    bare, labels = (
        reference / "models/ssd_mobilenet_v1.tflite",
        reference / "labels/coco_labels.txt",
    )
    path = annotate(bare, tmp_path / "m.tflite", labels=labels)
    photo = reference / "images/cats_and_dogs.jpg"
    ours = edgetask.load(path).detect(photo)[0]
    theirs = run_in(peer, SCRIPTS[peer], "detect", path, photo)
    assert theirs == ["cat", pytest.approx(ours.score, abs=0.08)]


@pytest.mark.parametrize("peer", SCRIPTS)
def test_a_text_classifier(tmp_path, peer):
    bare = tiny.bert_graph(("mask", "segments", "ids"), length=16)[0].to_bytes()
    path = annotate(bare, tmp_path / "m.tflite", vocab=tiny.VOCAB, labels=["no", "yes"])
    ours = edgetask.load(path).classify("good film")[0]
    theirs = run_in(peer, SCRIPTS[peer], "text", path, "good film")
    assert theirs == ["yes", pytest.approx(ours.score, abs=1e-4)]
