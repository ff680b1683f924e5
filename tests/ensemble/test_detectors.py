import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import edgetask
from edgetask import Cascade, Detections, Ensemble, InputError, ModelError
from tests.vision import tiny_detectors

IMAGE = np.zeros((100, 100, 3), np.uint8)
CAT, DOG = 0, 1
BOX, NEAR, FAR = (0.1, 0.1, 0.5, 0.5), (0.16, 0.1, 0.56, 0.5), (0.7, 0.7, 0.9, 0.9)


def finds(*objects, labels=tiny_detectors.LABELS):
    return edgetask.load(tiny_detectors.detector(objects, labels))


def pair(**options):
    return Ensemble([finds((CAT, 0.8, BOX), (CAT, 0.5, FAR)), finds((CAT, 0.4, NEAR))], **options)


@pytest.mark.parametrize(
    ("weights", "left", "scores"), [(None, 12, [0.6, 0.25]), ([1, 4], 14, [0.48, 0.1])]
)
def test_overlapping_boxes_fuse_by_score_and_weight(weights, left, scores):
    result = pair(weights=weights).detect(IMAGE)
    assert isinstance(result, Detections)
    assert_allclose(result.boxes, [[left, 10, left + 40, 50], [70, 70, 90, 90]], atol=1e-4)
    assert_allclose(result.scores, scores, atol=1e-6)
    assert (result.agreement, result.image_size) == (0.75, (100, 100))
    plain = json.loads(json.dumps(result.to_dict()))
    assert [len(member["detections"]) for member in plain["members"]] == [2, 1]


def test_thresholds_and_verbs():
    # BOX and NEAR overlap by 34/46.
    assert [len(pair(iou_threshold=limit).detect(IMAGE)) for limit in (0.73, 0.75)] == [2, 3]
    (result,) = pair(min_score=0.5).detect_many([IMAGE])
    assert repr(result) == "Detections(cat 0.600 at (12, 10, 52, 50), agreement 1.00)"
    with pair(min_score=0.5).stream([IMAGE]) as stream:
        assert [item.result for item in stream] == [result]
    assert not hasattr(pair(), "classify")


def test_only_one_class_from_different_members_fuses():
    crowd = finds((CAT, 0.9, BOX), (CAT, 0.8, NEAR))
    assert_array_equal(Ensemble([crowd]).detect(IMAGE).boxes, crowd.detect(IMAGE).boxes)
    result = Ensemble([finds((CAT, 0.8, BOX)), finds((DOG, 0.6, BOX))]).detect(IMAGE)
    assert [str(found)[:9] for found in result] == ["cat 0.400", "dog 0.300"]


def test_classes_are_matched_by_name():
    other = finds((1, 0.6, BOX), (0, 0.9, FAR), labels=("car", "cat"))
    result = Ensemble([finds((CAT, 0.8, BOX)), other], mapping=[None, {"car": None}]).detect(IMAGE)
    assert [str(found) for found in result] == ["cat 0.700 at (10, 10, 50, 50)"]


def test_nothing_found_keeps_its_shapes():
    result = Ensemble([finds(), finds()]).detect(IMAGE)
    assert (result.boxes.shape, result.scores.dtype) == ((0, 4), np.float32)


def test_a_cascade_goes_on_when_no_box_is_sure():
    large = finds((CAT, 0.9, NEAR), (DOG, 0.7, FAR))
    assert len(Cascade([finds((CAT, 0.85, BOX)), large]).detect(IMAGE).members) == 1
    assert len(Cascade([finds(), large]).detect(IMAGE).members) == 2
    result = Cascade([finds((CAT, 0.5, BOX)), large]).detect(IMAGE)
    assert_array_equal(result.boxes, large.detect(IMAGE).boxes)
    assert result.agreement == 0.75


def test_a_cascade_is_not_made_sure_by_a_box_that_it_drops():
    members = [finds((CAT, 0.9, BOX)), finds((CAT, 0.9, BOX), (DOG, 0.7, FAR))]
    assert [found.label for found in Cascade(members, allow=["dog"]).detect(IMAGE)] == ["dog"]


def test_refusals():
    with pytest.raises(InputError, match="box fusion"):
        pair(combiner="median")
    with pytest.raises(InputError, match="Only classifiers"):
        pair().fit([(IMAGE, "cat")])
    graph, _ = tiny_detectors.four_output_graph(names=tiny_detectors.TF1)
    bare = edgetask.load(graph.to_bytes())
    with pytest.raises(ModelError, match="labels="):
        Ensemble([bare, finds()])


def test_two_copies_of_a_real_detector_agree_with_it(reference, tmp_path):
    models, photo = reference / "models", reference / "coco16/images/000000391895.jpg"
    packed = edgetask.load(models / "coco_ssd_mobilenet_v1_1.0_quant_2018_06_29.tflite")
    bare = edgetask.load(
        models / "ssd_mobilenet_v1.tflite", labels=reference / "labels/ssd_labelmap.txt"
    )
    Ensemble([packed, bare]).save(tmp_path / "both.json")
    result, alone = edgetask.load(tmp_path / "both.json").detect(photo), packed.detect(photo)
    assert "person" in [found.label for found in result]
    assert_allclose(result.boxes[0], alone.boxes[0], atol=0.01)
    assert_allclose(result.scores, alone.scores, atol=1e-6)
