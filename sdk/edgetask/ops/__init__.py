"""TensorFlow's image and creation ops on NumPy arrays, and graphs of them, without TensorFlow."""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "OpGraph",
    "add",
    "cast",
    "concat_v2",
    "crop_and_resize",
    "execute",
    "expand_dims",
    "fill",
    "identity",
    "lin_space",
    "maximum",
    "minimum",
    "mul",
    "multinomial",
    "one_hot",
    "ones",
    "ones_like",
    "pack",
    "pad",
    "random_uniform",
    "range",
    "real_div",
    "register",
    "reshape",
    "resize_bilinear",
    "resize_nearest_neighbor",
    "reverse_v2",
    "shape",
    "squeeze",
    "strided_slice",
    "sub",
    "transpose",
    "truncated_normal",
    "zeros",
    "zeros_like",
]

if TYPE_CHECKING:
    from edgetask.ops.creation import (
        fill,
        lin_space,
        one_hot,
        ones,
        ones_like,
        range,
        zeros,
        zeros_like,
    )
    from edgetask.ops.glue import (
        add,
        cast,
        concat_v2,
        expand_dims,
        identity,
        maximum,
        minimum,
        mul,
        pack,
        pad,
        real_div,
        reshape,
        reverse_v2,
        shape,
        squeeze,
        strided_slice,
        sub,
        transpose,
    )
    from edgetask.ops.graph import OpGraph
    from edgetask.ops.image import crop_and_resize, resize_bilinear, resize_nearest_neighbor
    from edgetask.ops.registry import execute, register
    from edgetask.ops.sampling import multinomial, random_uniform, truncated_normal
else:

    def __getattr__(name):
        # Every image task imports ops.kernels, and should not pay for the rest.
        if name in __all__:
            for part in "image", "creation", "sampling", "glue", "registry", "graph":
                found = getattr(importlib.import_module(f"{__name__}.{part}"), name, None)
                if getattr(found, "__module__", None) == f"{__name__}.{part}":
                    globals()[name] = found
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
