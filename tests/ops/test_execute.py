import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgetask import ops
from edgetask.errors import InputError
from edgetask.ops import checks, registry
from tests.ops.compare import assert_same

f32, i32 = np.float32, np.int32
CUBE = np.arange(24, dtype=i32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("Fill", [[2], 1.5], {}, f32([1.5, 1.5])),
        ("Fill", [[], 7], {"T": "uint8", "index_type": "int32"}, np.array(7, np.uint8)),
        ("Ones", [[2]], {"T": "int32"}, i32([1, 1])),
        ("Zeros", [[1, 0]], {}, f32([[]])),
        ("OnesLike", [[False]], {}, np.array([True])),
        ("ZerosLike", [[3]], {"dtype": "float32"}, f32([0])),
        ("LinSpace", [1, 2, 3], {"Tidx": "int32"}, f32([1, 1.5, 2])),
        ("Range", [5, -2, -3], {}, i32([5, 2, -1])),
        ("Range", [0, 0.3, 0.1], {}, f32([0, 0.1, 0.2])),
        ("Range", [-(2**31), 2**31 - 1, 2**30], {}, i32([-(2**31), -(2**30), 0, 2**30])),
        ("OneHot", [[1, -1, 2], 2, 5, 9], {"axis": 0}, i32([[9, 9, 9], [5, 9, 9]])),
        ("OneHot", [np.uint8([1]), 300], {}, np.eye(300, dtype=f32)[1:2]),
        ("Cast", [[-1.9, 2.9]], {"SrcT": "float32", "DstT": "int32"}, i32([-1, 2])),
        ("Add", [np.uint8([250]), 10], {}, np.uint8([4])),
        ("AddV2", [i32([1]), f32(0.5)], {"T": "float32"}, f32([1.5])),
        ("Sub", [[[1], [2]], [1, 2]], {}, i32([[0, -1], [1, 0]])),
        ("Mul", [np.uint8([200]), 0.5], {}, f32([100])),
        ("Mul", [2, 3], {}, np.array(6, i32)),
        ("RealDiv", [[1.0, 0.0, 3.0], [0, 0, 2]], {}, f32([np.inf, np.nan, 1.5])),
        ("Maximum", [[np.nan, 1, 3], 2], {}, f32([np.nan, 2, 3])),
        ("Minimum", [[1, 3], 2], {}, i32([1, 2])),
        ("Shape", [CUBE], {"out_type": "int64"}, np.int64([2, 3, 4])),
        ("Reshape", [CUBE, [-1, 8]], {}, CUBE.reshape(3, 8)),
        ("ExpandDims", [CUBE, -2], {}, CUBE[:, :, None]),
        ("Squeeze", [[[[1, 2]]]], {"squeeze_dims": [-2]}, i32([[1, 2]])),
        ("Squeeze", [[[[1, 2]]]], {"squeeze_dims": []}, i32([1, 2])),
        ("Transpose", [[[1, 2]], [1, 0]], {}, i32([[1], [2]])),
        ("ReverseV2", [CUBE, [0, -1]], {}, CUBE[::-1, :, ::-1]),
        ("Pad", [[[1]], [[1, 0], [0, 2]]], {}, i32([[0, 0, 0], [1, 0, 0]])),
        ("Pack", [[1, 2], [3, 4]], {"axis": -1, "N": 2}, i32([[1, 3], [2, 4]])),
        ("ConcatV2", [[1], [2, 3], [4], 0], {"N": 3}, i32([1, 2, 3, 4])),
        ("StridedSlice", [CUBE, [1, -1], [9, 0], [1, -1]], {}, CUBE[1:, :0:-1]),
        (
            "StridedSlice",
            [CUBE, [-1, 0, 0, 0], [0, 0, 0, 0], [1, 1, 1, -2]],
            {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4}
            | {"begin_mask": 8, "end_mask": 8},
            CUBE[-1, None, ..., ::-2],
        ),
    ],
)
def test_worked_examples(op, inputs, attrs, expected):
    assert_same(ops.execute(op, inputs, attrs), expected)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("ResizeBiliner", [], {}, "Did you mean ResizeBilinear"),
        ("ResizeBilinear", [CUBE, [2, 2]], {"half_pixel_center": True}, "half_pixel_center'"),
        ("ResizeBilinear", [CUBE], {}, "got 1 inputs"),
        ("OnesLike", CUBE, {}, "list of inputs"),
        ("Fill", [[2], 1.5], {"T": "int32"}, "fit int32"),
        ("Fill", [[2], [1, 2]], {}, "one number"),
        ("Ones", [[2]], {"dtype": "string"}, "a dtype such as"),
        ("Range", [0, np.inf, 1], {}, "finite"),
        ("Range", [3, 0, 1], {}, "Change its sign"),
        ("OneHot", [[0.5], 2], {}, "integer indices"),
        ("RealDiv", [1, 2], {}, "Cast"),
        ("Mul", [np.uint8([1]), 300], {}, "fit uint8"),
        ("Add", [[1, 2], [1, 2, 3]], {}, "broadcast"),
        ("Reshape", [CUBE, [5, -1]], {}, "holds"),
        ("Squeeze", [CUBE], {"squeeze_dims": [0]}, "size 1"),
        ("Transpose", [CUBE, [0, 0, 1]], {}, "once"),
        ("Pad", [[1], [[-1, 0]]], {}, "none negative"),
        ("ConcatV2", [CUBE, CUBE[:, :1], 0], {}, "differ only"),
        ("StridedSlice", [CUBE, [2], [3], [1]], {"shrink_axis_mask": 1}, "out of bounds"),
    ],
)
def test_mistakes(op, inputs, attrs, message):
    with pytest.raises(InputError, match=message):
        ops.execute(op, inputs, attrs)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("Fill", [[2**31 - 1] * 4, 0]),
        ("Zeros", [[10**5, 10**5]]),
        ("LinSpace", [0, 1, 2**31 - 1]),
        ("Range", [0, 1, 1e-30]),
        ("Range", [-3e38, 3e38, 1]),
        ("OneHot", [[1, 2], 2**31 - 1]),
        ("Pad", [[1], [[2**62, 2**62]]]),
        ("Mul", [np.ones((10**5, 1), f32), np.ones(10**5, f32)]),
        ("ConcatV2", [*[np.broadcast_to(f32(0), 10**8)] * 20, 0]),
    ],
)
def test_absurd_sizes_are_refused(op, inputs):
    with pytest.raises(InputError, match="at most 4 GiB"):
        ops.execute(op, inputs)


def test_every_op_has_a_function():
    for op in set(registry.OPS) - {"AddV2"}:
        assert callable(getattr(ops, re.sub("(?<=.)([A-Z])", r"_\1", op).lower()))
    assert all(callable(getattr(ops, name)) for name in ops.__all__)


def test_a_registered_op_gets_arrays_and_attributes():
    @ops.register("Scale")
    def scale(x, *, factor=1):
        return x * factor

    assert_same(ops.execute("Scale", [[1.0]], {"factor": 3, "T": "float32"}), f32([3]))
    with pytest.raises(InputError, match="built in"):
        ops.register("Add")
    with pytest.raises(InputError, match="name of an op"):
        ops.register(scale)


def test_a_registered_op_cannot_change_its_input():
    ops.register("Wipe")(lambda x: x.fill(0))
    with pytest.raises(ValueError, match="read-only"):
        ops.execute("Wipe", [np.ones(2)])


NUMBERS = st.integers(-3, 4) | st.sampled_from([0.5, np.nan, np.inf, 1e38, 2**31, 2**63, True])
ARGUMENTS = (
    NUMBERS
    | st.lists(NUMBERS, max_size=3)
    | st.sampled_from([None, "x", [[1], []], [[0, 0, 1, 1]], [[1, 1]], CUBE, CUBE > 3, CUBE[:0]])
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("op", sorted(registry._BUILT_IN))
def test_any_inputs_give_an_array_or_an_input_error(op, monkeypatch):
    monkeypatch.setattr(checks, "MAX_BYTES", 1 << 20)
    parameters = registry._BUILT_IN_SIGNATURES[op].parameters.values()
    count = sum(each.kind != each.KEYWORD_ONLY for each in parameters)

    @settings(max_examples=60)
    @given(st.lists(ARGUMENTS, min_size=count, max_size=count))
    def check(inputs):
        try:
            result = ops.execute(op, inputs, {"DstT": "uint8"} if op == "Cast" else {})
        except InputError:
            return
        assert isinstance(result, np.ndarray)

    check()
