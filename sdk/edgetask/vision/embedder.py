"""Image embeddings."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgetask.media import ImageSource, PixelFormat
from edgetask.model import Model, ModelSource
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.embedding import EmbeddingHead
from edgetask.vision.image_input import Conventions, PerChannel, Resize
from edgetask.vision.image_task import ImageTask, check_images

if TYPE_CHECKING:
    from edgetask.streaming import FrameSource, FrameStream


class ImageEmbedder(ImageTask):
    """Turns a picture into a vector; compare two with `edgetask.cosine_similarity`."""

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        head: str | int | None = None,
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
        self._head = EmbeddingHead.from_model(self._model, "ImageEmbedder", head)
        self._set_up_input(
            Conventions(),
            mean=mean,
            std=std,
            resize=resize,
            antialias=antialias,
            pixel_format=pixel_format,
        )

    def embed(
        self, image: ImageSource, region: Sequence[float] | None = None
    ) -> NDArray[np.float32]:
        """The model's vector, not normalised. `region` is (x0, y0, x1, y1) in pixels."""
        outputs, _ = self._infer(image, region)
        return self._head.decode(outputs)

    def embed_many(
        self, images: Iterable[ImageSource], *, region: Sequence[float] | None = None
    ) -> Iterator[NDArray[np.float32]]:
        """Embed images in order, as they are asked for."""
        return (self.embed(image, region) for image in check_images(images, "embed"))

    def stream(
        self,
        source: "FrameSource",
        *,
        live: bool | None = None,
        region: Sequence[float] | None = None,
    ) -> "FrameStream[NDArray[np.float32]]":
        """Embed each frame while the next is read; if `live`, only the newest."""
        return self._stream(source, lambda image: self.embed(image, region), live, region)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._head.describe()
