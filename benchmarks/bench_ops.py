"""Image ops beside TensorFlow's own kernels: one thread, NumPy arrays in and out."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Contender, check, interleave, show

CASES = {
    "ResizeBilinear, float32 720p to 300x300": ("ResizeBilinear", {}),
    "ResizeBilinear, the same with half_pixel_centers": (
        "ResizeBilinear",
        {"half_pixel_centers": True},
    ),
    "CropAndResize, 20 boxes from 720p to 224x224": ("CropAndResize", {}),
}


def _inputs(op: str) -> dict[str, np.ndarray]:
    """By TensorFlow's names and in its order."""
    random = np.random.default_rng(0)
    frame = random.uniform(0, 255, (1, 720, 1280, 3)).astype(np.float32)
    if op == "ResizeBilinear":
        return {"images": frame, "size": np.int32([300, 300])}
    # From a tenth of the frame's side to all of it, and wholly inside it.
    sides = random.uniform(0.1, 1, (20, 2))
    corners = random.uniform(0, 1 - sides)
    return {
        "image": frame,
        "boxes": np.hstack([corners, corners + sides]).astype(np.float32),
        "box_ind": np.zeros(20, np.int32),
        "crop_size": np.int32([224, 224]),
    }


def ours(op: str, attrs: dict):
    from edgetask.ops import execute

    return partial(execute, op, list(_inputs(op).values()), attrs)


def tensorflow(op: str, attrs: dict):
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    kernel = partial(getattr(tf.raw_ops, op), **_inputs(op), **attrs)
    return lambda: kernel().numpy()


def run(data: Path) -> None:
    for title, (op, attrs) in CASES.items():
        arguments = {"op": op, "attrs": attrs}
        contenders = {
            "edgetask": Contender(f"{__name__}:ours", arguments),
            "TensorFlow": Contender(f"{__name__}:tensorflow", arguments, "tensorflow"),
        }
        timings = interleave(contenders, repeats=40 if op == "ResizeBilinear" else 5)
        show(title, timings)
        check("time / TensorFlow's", timings["edgetask"].ratio_to(timings["TensorFlow"]), 1)
