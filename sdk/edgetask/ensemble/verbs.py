"""The members' verbs, for a group: each input is read once, and put to the members."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from edgetask.ensemble.members import Question
from edgetask.ensemble.results import (
    CombinedCategories,
    CombinedDetections,
    CombinedTextCategories,
)
from edgetask.errors import InputError
from edgetask.options import check_many, text_and_pair
from edgetask.task import Task

if TYPE_CHECKING:
    from edgetask.ensemble.group import Group
    from edgetask.media import ImageSource, OpenedImage
    from edgetask.streaming import FrameSource, FrameStream


class Verbs:
    names: ClassVar[tuple[str, ...]] = ("classify", "classify_many")

    def __init__(self, group: "Group") -> None:
        self._group = group

    def questions(self, item: Any) -> Iterable[Question]:
        """For `fit`: a question for each part of a labelled input that gets its own answer."""
        raise NotImplementedError  # Only detectors lack it, and `fit` refuses them first.

    def _answer(self, question: Question) -> Any:
        return self._group._answer(question)


class TextVerbs(Verbs):
    def classify(self, text: str, pair: str | None = None) -> CombinedTextCategories:
        """The classes, best first, with each member's answer."""
        result: CombinedTextCategories = self._answer(self._question(text, pair))
        return result

    def classify_many(
        self, texts: Iterable[str | tuple[str, str]], *, pair: str | None = None
    ) -> Iterator[CombinedTextCategories]:
        """Classify texts or (text, pair) tuples in order, as they are asked for."""
        return (self.classify(*text_and_pair(item, pair)) for item in check_many(texts, "classify"))

    def questions(self, item: Any) -> Iterable[Question]:
        return [self._question(*text_and_pair(item, None))]

    def _question(self, text: str, pair: str | None) -> Question:
        if pair is None:
            return lambda task: task.classify(text)
        for member in self._group._members:
            if type(member.task).__name__ == "NLClassifier":
                raise InputError(f"{member.name} takes one text, not a pair. Leave pair out.")
        return lambda task: task.classify(text, pair)


class _ImageVerbs(Verbs):
    def _open(self, image: "ImageSource", region: Sequence[float] | None = None) -> "OpenedImage":
        from edgetask.media import open_image

        tasks: Sequence[Any] = self._group.members
        opened = open_image(image, pixel_format=tasks[0].pixel_format)
        opened.decode_for([task.input_spec for task in tasks], region)
        return opened

    def _many(self, images: Iterable["ImageSource"]) -> Iterable["ImageSource"]:
        from edgetask.vision.image_task import check_images

        return check_images(images, self.names[0])

    def _stream(
        self,
        source: "FrameSource",
        verb: Callable[["ImageSource"], Any],
        live: bool | None,
        region: Sequence[float] | None = None,
    ) -> "FrameStream[Any]":
        from edgetask.streaming import FrameStream

        tasks: Sequence[Any] = self._group.members
        specs, layout = [task.input_spec for task in tasks], tasks[0].pixel_format
        return FrameStream(source, verb, specs, live=live, pixel_format=layout, region=region)


class ImageClassifierVerbs(_ImageVerbs):
    names = ("classify", "classify_many", "stream")

    def classify(
        self, image: "ImageSource", region: Sequence[float] | None = None
    ) -> CombinedCategories:
        """The classes, best first. `region` is (x0, y0, x1, y1) in pixels of the upright image."""
        result: CombinedCategories = self._answer(self._question(image, region))
        return result

    def classify_many(
        self, images: Iterable["ImageSource"], *, region: Sequence[float] | None = None
    ) -> Iterator[CombinedCategories]:
        """Classify images in order, as they are asked for."""
        return (self.classify(image, region) for image in self._many(images))

    def stream(
        self,
        source: "FrameSource",
        *,
        live: bool | None = None,
        region: Sequence[float] | None = None,
    ) -> "FrameStream[CombinedCategories]":
        """Classify each frame while the next is read; if `live`, only the newest."""
        return self._stream(source, lambda image: self.classify(image, region), live, region)

    def questions(self, item: Any) -> Iterable[Question]:
        return [self._question(item, None)]

    def _question(self, image: "ImageSource", region: Sequence[float] | None) -> Question:
        opened = self._open(image, region)
        return lambda task: task.classify(opened, region)


class DetectorVerbs(_ImageVerbs):
    names = ("detect", "detect_many", "stream")

    def detect(self, image: "ImageSource") -> CombinedDetections:
        """The objects, best first, with each member's answer."""
        opened = self._open(image)
        result: CombinedDetections = self._answer(lambda task: task.detect(opened))
        return result

    def detect_many(self, images: Iterable["ImageSource"]) -> Iterator[CombinedDetections]:
        """Detect in images in order, as they are asked for."""
        return (self.detect(image) for image in self._many(images))

    def stream(
        self, source: "FrameSource", *, live: bool | None = None
    ) -> "FrameStream[CombinedDetections]":
        """Detect in each frame while the next is read; if `live`, only the newest."""
        return self._stream(source, self.detect, live)


def verbs_for(task: Task) -> type[Verbs]:
    if task.modality == "audio":
        from edgetask.ensemble.audio import AudioVerbs

        return AudioVerbs
    if task.modality == "text":
        return TextVerbs
    return DetectorVerbs if hasattr(task, "detect") else ImageClassifierVerbs
