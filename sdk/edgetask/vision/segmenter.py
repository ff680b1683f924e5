"""Semantic segmentation."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from edgetask.errors import InputError
from edgetask.media import ImageSource, PixelFormat
from edgetask.model import Model, ModelSource
from edgetask.model.labels import LabelSource
from edgetask.options import check_flag
from edgetask.results.segmentation import Segmentation
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.vision.image_input import Conventions, PerChannel, Resize
from edgetask.vision.image_task import ImageTask, check_images
from edgetask.vision.mask_decoding import decode_mask
from edgetask.vision.mask_output import MaskOutput

if TYPE_CHECKING:
    from edgetask.streaming import FrameSource, FrameStream


class ImageSegmenter(ImageTask):
    """Gives every pixel of a picture a class. Keywords beat the model's metadata.

    with ImageSegmenter("deeplabv3.tflite") as segmenter:
        print(segmenter.segment("photo.jpg").coverage())
    """

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        head: str | int | None = None,
        labels: LabelSource | None = None,
        locale: str | None = None,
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
        self._output = MaskOutput.from_model(self._model, head=head, labels=labels, locale=locale)
        self._set_up_input(
            Conventions(),
            mean=mean,
            std=std,
            resize=resize,
            antialias=antialias,
            pixel_format=pixel_format,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes in model order; empty if neither the graph nor any labels show them."""
        return self._output.names_up_to(-1).labels

    def segment(self, image: ImageSource, *, confidences: bool = False) -> Segmentation:
        """The class of each pixel. `confidences` keeps the scores, for `result.confidence`."""
        self._check_confidences(confidences)
        outputs, placement = self._infer(image)
        values = outputs[self._output.position]
        return decode_mask(values, self._output, placement, confidences=confidences)

    def segment_many(
        self, images: Iterable[ImageSource], *, confidences: bool = False
    ) -> Iterator[Segmentation]:
        """Segment images in order, as they are asked for."""
        self._check_confidences(confidences)
        images = check_images(images, "segment")
        return (self.segment(image, confidences=confidences) for image in images)

    def stream(
        self, source: "FrameSource", *, live: bool | None = None, confidences: bool = False
    ) -> "FrameStream[Segmentation]":
        """Segment each frame while the next is read; if `live`, only the newest."""
        self._check_confidences(confidences)
        return self._stream(source, lambda it: self.segment(it, confidences=confidences), live)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._output.describe()

    def _check_confidences(self, confidences: bool) -> None:
        if check_flag("confidences", confidences) and self._output.form == "class ids":
            raise InputError(
                f"{self._model.name} gives class ids and no scores, so it has no confidences. "
                "Leave confidences out, or export the model without its final ArgMax."
            )
