"""`load`: opens a model as the task that fits it, or a manifest as its ensemble."""

import contextlib
import importlib
import inspect
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from edgetask.errors import InputError, ModelError
from edgetask.files import expand_home
from edgetask.model import Model, ModelSource
from edgetask.model.purpose import describe_tensors, guess_task
from edgetask.model.sniff import IDENTIFIER
from edgetask.options import check_count, check_flag, near_matches
from edgetask.task import MAX_THREADS, Task

if TYPE_CHECKING:
    from edgetask.ensemble.manifest import SavedMember
    from edgetask.media import PixelFormat
    from edgetask.model.labels import LabelSource
    from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
    from edgetask.text.vocabulary import VocabSource
    from edgetask.vision.image_input import PerChannel, Resize

# Each task's module, imported only for a model that needs it.
TASKS = {
    "BertNLClassifier": "edgetask.text.bert_classifier",
    "NLClassifier": "edgetask.text.nl_classifier",
    "BertQuestionAnswerer": "edgetask.text.question_answerer",
    "TextEmbedder": "edgetask.text.embedder",
    "ImageClassifier": "edgetask.vision.classifier",
    "ImageEmbedder": "edgetask.vision.embedder",
    "ImageSegmenter": "edgetask.vision.segmenter",
    "ObjectDetector": "edgetask.vision.detector",
    "PoseEstimator": "edgetask.vision.pose",
    "AudioClassifier": "edgetask.audio.classifier",
    "AudioEmbedder": "edgetask.audio.embedder",
}
# What people who come from other libraries try first.
_OUR_NAMES = {"max_results": "top_k", "score_threshold": "min_score", "threshold": "min_score"}


class Options(TypedDict, total=False):
    """The keywords of all tasks."""

    threads: int | None
    delegate: "DelegateOption"
    fallback: ModelSource | None
    runtime: "RuntimeName | None"
    sha256: str | None
    mmap: bool
    max_memory: int | None
    weight_cache: "WeightCacheOption"
    vocab: "VocabSource | None"
    lowercase: bool | None
    delimiter: str | None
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
    sample_rate: int | None
    overlap: float
    window: float | None


def load(
    model: ModelSource, *, task: str | type[Task] | None = None, **options: Unpack[Options]
) -> Any:
    """Open `model` as the task that its tensors show, or as `task` (a class or its name).

    The options are that task's keywords; any other is an error. The path of an ensemble's
    manifest gives that `Ensemble` or `Cascade`.
    """
    if isinstance(model, str | os.PathLike) and is_manifest(model):
        if task is not None:
            raise InputError(f"{model} is a manifest, which names its tasks. Leave task= out.")
        return _load_manifest(expand_home(model), dict(options))
    if isinstance(task, type) and not issubclass(task, Task):
        raise InputError(f"Expected task to be one of {', '.join(TASKS)}, got {task.__name__}.")
    kind = task if task is None or isinstance(task, type) else task_class(task)
    mapped = check_flag("mmap", options.get("mmap")) is not False
    return _as_task(Model(model, sha256=options.get("sha256"), mmap=mapped), kind, dict(options))


def is_manifest(path: str | os.PathLike[str]) -> bool:
    """Whether this is a file that is named as JSON, or starts like it in any encoding."""
    path = os.path.expanduser(path)  # noqa: PTH111
    # Reading from a pipe would take the start of a model away.
    if not os.path.isfile(path):  # noqa: PTH113
        return False
    with Path(path).open("rb") as file:
        start = file.read(256)
    opening = start.translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")
    is_safetensors = start[8:10] == b'{"'  # It starts with a length, which may read as "{".
    like_json = path.lower().endswith(".json") or (opening.startswith(b"{") and not is_safetensors)
    return like_json and start[4:8] != IDENTIFIER


def task_class(name: str) -> type[Task]:
    """The class called `name`, which may also be written as "bert-nl-classifier"."""
    wanted = str(name).replace("-", "").replace("_", "").lower()
    for known, module in TASKS.items():
        if known.lower() == wanted:
            kind: type[Task] = getattr(importlib.import_module(module), known)
            return kind
    raise InputError(f"There is no task {name!r}. {near_matches(str(name), TASKS)}")


def _as_task(opened: Model, kind: type[Task] | None, options: dict[str, Any]) -> Task:
    try:
        kind = kind or task_class(_fitting_task(opened))
        _check_keywords(kind, options)
        return kind(opened, **options)
    except BaseException:
        opened.close()
        raise


def _load_manifest(path: Path, options: dict[str, Any]) -> Any:
    """Filters beat the ensemble's saved ones. What concerns this machine goes to each member."""
    from edgetask.ensemble import Cascade, Ensemble
    from edgetask.ensemble import manifest_format as schema
    from edgetask.ensemble.manifest import damaged, read_manifest

    saved = read_manifest(path, options.pop("sha256", None))
    own = [*schema.GROUP_OPTIONS[saved.kind], "threads"]
    shared = [*schema.MACHINE_OPTIONS, "labels", "locale", "pixel_format"]
    if unfit := [name for name in options if name not in own + shared]:
        raise InputError(
            f"A manifest does not take {unfit[0]}=. Set it for the member that needs it, and save "
            f"the ensemble again. It takes: {', '.join(dict.fromkeys(own + shared))}."
        )
    kind = Cascade if saved.kind == "Cascade" else Ensemble
    threads = check_count("threads", options.get("threads"), most=MAX_THREADS)
    for_members = {name: options[name] for name in shared if options.get(name) is not None}
    for_members["threads"] = kind._member_threads(threads, len(saved.members))
    for_group = {name: options[name] for name in own if name in options}
    try:
        with contextlib.ExitStack() as opened:
            tasks = [
                opened.enter_context(_load_member(m, path, for_members)) for m in saved.members
            ]
            mapping = [member.mapping for member in saved.members]
            group = kind(tasks, mapping=mapping, **saved.options | for_group)
            opened.pop_all()
    except InputError as error:
        if options:  # The fault may be theirs.
            raise
        raise damaged(path, error) from None
    return group


def _load_member(member: "SavedMember", manifest: Path, options: dict[str, Any]) -> Task:
    from edgetask.ensemble.manifest import changed

    kind = task_class(member.task)
    opened = Model(member.path, mmap=check_flag("mmap", options.get("mmap")) is not False)
    if opened.file.sha256() != member.sha256:
        opened.close()
        raise changed(member.path, manifest)
    return _as_task(opened, kind, member.options | options)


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
        if name in known:
            continue
        if name in Options.__annotations__:
            advice = f"{name}=, which is for another kind of model. Leave it out."
        else:
            advice = f"{name}. {near_matches(_OUR_NAMES.get(name, name), known)}"
        raise InputError(f"{kind.__name__} has no option {advice}")
