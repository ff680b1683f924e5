"""`load`: opens a model as the task that fits it."""

import importlib
import inspect
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from edgetask.errors import InputError, ModelError
from edgetask.model import Model, ModelSource
from edgetask.model.purpose import describe_tensors, guess_task
from edgetask.options import check_flag, near_matches
from edgetask.task import Task

if TYPE_CHECKING:
    from edgetask.media import PixelFormat
    from edgetask.model.labels import LabelSource
    from edgetask.runtime import RuntimeName
    from edgetask.text.vocabulary import VocabSource
    from edgetask.vision.image_input import PerChannel, Resize

# Each task's module, imported only for a model that needs it.
TASKS = {
    "BertNLClassifier": "edgetask.text.bert_classifier",
    "ImageClassifier": "edgetask.vision.classifier",
    "ImageEmbedder": "edgetask.vision.embedder",
    "ImageSegmenter": "edgetask.vision.segmenter",
    "ObjectDetector": "edgetask.vision.detector",
    "PoseEstimator": "edgetask.vision.pose",
}


class Options(TypedDict, total=False):
    """The keywords of all tasks."""

    threads: int | None
    runtime: "RuntimeName | None"
    sha256: str | None
    mmap: bool
    max_memory: int | None
    vocab: "VocabSource | None"
    lowercase: bool | None
    max_length: int | None
    head: str | int | None
    labels: "LabelSource | None"
    locale: str | None
    multi_label: bool
    top_k: int | None
    min_score: float | None
    allow: Iterable[str] | None
    deny: Iterable[str] | None
    mean: "PerChannel | None"
    std: "PerChannel | None"
    resize: "Resize | None"
    antialias: bool
    pixel_format: "PixelFormat"
    layout: str | None
    iou_threshold: float | None


def load(
    model: ModelSource, *, task: str | type[Task] | None = None, **options: Unpack[Options]
) -> Any:
    """Open `model` as the task that its tensors show, or as `task` (a class or its name).

    The options are that task's keywords; any other is an error.
    """
    kind = task if task is None or isinstance(task, type) else task_class(task)
    mapped = check_flag("mmap", options.get("mmap")) is not False
    opened = Model(model, sha256=options.get("sha256"), mmap=mapped)
    try:
        kind = kind or task_class(_fitting_task(opened))
        _check_keywords(kind, options)
        keywords: dict[str, Any] = dict(options)
        return kind(opened, **keywords)
    except BaseException:
        opened.close()
        raise


def task_class(name: str) -> type[Task]:
    """The class called `name`, which may also be written as "bert-nl-classifier"."""
    wanted = str(name).replace("-", "").replace("_", "").lower()
    for known, module in TASKS.items():
        if known.lower() == wanted:
            kind: type[Task] = getattr(importlib.import_module(module), known)
            return kind
    raise InputError(f"There is no task {name!r}. {near_matches(str(name), TASKS)}")


def _fitting_task(model: Model) -> str:
    if name := guess_task(model):
        return name
    raise ModelError(
        f"Found no task for this model: {describe_tensors(model)}. "
        f"If it is for one of {', '.join(TASKS)}, name that with task=."
    )


def _check_keywords(kind: type[Task], names: Iterable[str]) -> None:
    known = list(inspect.signature(kind.__init__).parameters)[2:]
    for name in names:
        if name not in known:
            raise InputError(f"{kind.__name__} has no option {name}. {near_matches(name, known)}")
