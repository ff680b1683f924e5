"""What all image tasks share: the way from a picture to the model's outputs."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from edgetask.errors import InputError
from edgetask.media import ImageSource, InputSpec, PixelFormat, Placement, prepare
from edgetask.media.arrays import check_pixel_format
from edgetask.options import check_many
from edgetask.task import Task
from edgetask.vision.image_input import (
    Conventions,
    PerChannel,
    Resize,
    describe_spec,
    read_input_spec,
)

if TYPE_CHECKING:
    from edgetask.streaming import FrameSource, FrameStream

_Result = TypeVar("_Result")


class ImageTask(Task):
    """`input_spec` is how images are prepared, and `pixel_format` how arrays are laid out."""

    modality = "image"
    input_spec: InputSpec
    pixel_format: PixelFormat

    def _set_up_input(
        self,
        conventions: Conventions,
        *,
        mean: PerChannel | None,
        std: PerChannel | None,
        resize: Resize | None,
        antialias: bool,
        pixel_format: PixelFormat,
    ) -> None:
        """Call this after checking the outputs, so that a wrong kind of model is named first."""
        check_pixel_format(pixel_format)
        self.pixel_format = pixel_format
        self.input_spec = read_input_spec(
            self._model,
            type(self).__name__,
            conventions,
            mean=mean,
            std=std,
            resize=resize,
            antialias=antialias,
        )

    def _infer(
        self, image: ImageSource, region: Sequence[float] | None = None
    ) -> tuple[list[NDArray[Any]], Placement]:
        tensor, placement = prepare(image, self.input_spec, region, pixel_format=self.pixel_format)
        return self._session.run([tensor]), placement

    def _stream(
        self,
        source: "FrameSource",
        verb: Callable[[ImageSource], _Result],
        live: bool | None,
        region: Sequence[float] | None = None,
    ) -> "FrameStream[_Result]":
        from edgetask.streaming import FrameStream

        self._session.check_open()
        specs, layout = [self.input_spec], self.pixel_format
        return FrameStream(source, verb, specs, live=live, pixel_format=layout, region=region)

    def describe(self) -> dict[str, Any]:
        return describe_spec(self.input_spec)


def check_images(images: Iterable[ImageSource], verb: str) -> Iterable[ImageSource]:
    """Refuse one array where many are expected: its rows would pass for grey images."""
    if isinstance(images, np.ndarray) and (
        images.ndim < 3 or images.shape[2:] in [(1,), (3,), (4,)]
    ):
        raise InputError(
            f"{verb}_many takes many images, got one array of shape {images.shape}. "
            f"For one image, call {verb}."
        )
    return check_many(images, verb)
