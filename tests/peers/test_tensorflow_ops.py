"""Random cases, run here and on TensorFlow's own kernels."""

import json

import numpy as np
import pytest

from edgetask import ops
from edgetask.errors import InputError
from tests.ops.compare import assert_same
from tests.ops.graphs import GraphFile
from tests.peers.run import run_in

pytestmark = pytest.mark.peers

f32, i32 = np.float32, np.int32

RUN_CASES = """
import inspect, json, pathlib, sys
import numpy as np, tensorflow as tf
folder = pathlib.Path(sys.argv[1])
arrays, results = np.load(folder / "inputs.npz"), {}
for n, (op, count, attrs) in enumerate(json.loads((folder / "cases.json").read_text())):
    kernel = getattr(tf.raw_ops, op)
    inputs = [tf.constant(arrays[f"{n}.{i}"]) for i in range(count)]
    inputs = {"Pack": [inputs], "ConcatV2": [inputs[:-1], inputs[-1]]}.get(op, inputs)
    try:
        named = dict(zip(inspect.signature(kernel).parameters, inputs))
        results[str(n)] = kernel(**named, **attrs).numpy()
    except tf.errors.InvalidArgumentError:
        pass
np.savez(folder / "results.npz", **results)
print(len(results))
"""

EXPORT_GRAPH = """
import json, sys
import numpy as np, tensorflow as tf
from google.protobuf.json_format import MessageToDict

@tf.function(input_signature=[tf.TensorSpec([None, None, 3], tf.uint8, "image")])
def prepare(image):
    size = tf.shape(image, tf.int64)[:2]
    x = tf.image.resize(image[2:, ::-1], tf.cast(size, tf.int32) - 5)
    x = tf.pad((x - [123.68, 116.78, 103.94]) / 58.0, [[0, 3], [1, 0], [0, 0]])
    crops = tf.image.crop_and_resize(x[None], [[0.1, 0.2, 1.1, 0.9]], [0], [6, 5])
    crops = tf.concat([crops, tf.ones_like(crops) * tf.cast(tf.range(size[0])[3], tf.float32)], 0)
    return tf.transpose(tf.reverse(crops, [-1]), [0, 3, 1, 2])

nodes = prepare.get_concrete_function().graph.as_graph_def().node
weights = {n.name: tf.make_ndarray(n.attr["value"].tensor) for n in nodes if n.op == "Const"}
print(json.dumps({
    "nodes": [MessageToDict(node) for node in nodes],
    "weights": {name: value.tolist() for name, value in weights.items()},
    "result": prepare(np.load(sys.argv[1])).numpy().tolist(),
}))
"""


def array(random, shape, dtypes=("f4", "f4", "f4", "u1", "i4", "f8")):
    values = np.asarray(random.uniform(0, 255, shape)).astype(random.choice(dtypes))
    if values.dtype.kind == "f" and values.size and random.random() < 0.3:
        values.flat[random.integers(0, values.size, 6)] = [np.nan, np.inf, -np.inf] * 2
    return values


def image_cases(random):
    for n in range(600):
        high = 500 if n % 8 == 0 else 20
        batch, channels = random.integers(1, 3), random.choice([1, 3, 3, 4])
        images = array(random, (batch, *random.integers(1, high, 2), channels))
        size = random.integers(1, high, 2, i32)
        if n % 5 == 0:
            size = i32(images.shape[1:3]) * random.integers(1, 3, 2, i32)
        flags = [{}, {"align_corners": True}, {"half_pixel_centers": True}][n % 3]
        yield "ResizeBilinear", [images, size], flags
        yield "ResizeNearestNeighbor", [images, size], flags
        # Round corners put samples exactly on pixels and edges.
        boxes = random.uniform(-0.3, 1.3, (3, 4)).round(random.choice([0, 1, 7])).astype(f32)
        attrs = {"method": ["bilinear", "nearest"][n % 7 % 2], "extrapolation_value": -7.0}
        owners = random.integers(0, batch, 3, i32)
        yield "CropAndResize", [images, boxes, owners, size // 2 + 1], attrs
    frame = random.uniform(0, 255, (1, 720, 1280, 3)).astype(f32)
    for flags in {}, {"align_corners": True}, {"half_pixel_centers": True}:
        for size in (300, 300), (360, 640), (777, 1333):
            yield "ResizeBilinear", [frame, i32(size)], flags


def creation_cases(random):
    for n in range(1500):
        kind = [f32, f32, np.float64, i32][n % 4]
        ends = random.uniform(-9, 9, 2).round(1).astype(kind)
        yield "Range", [*ends, kind(round(random.uniform(-2, 2), 1))], {}
    for _ in range(150):
        yield "LinSpace", [*random.normal(0, 99, 2).astype(f32), i32(random.integers(-1, 99))], {}
        indices = random.integers(-2, 6, random.integers(0, 4, random.integers(0, 3)), i32)
        axis = int(random.integers(-1, indices.ndim + 1))
        yield "OneHot", [indices, i32(random.integers(-1, 5)), f32(2), f32(-1)], {"axis": axis}
        yield "Fill", [random.integers(-1, 4, random.integers(0, 3), i32), array(random, ())], {}
    unusable = f32([[-np.inf, -np.inf, -np.inf], [np.nan, 0, np.inf]])
    yield "Multinomial", [unusable, i32(20)], {}


def glue_cases(random):
    def ints(low, high, size=None):
        return np.asarray(random.integers(low, high, size, i32))

    for n in range(300):
        x = array(random, ints(n % 10 > 0, 4, ints(1, 4)))
        other = array(random, ints(1, 3, ints(0, 3)), [x.dtype])
        for op in "AddV2", "Sub", "Mul", "Maximum", "Minimum":
            yield op, [x, other], {}
        yield "RealDiv", [x.astype(f32), other.astype(f32)], {}
        target = str(random.choice(["uint8", "int32", "bool", "float16"]))
        yield "Cast", [np.nan_to_num(x, posinf=1, neginf=0)], {"DstT": target}
        yield "Reshape", [x, ints(-1, 4, ints(0, 3))], {}
        yield "ExpandDims", [x, ints(-4, 4)], {}
        yield "Squeeze", [x], {"axis": ints(-3, 3, ints(0, 2)).tolist()}
        yield "Transpose", [x, random.permutation(x.ndim).astype(i32)], {}
        yield "ReverseV2", [x, ints(-x.ndim, x.ndim, ints(0, 3))], {}
        yield "Pad", [x, ints(0, 3, (x.ndim, 2))], {}
        yield "Pack", [x, x[::-1]], {"axis": int(ints(-4, 4))}
        yield "ConcatV2", [x, x[:1], ints(-3, 3)], {}
        for _ in range(4):
            count = ints(1, 4)
            names = "begin", "end", "ellipsis", "new_axis", "shrink_axis"
            masks = {f"{name}_mask": int(ints(0, 2**count) * ints(0, 2)) for name in names}
            strides = random.choice(i32([1, 1, 1, 2, -1, -2]), count)
            yield "StridedSlice", [x, ints(-4, 4, count), ints(-4, 4, count), strides], masks


@pytest.mark.parametrize("make", [image_cases, creation_cases, glue_cases])
def test_same_results_and_same_refusals(make, tmp_path):
    cases = list(make(np.random.default_rng(0)))
    arrays = {f"{n}.{i}": x for n, case in enumerate(cases) for i, x in enumerate(case[1])}
    np.savez(tmp_path / "inputs.npz", **arrays)
    listed = [(op, len(inputs), attrs) for op, inputs, attrs in cases]
    (tmp_path / "cases.json").write_text(json.dumps(listed))
    assert run_in("tensorflow", RUN_CASES, tmp_path) > len(cases) / 2
    wrong = []
    with np.load(tmp_path / "results.npz") as results:
        for n, (op, inputs, attrs) in enumerate(cases):
            expected = results.get(str(n))
            try:
                found = ops.execute(op, inputs, attrs)
                assert expected is not None, "TensorFlow refuses this"
                assert_same(found, expected)
            except (AssertionError, InputError) as error:
                if expected is not None or not isinstance(error, InputError):
                    shown = [x.tolist() if x.size < 5 else x.shape for x in inputs]
                    wrong.append(f"{op} {shown} {attrs}: {error}")
    assert not wrong, "\n".join(wrong)


def test_a_graph_that_tensorflow_traced(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (31, 45, 3), np.uint8)
    np.save(tmp_path / "image.npy", image)
    exported = run_in("tensorflow", EXPORT_GRAPH, tmp_path / "image.npy")
    g = GraphFile()
    for name, values in exported["weights"].items():
        g.constant(values, name)
    g.nodes = exported["nodes"]
    found = ops.OpGraph.load(g.save(tmp_path)).run({"image": image}, "Identity")
    assert_same(found["Identity"], f32(exported["result"]))
