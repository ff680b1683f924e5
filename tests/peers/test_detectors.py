"""Anchor decoding against MediaPipe, and results against supervision."""

from pathlib import Path

import numpy as np
import pytest

from edgetask import ObjectDetector
from tests.peers.run import run_in
from tests.vision import tiny_detectors as tiny

pytestmark = pytest.mark.peers

MEDIAPIPE = """
import json, sys
import mediapipe as mp
import numpy as np

vision = mp.tasks.vision
options = vision.ObjectDetectorOptions(mp.tasks.BaseOptions(sys.argv[1]), score_threshold=0.5)
with vision.ObjectDetector.create_from_options(options) as detector:
    result = detector.detect(mp.Image(mp.ImageFormat.SRGB, np.zeros((600, 800, 3), np.uint8)))
rows = []
for found in result.detections:
    box, best = found.bounding_box, found.categories[0]
    rows.append([best.category_name, best.score, box.origin_x, box.origin_y, box.width, box.height])
print(json.dumps(rows))
"""

SUPERVISION = """
import json, sys
sys.path.insert(0, sys.argv[1])
import numpy as np
import supervision as sv
from edgetask.results.detections import Detections

names = ("cat", "dog")
boxes = np.float32([[10, 20, 30, 60], [0, 0, 5, 5]])
ours = Detections(boxes, np.float32([0.75, 0.5]), np.intp([1, 0]), names, names, (80, 80))
theirs, empty = ours.to_supervision(), ours[:0].to_supervision()
drawn = sv.LabelAnnotator().annotate(np.zeros((80, 80, 3), np.uint8), theirs)
dogs = sv.Detections.merge([theirs, empty])[theirs.class_id == 1]
dogs.xyxy += 1
print(json.dumps([
    dogs.xyxy.tolist(), dogs.confidence.tolist(), dogs["class_name"].tolist(),
    theirs.box_area.tolist(), len(empty), bool(drawn.any()),
]))
"""


@pytest.mark.parametrize(("exp", "sigmoid"), [(True, False), (False, True)])
def test_anchors_decode_as_in_mediapipe(tmp_path, exp, sigmoid):
    random = np.random.default_rng(0)
    anchors = np.hstack([random.uniform(0.3, 0.7, (200, 2)), random.uniform(0.05, 0.2, (200, 2))])
    offsets = np.hstack([random.uniform(-1, 1, (200, 2)), random.uniform(1, 3, (200, 2))])
    scores = random.normal(0, 2, (200, 3)) if sigmoid else random.uniform(0, 1, (200, 3))
    data = tiny.detector_metadata(anchors, 3, (2, 3, 4, 5), exp, sigmoid)
    path = tmp_path / "anchors.tflite"
    path.write_bytes(tiny.anchored(offsets, scores, data))

    expected = run_in("mediapipe", MEDIAPIPE, path)
    found = ObjectDetector(path, min_score=0.5).detect(np.zeros((600, 800, 3), np.uint8))
    assert 10 < len(expected) < (scores.max(axis=1) > 0.5).sum()
    assert [each.label for each in found] == [row[0] for row in expected]
    np.testing.assert_allclose(found.scores, [row[1] for row in expected], atol=1e-5)
    sizes = found.boxes[:, 2:] - found.boxes[:, :2]
    # MediaPipe cuts each number down to whole pixels.
    boxes = np.hstack([found.boxes[:, :2], sizes])
    np.testing.assert_allclose(boxes, [row[2:] for row in expected], atol=1.001)


def test_supervision_takes_the_result():
    answer = run_in("supervision", SUPERVISION, Path(__file__).resolve().parents[2] / "sdk")
    assert answer == [[[11, 21, 31, 61]], [0.75], ["dog"], [800, 25], 0, True]
