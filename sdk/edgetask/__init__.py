"""Run TFLite models on small devices: give a task a model and an input, and get an answer."""

import importlib
from typing import TYPE_CHECKING

from edgetask.errors import DeviceError, EdgeTaskError, InputError, ModelError

if TYPE_CHECKING:
    from edgetask.audio.classifier import AudioClassifier as AudioClassifier
    from edgetask.audio.embedder import AudioEmbedder as AudioEmbedder
    from edgetask.ensemble import Cascade as Cascade
    from edgetask.ensemble import Ensemble as Ensemble
    from edgetask.loading import load as load
    from edgetask.media.drawing import draw as draw
    from edgetask.media.video import Video as Video
    from edgetask.results.answers import Answer as Answer
    from edgetask.results.answers import Answers as Answers
    from edgetask.results.audio import AudioWindow as AudioWindow
    from edgetask.results.audio import AudioWindows as AudioWindows
    from edgetask.results.categories import Categories as Categories
    from edgetask.results.categories import Category as Category
    from edgetask.results.detections import Detection as Detection
    from edgetask.results.detections import Detections as Detections
    from edgetask.results.frames import FrameResult as FrameResult
    from edgetask.results.pose import Keypoint as Keypoint
    from edgetask.results.pose import Pose as Pose
    from edgetask.results.segmentation import Segmentation as Segmentation
    from edgetask.runtime.edgetpu import list_edge_tpus as list_edge_tpus
    from edgetask.scoring.embedding import cosine_similarity as cosine_similarity
    from edgetask.streaming import FrameStream as FrameStream
    from edgetask.text.bert_classifier import BertNLClassifier as BertNLClassifier
    from edgetask.text.embedder import TextEmbedder as TextEmbedder
    from edgetask.text.nl_classifier import NLClassifier as NLClassifier
    from edgetask.text.question_answerer import BertQuestionAnswerer as BertQuestionAnswerer
    from edgetask.vision.classifier import ImageClassifier as ImageClassifier
    from edgetask.vision.detector import ObjectDetector as ObjectDetector
    from edgetask.vision.embedder import ImageEmbedder as ImageEmbedder
    from edgetask.vision.pose import PoseEstimator as PoseEstimator
    from edgetask.vision.segmenter import ImageSegmenter as ImageSegmenter

__version__ = "0.1.0"

# Imported on first use, so that a program pays only for its own task.
_HOMES = {
    "Answer": "results.answers",
    "Answers": "results.answers",
    "AudioClassifier": "audio.classifier",
    "AudioEmbedder": "audio.embedder",
    "AudioWindow": "results.audio",
    "AudioWindows": "results.audio",
    "BertNLClassifier": "text.bert_classifier",
    "BertQuestionAnswerer": "text.question_answerer",
    "Cascade": "ensemble",
    "Categories": "results.categories",
    "Category": "results.categories",
    "Detection": "results.detections",
    "Detections": "results.detections",
    "Ensemble": "ensemble",
    "FrameResult": "results.frames",
    "FrameStream": "streaming",
    "ImageClassifier": "vision.classifier",
    "ImageEmbedder": "vision.embedder",
    "ImageSegmenter": "vision.segmenter",
    "Keypoint": "results.pose",
    "NLClassifier": "text.nl_classifier",
    "ObjectDetector": "vision.detector",
    "Pose": "results.pose",
    "PoseEstimator": "vision.pose",
    "Segmentation": "results.segmentation",
    "TextEmbedder": "text.embedder",
    "Video": "media.video",
    "cosine_similarity": "scoring.embedding",
    "draw": "media.drawing",
    "list_edge_tpus": "runtime.edgetpu",
    "load": "loading",
}

__all__ = ["DeviceError", "EdgeTaskError", "InputError", "ModelError"]
__all__ += _HOMES

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'edgetask' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"edgetask.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(__all__)
