"""The tasks in an ensemble, and their answers in the ensemble's classes."""

import os
from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from edgetask.ensemble.alignment import DROPPED, Classes, ClassMapping, align
from edgetask.ensemble.combiners import Floats
from edgetask.ensemble.fusion import Boxes
from edgetask.ensemble.results import MemberAnswer
from edgetask.errors import InputError, ModelError
from edgetask.model.operators import COPYING
from edgetask.results.categories import Categories
from edgetask.results.detections import Detections
from edgetask.scoring.head import ClassifierHead
from edgetask.scoring.names import ClassNames
from edgetask.task import Task

# One input, ready to be put to any member's task.
Question = Callable[[Any], Any]

_SUM_KEEPING = COPYING | {"MEAN"}


class Member:
    """`places` says which of the ensemble's `count` classes each of the task's own is."""

    def __init__(self, task: Task, name: str, places: list[int], count: int) -> None:
        self.task, self.name = task, name
        self.sums_to_one = _sums_to_one(task)
        self._places, self._count = np.array(places, np.intp), count
        self._in_order = places == list(range(count))

    def scores(self, result: Categories, *, normalize: bool = False) -> Floats:
        """Classes that become one add up if they exclude each other; else the best counts."""
        scores = result.scores
        if normalize and self.sums_to_one and (total := scores.sum()) > 0:
            # Quantizing rounds a softmax's many small scores away.
            scores = scores / total
        if self._in_order:
            return scores
        placed = np.zeros(self._count + 1, np.float32)  # The last is for those dropped.
        if self.sums_to_one:
            placed[:] = np.bincount(self._places % len(placed), scores, len(placed))
        else:
            np.maximum.at(placed, self._places, scores)
        return np.minimum(placed[:-1], np.float32(1))

    def boxes(self, result: Detections) -> Boxes:
        classes = self._places[result.indices]
        kept = classes != DROPPED
        return Boxes(result.boxes[kept], result.scores[kept], classes[kept])


class Reply(NamedTuple):
    """What the member at `position` gave: a result, or else an error."""

    position: int
    member: Member
    result: Any
    error: Exception | None = None

    def as_answer(self) -> MemberAnswer:
        message = None if self.error is None else str(self.error) or type(self.error).__name__
        return MemberAnswer(self.member.name, self.result, message)


def check_tasks(members: Iterable[Task]) -> tuple[Task, ...]:
    single = isinstance(members, str | bytes) or not isinstance(members, Iterable)
    if single or not (tasks := tuple(members)):
        raise InputError(f"Expected a list of one or more loaded tasks, got {members!r:.80}.")
    for task in tasks:
        if isinstance(task, str | os.PathLike):
            raise InputError(
                f"Expected loaded tasks as members, got the path {os.fspath(task)!r}. "
                "Load them first: [edgetask.load(path) for path in paths]."
            )
        if not isinstance(task, Task) or not (hasattr(task, "classify") or hasattr(task, "detect")):
            raise InputError(
                "Expected each member to be one classifier or detector, as edgetask.load returns "
                f"for a .tflite file, got {type(task).__name__}."
            )
    if len({(task.modality, hasattr(task, "detect")) for task in tasks}) > 1:
        kinds = ", ".join(type(task).__name__ for task in tasks)
        raise InputError(
            f"Expected members that take the same input, got {kinds}. Combine only detectors, "
            "or only classifiers of one of text, images and sound."
        )
    if len({getattr(task, "pixel_format", None) for task in tasks}) > 1:
        raise InputError("All members see the same image, so load them with one pixel_format.")
    return tasks


def in_member_order(given: Any) -> list[Any] | None:
    """None for a single value, and for a dict or a set, whose items are in no member's place."""
    if isinstance(given, Mapping | AbstractSet | bytes):
        return None
    try:
        return list(given)
    except TypeError:
        return None


def check_mappings(mapping: object, count: int) -> list[ClassMapping | None]:
    if mapping is None:
        return [None] * count
    if isinstance(mapping, list | tuple) and len(mapping) == count and all(map(_fits, mapping)):
        return [None if entry is None else dict(entry) for entry in mapping]
    raise InputError(
        f"Expected mapping to be a list of {count} entries, one a member: None, or a dict from "
        f"its labels to the ensemble's labels or None. Got {mapping!r:.80}."
    )


def _fits(entry: object) -> bool:
    if not isinstance(entry, Mapping):
        return entry is None
    return all(isinstance(old, str) and isinstance(new, str | None) for old, new in entry.items())


def line_up(
    tasks: tuple[Task, ...], mappings: list[ClassMapping | None]
) -> tuple[ClassNames, tuple[Member, ...]]:
    files = [PurePath(task._model.name).name for task in tasks]
    names = [
        name if files.count(name) == 1 else f"{name} (member {number})"
        for number, name in enumerate(files, 1)
    ]
    own = [Classes(name, _class_names(task)) for name, task in zip(names, tasks, strict=True)]
    common, places = align(own, mappings)
    rows = zip(tasks, names, places, strict=True)
    return common, tuple(Member(*row, len(common.labels)) for row in rows)


def _class_names(task: Any) -> ClassNames:
    names: ClassNames = (task._decoder if hasattr(task, "detect") else task._head).names
    if not names.labels:
        raise ModelError(
            f"{task._model.name} does not list its classes, so they cannot be lined up with "
            "another member's. Load it with labels=."
        )
    return names


def _sums_to_one(task: Task) -> bool:
    """Read from the graph: a multi-label model's scores can sum to one by chance."""
    head = getattr(task, "_head", None)
    if not isinstance(head, ClassifierHead) or head.calibration:
        return False
    if head.kind == "logits":
        return head.activation == "softmax"
    graph = task._model.graph
    operator = graph.origin(head.tensor, _SUM_KEEPING, max_steps=len(graph.operators))
    return operator is not None and operator.name == "SOFTMAX"
