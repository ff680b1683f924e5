"""ImageSegmenter on real models, against the masks published with them."""

import json

import numpy as np
import pytest
from PIL import Image

import edgetask
from edgetask import ImageSegmenter, ModelError

BIRD = 3


@pytest.fixture
def riders(reference):
    golden = np.asarray(Image.open(reference / "images/segmentation_golden_rotation0.png")) // 10
    return reference / "images/segmentation_input_rotation0.jpg", golden


def test_deeplab_gives_the_golden_mask(reference, riders):
    photo, golden = riders
    with edgetask.load(reference / "models/deeplabv3.tflite") as segmenter:
        result = segmenter.segment(photo, confidences=True)
    # Other processors and JPEG decoders may turn a few pixels on the borders.
    assert (result.mask == golden).mean() > 0.999
    assert list(result.coverage()) == ["background", "person", "horse"]
    assert result.confidence("person")[golden == 15].mean() > 0.8


def test_a_12_megapixel_photo(reference, riders):
    photo, golden = riders
    large = Image.open(photo).resize((4000, 3000), Image.Resampling.NEAREST)
    result = ImageSegmenter(reference / "models/deeplabv3.tflite").segment(large)
    expected = Image.fromarray(golden).resize(large.size, Image.Resampling.NEAREST)
    assert result.mask.nbytes == 12_000_000
    assert (result.mask == np.asarray(expected)).mean() > 0.99
    assert len(json.dumps(result.to_dict())) < 200_000


def test_coral_deeplab_finds_the_bird(reference):
    segmenter = edgetask.load(
        reference / "models/deeplabv3_mnv2_dm05_pascal_quant.tflite",
        labels=reference / "labels/pascal_voc_segmentation_labels.txt",
    )
    result = segmenter.segment(reference / "images/bird_segmentation.bmp")
    truth = np.asarray(Image.open(reference / "images/bird_segmentation_mask.bmp")) == BIRD
    found = result.mask == BIRD
    assert (found & truth).sum() / (found | truth).sum() >= 0.8
    assert len(result.labels) == 21
    assert list(result.coverage())[:2] == ["background", "bird"]


@pytest.mark.parametrize(
    ("model", "task"),
    [
        ("mobilenet_v1_0.25_224_quant", "ImageClassifier"),
        ("mobilenet_v1_1.0_224_quant_embedding_extractor", "ImageEmbedder"),
        ("ssd_mobilenet_v1", "ObjectDetector"),
        ("movenet_single_pose_lightning_ptq", "PoseEstimator"),
    ],
)
def test_another_kind_of_model_names_its_task(reference, model, task):
    with pytest.raises(ModelError, match=f"model for {task}"):
        ImageSegmenter(reference / f"models/{model}.tflite")
