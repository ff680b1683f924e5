"""Single-person pose estimation with MoveNet."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgetask.errors import ModelError
from edgetask.media import ImageSource, PixelFormat, Placement
from edgetask.model import Model, ModelSource
from edgetask.model.purpose import wrong_kind
from edgetask.results.pose import Pose
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.head import check_finite
from edgetask.vision.image_input import Conventions, PerChannel, Resize
from edgetask.vision.image_task import ImageTask, check_images

if TYPE_CHECKING:
    from edgetask.streaming import FrameSource, FrameStream

_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
# COCO's keypoints, in COCO's order.
_NAMES = ("nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right")))
_SINGLE_POSE, _MULTI_POSE = (1, 1, 17, 3), (1, 6, 56)
# MoveNet normalises inside its graph, so even its float input takes plain pixel levels.
_MOVENET = Conventions(mean=0, std=1)


class PoseEstimator(ImageTask):
    """Finds the 17 keypoints of one person, with a single-pose MoveNet.

    with PoseEstimator("movenet.tflite") as estimator:
        print(estimator.estimate("photo.jpg")["left_wrist"])
    """

    def __init__(
        self,
        model: ModelSource | Model,
        *,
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
        _check_output(self._model)
        self._set_up_input(
            _MOVENET,
            mean=mean,
            std=std,
            resize=resize,
            antialias=antialias,
            pixel_format=pixel_format,
        )

    def estimate(self, image: ImageSource, region: Sequence[float] | None = None) -> Pose:
        """All keypoints, hidden ones with a low score. `region` is (x0, y0, x1, y1) in pixels."""
        (output,), placement = self._infer(image, region)
        return decode_pose(self._model.outputs[0].dequantize(output), placement)

    def estimate_many(
        self, images: Iterable[ImageSource], *, region: Sequence[float] | None = None
    ) -> Iterator[Pose]:
        """Estimate poses in order, as they are asked for."""
        return (self.estimate(image, region) for image in check_images(images, "estimate"))

    def stream(
        self,
        source: "FrameSource",
        *,
        live: bool | None = None,
        region: Sequence[float] | None = None,
    ) -> "FrameStream[Pose]":
        """Estimate the pose in each frame while the next is read; if `live`, only the newest."""
        return self._stream(source, lambda image: self.estimate(image, region), live, region)

    def describe(self) -> dict[str, Any]:
        output = self._model.outputs[0].name
        return super().describe() | {"output": output, "keypoints": list(_NAMES)}


def decode_pose(output: NDArray[np.float32], placement: Placement) -> Pose:
    """`output` holds (y, x, score) for each keypoint, with positions as fractions of the input."""
    rows = output.reshape(len(_NAMES), 3)
    check_finite(np.abs(rows).max())
    if (farthest := np.abs(rows[:, :2] - 0.5).max() + 0.5) > 3:
        raise ModelError(
            f"Expected keypoints as fractions of the image, as MoveNet gives them, got values as "
            f"far out as {farthest:.3g}. Use a single-pose MoveNet, Lightning or Thunder."
        )
    points = placement.points(rows[:, [1, 0]], normalized=True).astype(np.float32)
    return Pose(points, rows[:, 2].clip(0, 1), _NAMES, placement.source_size)


def _check_output(model: Model) -> None:
    shapes = [tensor.shape for tensor in model.outputs]
    if shapes == [_MULTI_POSE]:
        raise ModelError(
            f"PoseEstimator needs a single-pose MoveNet, but {model.name} is the multi-pose one. "
            "For several people, find them with ObjectDetector and pass each box as region=."
        )
    if shapes != [_SINGLE_POSE]:
        needed = f"a single-pose MoveNet, with one output of {list(_SINGLE_POSE)}"
        raise wrong_kind(model, "PoseEstimator", needed)
