"""Image classification."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from edgetask.media import ImageSource, PixelFormat
from edgetask.model import Model, ModelSource
from edgetask.model.labels import LabelSource
from edgetask.model.purpose import guess_task, wrong_kind
from edgetask.model.ultralytics import read_export_notes
from edgetask.results.categories import Categories
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.head import ClassifierHead
from edgetask.scoring.names import label_files
from edgetask.vision.image_input import Conventions, PerChannel, Resize
from edgetask.vision.image_task import ImageTask, check_images

if TYPE_CHECKING:
    from edgetask.streaming import FrameSource, FrameStream


class ImageClassifier(ImageTask):
    """Says what a picture, or a region of it, shows. Keywords beat the model's metadata.

    with ImageClassifier("mobilenet.tflite", top_k=3) as classifier:
        print(classifier.classify("photo.jpg"))
    """

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        head: str | int | None = None,
        labels: LabelSource | None = None,
        locale: str | None = None,
        multi_label: bool = False,
        top_k: int | None = None,
        min_score: float | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        mean: PerChannel | None = None,
        std: PerChannel | None = None,
        resize: Resize | None = None,
        antialias: bool = False,
        pixel_format: PixelFormat = "rgb",
        threads: int | None = None,
        delegate: DelegateOption = "auto",
        fallback: ModelSource | None = None,
        runtime: RuntimeName | None = None,
        sha256: str | None = None,
        mmap: bool = True,
        max_memory: int | None = None,
        weight_cache: WeightCacheOption = False,
    ) -> None:
        super().__init__(
            model,
            threads=threads,
            delegate=delegate,
            fallback=fallback,
            runtime=runtime,
            sha256=sha256,
            mmap=mmap,
            max_memory=max_memory,
            weight_cache=weight_cache,
        )
        # Labels or a head are the caller's word that an output which looks otherwise is scores.
        if labels is None and head is None and guess_task(self._model) != "ImageClassifier":
            needed = "an image in and one score a class out (pass labels= if that is so)"
            raise wrong_kind(self._model, "ImageClassifier", needed)
        yolo = read_export_notes(self._model)
        if labels is None and yolo and not any(map(label_files, self._model.output_metadata)):
            labels = yolo["names"]
        self._head = ClassifierHead.from_model(
            self._model,
            "ImageClassifier",
            head=head,
            labels=labels,
            locale=locale,
            multi_label=multi_label,
            top_k=top_k,
            min_score=min_score,
            allow=allow,
            deny=deny,
        )
        self._set_up_input(
            Conventions(0, 255, "crop") if yolo else Conventions(),
            mean=mean,
            std=std,
            resize=resize,
            antialias=antialias,
            pixel_format=pixel_format,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes in model order."""
        return self._head.names.labels

    def classify(self, image: ImageSource, region: Sequence[float] | None = None) -> Categories:
        """The classes, best first. `region` is (x0, y0, x1, y1) in pixels of the upright image."""
        outputs, _ = self._infer(image, region)
        return Categories(*self._head.decode(outputs))

    def classify_many(
        self, images: Iterable[ImageSource], *, region: Sequence[float] | None = None
    ) -> Iterator[Categories]:
        """Classify images in order, as they are asked for."""
        return (self.classify(image, region) for image in check_images(images, "classify"))

    def stream(
        self,
        source: "FrameSource",
        *,
        live: bool | None = None,
        region: Sequence[float] | None = None,
    ) -> "FrameStream[Categories]":
        """Classify each frame while the next is read; if `live`, only the newest."""
        return self._stream(source, lambda image: self.classify(image, region), live, region)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._head.describe()
