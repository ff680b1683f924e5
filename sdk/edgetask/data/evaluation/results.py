"""What `evaluate` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgetask.data.datasets.boxes import BoxedImage, Corners, Problem


@dataclass(frozen=True)
class Latency:
    """Of one call of the task, decoding and resizing included."""

    median_ms: float
    p95_ms: float
    mean_ms: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> Self:
        times = np.multiply(seconds, 1000)
        return cls(float(np.median(times)), float(np.percentile(times, 95)), float(times.mean()))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`count` inputs were scored. `failures` could not be; `warnings` were, with a flaw.

    `unmatched` counts the examples or boxes of each label that is no class of the model. They
    take no part in the figures.
    """

    model: str
    dataset: str
    count: int
    matched_by: Literal["name", "number"]
    unmatched: dict[str, int]
    failures: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    latency: Latency

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "dataset": self.dataset,
            "count": self.count,
            "matched_by": self.matched_by,
            "unmatched": dict(self.unmatched),
            "failures": [problem._asdict() for problem in self.failures],
            "warnings": [problem._asdict() for problem in self.warnings],
            "latency": asdict(self.latency),
        }


@dataclass(frozen=True)
class ClassScores:
    """A share of nothing is None: the precision of a class that was never predicted."""

    index: int
    label: str
    count: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Mistake:
    """`label_score` is what the right class got, and `score` what the predicted one did."""

    input: Any
    label: str
    label_score: float
    predicted: str
    score: float


@dataclass(frozen=True, eq=False, repr=False)
class ClassifierEvaluation(Evaluation):
    """`classes` are those that occur or were predicted, and order both axes of `confusion`.

    Its rows are the true classes. `mistakes` are the worst ones, worst first.
    """

    modality: str
    correct: int
    top_k: int
    top_k_accuracy: float | None
    truncated: int
    classes: tuple[ClassScores, ...]
    confusion: NDArray[np.int32]
    mistakes: tuple[Mistake, ...]

    @property
    def accuracy(self) -> float:
        return self.correct / self.count

    def to_dict(self) -> dict[str, Any]:
        names = ("accuracy", "correct", "top_k", "top_k_accuracy", "truncated")
        return {
            **{name: getattr(self, name) for name in names},
            **super().to_dict(),
            "classes": [asdict(each) for each in self.classes],
            "confusion": self.confusion.tolist(),
            "mistakes": [vars(each) | {"input": _plain(each.input)} for each in self.mistakes],
        }

    def to_html(self) -> str:
        """One page that needs no other file. The pictures in it are read again now."""
        from edgetask.data.evaluation.report import page

        return page(self)

    def __repr__(self) -> str:
        return f"<ClassifierEvaluation: accuracy {self.accuracy:.4f} on {self.count:,} examples>"


@dataclass(frozen=True)
class ClassPrecision:
    """COCO's average precision over IoU 0.5 to 0.95, and at 0.5, for a class with `count` boxes."""

    index: int
    label: str
    count: int
    ap: float | None
    ap50: float | None


class JudgedBox(NamedTuple):
    verdict: Literal["found", "missed", "false"]
    label: str
    box: Corners
    score: float | None


class JudgedImage(NamedTuple):
    image: BoxedImage
    boxes: tuple[JudgedBox, ...]


@dataclass(frozen=True, eq=False, repr=False)
class DetectorEvaluation(Evaluation):
    """`metrics` are COCO's twelve figures; one that no box counts towards is None.

    The detector kept scores of `min_score` or more. `unscored` counts its detections of each class
    that the dataset does not have.
    """

    metrics: dict[str, float | None]
    min_score: float
    unscored: dict[str, int]
    classes: tuple[ClassPrecision, ...]
    mistakes: tuple[JudgedImage, ...]

    @property
    def map(self) -> float | None:
        return self.metrics["map"]

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.metrics,
            "min_score": self.min_score,
            **super().to_dict(),
            "unscored": dict(self.unscored),
            "classes": [asdict(each) for each in self.classes],
            "mistakes": [
                {"image": image.name, "boxes": [b._asdict() | {"box": [*b.box]} for b in boxes]}
                for image, boxes in self.mistakes
            ],
        }

    def to_html(self) -> str:
        """One page that needs no other file. The pictures in it are read again now."""
        from edgetask.data.evaluation.report import page

        return page(self)

    def __repr__(self) -> str:
        return f"<DetectorEvaluation: mAP {self.map or 0:.4f} on {self.count:,} images>"


def _plain(value: object) -> str | list[str]:
    return list(map(str, value)) if isinstance(value, tuple | list) else name_of(value)


def name_of(value: object) -> str:
    """A text or a path as it is; for pixels or samples, only what they are."""
    is_named = isinstance(value, str) or hasattr(value, "__fspath__")
    return str(value) if is_named else f"({type(value).__name__})"
