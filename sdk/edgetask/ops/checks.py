"""Turning an op's arguments into arrays, numbers and shapes, or into a clear error."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from edgetask.errors import InputError

Array = NDArray[Any]

MAX_BYTES = 4 << 30
MAX_RANK = 32


def as_array(value: ArrayLike, name: str) -> Array:
    """Arrays keep their dtype. Python floats become float32 and ints int32, as in TensorFlow."""
    array = _numeric(value, name)
    if isinstance(value, np.ndarray | np.generic):
        return array
    if array.dtype == np.float64:
        return as_type(array, np.float32, name)
    if array.dtype == np.int64 and _fits(array, np.dtype(np.int32)):
        return array.astype(np.int32)
    return array


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        found = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):  # NumPy evaluates part of a text such as "(,)f".
        found = None
    if found is None or dtype is None or found.kind not in "biuf":
        raise InputError(f"Expected a dtype such as float32, int32, uint8 or bool, got {dtype!r}.")
    return found


def as_type(value: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    """`value` in `dtype`. Floats may be rounded to narrower floats; no other change is allowed."""
    array, wanted = _numeric(value, name), as_dtype(dtype)
    if array.dtype == wanted:
        return array
    if wanted.kind != "f" and not _fits(array, wanted):
        raise InputError(
            f"Expected {name} to fit {wanted}, got {_describe(array)}. "
            "Round or clip it first, or use another dtype."
        )
    check_size(array.shape, wanted)
    with np.errstate(over="ignore"):
        return array.astype(wanted)


def as_scalar(value: ArrayLike, name: str, dtype: DTypeLike | None = None) -> Any:
    array = as_array(value, name) if dtype is None else as_type(value, dtype, name)
    if array.size != 1:
        raise InputError(f"Expected one number for {name}, got {_describe(array)}.")
    return array.reshape(())[()]


def as_int(value: ArrayLike, name: str, *, at_least: int | None = None) -> int:
    number = int(as_scalar(value, name, np.int64))
    if at_least is not None and number < at_least:
        raise InputError(f"Expected {name} to be at least {at_least}, got {number}.")
    return number


def as_ints(value: ArrayLike, name: str) -> tuple[int, ...]:
    """One whole number for each of some axes."""
    array = _numeric(value, name)
    if array.ndim > 1 or array.size > MAX_RANK:
        raise InputError(
            f"Expected {name} to be a list of at most {MAX_RANK} whole numbers, "
            f"got {_describe(array)}."
        )
    return tuple(as_type(array, np.int64, name).reshape(-1).tolist())


def as_flag(value: object, name: str) -> bool:
    # bool("false") is True.
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise InputError(f"Expected {name} to be True or False, got {value!r}.")
    return bool(value)


def as_axis(value: ArrayLike, rank: int) -> int:
    axis = as_int(value, "axis")
    if not -rank <= axis < rank:
        raise InputError(f"Expected an axis among {rank} dimensions, got {axis}.")
    return axis % rank


def check_size(shape: Sequence[int], dtype: DTypeLike) -> tuple[int, ...]:
    """Refuse an impossible or absurd result before it is allocated; return its shape."""
    if len(shape) > MAX_RANK or min(shape, default=0) < 0:
        raise InputError(
            f"Expected a shape of at most {MAX_RANK} sizes, none negative, got {list(shape)}."
        )
    # Zeros are left out: an empty array with an absurd side still needs absurd index tables.
    if math.prod(filter(None, shape)) * np.dtype(dtype).itemsize > MAX_BYTES:
        raise InputError(
            f"Expected a result of at most {MAX_BYTES >> 30} GiB, got a request for "
            f"{np.dtype(dtype)} {list(shape)}. Check the sizes, or work in smaller batches."
        )
    return tuple(shape)


def _numeric(value: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected {name} to be an array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"Expected {name} to be real numbers or booleans, "
            f"got {type(value).__name__} of {array.dtype}."
        )
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _fits(array: Array, dtype: np.dtype[Any]) -> bool:
    if array.size == 0:
        return True
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not low <= array.min().item() <= array.max().item() <= high:
        return False
    return array.dtype.kind != "f" or bool((array == np.trunc(array)).all())


def _describe(array: Array) -> str:
    return str(array.tolist()) if array.size <= 4 else f"{array.dtype} {list(array.shape)}"
