"""Run by TensorFlow's Python: exports small graphs of many operators, in every precision."""

import json
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

layers = keras.layers
SHAPE = (1, 8, 8, 16)


def weights(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def windows(x):
    return [
        tf.nn.relu6(tf.nn.conv2d(x, weights(3, 3, 16, 16), 2, "SAME") + weights(16)),
        tf.nn.conv2d(x, weights(3, 3, 16, 8), 1, "SAME", dilations=12),
        tf.nn.conv2d(x, weights(1, 1, 4, 8), 1, "VALID"),
        tf.nn.conv2d(x, tf.reshape(x, (2, 2, 16, 16)), 16, "SAME"),
        tf.nn.depthwise_conv2d(x, weights(3, 3, 16, 8), [1] * 4, "VALID", dilations=[2, 2]),
        tf.nn.conv2d_transpose(x, weights(3, 3, 8, 16), (1, 16, 16, 8), 2),
        tf.nn.conv1d(x[0], weights(3, 16, 4), 1, "SAME"),
        tf.nn.conv3d(x[None], weights(1, 2, 2, 16, 2), [1] * 5, "SAME"),
        tf.nn.max_pool2d(x, 13, 1, "SAME"),
        tf.nn.avg_pool2d(x, 8, 8, "VALID"),
        tf.image.resize(x, (5, 11)),
        tf.image.resize(x, (16, 16), "nearest"),
        tf.nn.depth_to_space(x, 2),
        tf.nn.space_to_depth(x, 2),
        tf.space_to_batch(x, [2, 2], [[0, 0], [1, 1]]),
        tf.batch_to_space(tf.reshape(x, (4, 4, 4, 16)), [2, 2], [[0, 0], [0, 0]]),
    ]


def arithmetic(x):
    y, math = x[:, :1], tf.math
    unary = [tf.abs, tf.exp, tf.sin, tf.cos, tf.tanh, tf.sigmoid, tf.floor, tf.round, tf.sign]
    unary += [tf.nn.elu, tf.nn.gelu, tf.nn.leaky_relu, tf.nn.relu, tf.nn.softmax, tf.square]
    unary += [tf.nn.log_softmax, tf.negative, math.ceil, tf.nn.lrn, keras.ops.hard_swish]
    binary = [tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, math.squared_difference]
    binary += [tf.less, tf.less_equal, tf.greater, tf.greater_equal, tf.equal, tf.not_equal]
    positive = tf.abs(x) + 1
    return [
        *(function(x) for function in unary),
        *(function(x, y) for function in binary),
        *(function(positive) for function in (tf.sqrt, math.rsqrt, math.log)),
        *(function(x, positive) for function in (tf.divide, math.floordiv, math.floormod)),
        x + 1e-12,
        x * 0.0 - y,
        x + tf.cast(y > 0, tf.float32) * -1e9,
        tf.pow(positive, y),
        tf.add_n([x, x * x, positive]),
        tf.where(x > 0, x, y),
        tf.logical_not(x > 0) | ((y > 0) & (x < 1)),
        math.l2_normalize(x, -1),
        tf.nn.relu(x) - weights(16) * tf.nn.relu(-x),
        tf.matmul(x, x, transpose_b=True),
        tf.matmul(tf.reshape(x, (-1, 64)), weights(64, 32)),
        tf.nn.relu(tf.matmul(x, weights(16, 128)) + weights(128)),
        tf.cumsum(x, 1),
        tf.abs(tf.signal.rfft(x[0, 0])),
    ]


def shapes(x):
    ids = tf.argmax(x[0, 0], -1, tf.int32)
    reductions = [tf.reduce_mean, tf.reduce_sum, tf.reduce_max, tf.reduce_min, tf.reduce_prod]
    return [
        *(function(x, axis) for function in reductions for axis in (-1, [1, 2], None)),
        tf.reduce_any(x > 0, 1),
        tf.reduce_all(x > 0),
        tf.argmin(x, 1),
        tf.reshape(x[0, 0, 0, :1], []),
        tf.reshape(x, (2, 2, 2, 2, 2, 2, 16)),
        tf.transpose(x, (0, 3, 1, 2)),
        tf.transpose(tf.reshape(x, (2, 2, 4, 4, 4, 4)), (5, 4, 3, 2, 1, 0)),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], constant_values=1),
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], "REFLECT"),
        tf.concat([x, x * 2], -1),
        tf.stack([x, x + 1], -1),
        *tf.unstack(x[0, :2]),
        *tf.split(x, 2, -1),
        *tf.split(x, [3, -1], 1),
        tf.slice(x, [0, 1, 0, 0], [-1, 2, -1, 3]),
        x[..., None, ::-2],
        x[0, -1, 2:100],
        x[:, :0],
        tf.tile(x, [1, 2, 1, 1]),
        tf.reverse(x, [1]),
        tf.broadcast_to(x, (2, *SHAPE[1:])),
        tf.gather(weights(128, 16), ids),
        tf.gather(x, 1, axis=-1),
        tf.gather(x[0, 0], ids[:, None], batch_dims=1),
        tf.gather_nd(x[0, 0], tf.stack([ids // 2, ids], 1)),
        tf.scatter_nd(ids[:, None], x[0, 0], [16, 16]),
        tf.one_hot(ids, 16),
        *tf.math.top_k(x, 3),
    ]


def dynamic(x):
    size = tf.shape(x)
    boxes, scores = tf.reshape(x, (-1, 4))[:8], tf.reshape(x, [-1])[:8]
    return [
        tf.reshape(x, [size[0], -1]),
        tf.fill(size, 1.0) + tf.zeros_like(x),
        tf.range(size[1]),
        tf.expand_dims(x, 1),
        tf.squeeze(x[:, :1], 1),
        tf.image.resize(x, size[1:3] * 2),
        tf.nn.conv2d(x, weights(3, 3, 16, 8), 1, "VALID", dilations=2),
        tf.nn.avg_pool2d(x, 4, 4, "VALID"),
        tf.slice(x, [0, 2, 0, 0], [1, 4, -1, -1]),
        tf.transpose(tf.boolean_mask(boxes, scores > 0)),
        tf.concat([x, x], 1),
        tf.reduce_mean(x, [1, 2]),
        *tf.unique(scores),
        tf.image.non_max_suppression(boxes, scores, 3),
        tf.cond(scores[0] > 0, lambda: x + 1, lambda: tf.nn.softmax(x)),
        tf.while_loop(lambda i, _: i < size[1], lambda i, y: (i + 1, y * y), (0, x))[1],
    ]


def recurrent():
    cells = [layers.LSTM(4), layers.GRU(4), layers.Bidirectional(layers.SimpleRNN(4))]
    for cell in cells:
        cell.build((1, 8, 16))
    return lambda x: [cell(x[:, 0]) for cell in cells]


def samples():
    return ([sample] for sample in weights(3, *SHAPE))


OPTIMIZED = {"optimizations": [tf.lite.Optimize.DEFAULT]}
CALIBRATED = {**OPTIMIZED, "representative_dataset": samples}
INT16 = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
PRECISIONS = {
    "float32": {},
    "float16": {**OPTIMIZED, "target_spec": tf.lite.TargetSpec(supported_types=[tf.float16])},
    "hybrid": OPTIMIZED,
    "int8": CALIBRATED,
    "int16": {
        **CALIBRATED,
        "target_spec": tf.lite.TargetSpec([INT16, tf.lite.OpsSet.TFLITE_BUILTINS]),
    },
}
BEYOND_THE_CONVERTER = {("dynamic", "int16"), ("recurrent", "int8"), ("recurrent", "int16")}


def main(folder):
    graphs = {each.__name__: each for each in (windows, arithmetic, shapes, dynamic)}
    for name, function in (graphs | {"recurrent": recurrent()}).items():
        spec = tf.TensorSpec((None, None, None, 16) if function is dynamic else SHAPE)
        traced = tf.function(function, autograph=False).get_concrete_function(spec)
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        for precision, settings in PRECISIONS.items():
            if (name, precision) not in BEYOND_THE_CONVERTER:
                converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
                vars(converter).update(settings)
                (folder / f"{name}-{precision}.tflite").write_bytes(converter.convert())
    print(json.dumps(sorted(path.name for path in folder.iterdir())))


main(Path(sys.argv[1]))
