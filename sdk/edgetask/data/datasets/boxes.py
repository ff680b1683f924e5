"""Images with boxes, whichever format they came in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Corners = tuple[float, float, float, float]
Frame = Literal["upright", "stored"]

# An error keeps its image out of the dataset; the other kinds are warnings.
ERRORS = ("missing file", "unreadable", "wrong size", "inverted box", "box beyond the image")


class Box(NamedTuple):
    """`corners` are (x0, y0, x1, y1). `area` is that of the object's outline, if it is known."""

    label: str
    corners: Corners
    crowd: bool = False
    difficult: bool = False
    area: float | None = None

    def xywh(self) -> list[float]:
        x0, y0, x1, y1 = self.corners
        return [x0, y0, x1 - x0, y1 - y0]

    def coco_area(self) -> float:
        _, _, width, height = self.xywh()
        return self.area or width * height


class Problem(NamedTuple):
    kind: str
    where: str
    detail: str

    def __str__(self) -> str:
        return f"{self.where}: {self.detail}"


class InRecord(NamedTuple):
    path: Path
    number: int


class Annotation(NamedTuple):
    """What a format says about one image, before the image is looked at."""

    name: str
    source: Path | InRecord
    boxes: list[Box]
    normalized: bool = False
    size: tuple[float, float] | None = None
    id: int | None = None
    data: bytes | None = None


class BoxedImage(NamedTuple):
    """`size` and the boxes are in pixels of the upright image."""

    name: str
    source: Path | InRecord
    size: tuple[int, int]
    boxes: tuple[Box, ...]
    id: int | None
    rotated: bool


@dataclass(frozen=True)
class BoxDataset:
    """`classes` gives each name's id. An image with an error is only among the `problems`."""

    format: str
    classes: dict[str, int]
    images: tuple[BoxedImage, ...]
    problems: tuple[Problem, ...]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.kind in ERRORS]

    def image_ids(self) -> list[int]:
        """The images' own numbers if each has one, and otherwise their positions from 1."""
        ids = [image.id for image in self.images if image.id is not None]
        return ids if len(set(ids)) == len(self.images) else list(range(1, len(self.images) + 1))
