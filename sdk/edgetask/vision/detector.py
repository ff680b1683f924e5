"""Object detection."""

import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from edgetask.media import ImageSource, PixelFormat
from edgetask.model import Model, ModelSource
from edgetask.model.labels import LabelSource
from edgetask.results.detections import Detections
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.vision.detection.decoder import Decoder
from edgetask.vision.image_input import PerChannel, Resize
from edgetask.vision.image_task import ImageTask, check_images

if TYPE_CHECKING:
    from edgetask.streaming import FrameSource, FrameStream


class ObjectDetector(ImageTask):
    """Finds objects with an SSD, EfficientDet or YOLO. Keywords beat the model's metadata.

    `min_score` defaults to the metadata's threshold, or else 0.3. `layout` is needed only where
    the model leaves it open, and the error then lists the choices.

    with ObjectDetector("ssd.tflite", min_score=0.5) as detector:
        for found in detector.detect("street.jpg"):
            print(found.label, found.score, found.box)
    """

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        layout: str | None = None,
        labels: LabelSource | None = None,
        locale: str | None = None,
        top_k: int | None = None,
        min_score: float | None = None,
        iou_threshold: float | None = None,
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
        self._decoder = Decoder.from_model(
            self._model,
            self._session.outputs,
            layout=layout,
            labels=labels,
            locale=locale,
            top_k=top_k,
            min_score=min_score,
            iou_threshold=iou_threshold,
            allow=allow,
            deny=deny,
        )
        self._set_up_input(
            self._decoder.layout.conventions,
            mean=mean,
            std=std,
            resize=resize,
            antialias=antialias,
            pixel_format=pixel_format,
        )
        self._use_threads(self.threads)
        if threads not in (None, self.threads):
            warnings.warn(
                f"{self._model.name} runs on one thread, since on {threads} the runtime would "
                f"never report class {threads}. Export it without use_regular_nms to use more.",
                stacklevel=2,
            )

    def _use_threads(self, threads: int) -> None:
        super()._use_threads(threads if self._decoder.layout.runs_on(threads) else 1)

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes in model order; empty if neither the model nor `labels` says how many."""
        return self._decoder.names.labels

    def detect(self, image: ImageSource) -> Detections:
        """The objects, best first, with boxes in pixels of the upright image and within it."""
        return self._decoder.decode(*self._infer(image))

    def detect_many(self, images: Iterable[ImageSource]) -> Iterator[Detections]:
        """Detect in images in order, as they are asked for."""
        return (self.detect(image) for image in check_images(images, "detect"))

    def stream(
        self, source: "FrameSource", *, live: bool | None = None
    ) -> "FrameStream[Detections]":
        """Detect in each frame while the next is read; if `live`, only the newest."""
        return self._stream(source, self.detect, live)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._decoder.describe()
