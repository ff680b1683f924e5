"""The building blocks of a network, in forms that every TFLite runtime computes rightly.

Old runtimes refuse or miscompute int8 weights with a scale for each row. So int8 constants
declare a scale of 1, and the true scales follow as a multiplication.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.model import Quantization, Tensor
from edgetask.model.builder import GraphBuilder
from edgetask_converters.encoder import Linear, Norm
from edgetask_converters.weights import Floats, Weight

_UNIT_SCALE = Quantization.uniform(1.0)
# Keeps a row of zeros, and a bias divided by its scale, finite.
_SMALLEST_SCALE = np.float32(1e-12)


class Network:
    """Adds layers to `graph`. A weight that is used several times is stored once."""

    def __init__(self, *, int8: bool) -> None:
        self.graph = GraphBuilder()
        self.int8 = int8
        self._stored: dict[Weight, Tensor] = {}
        self._scales: dict[Weight, Floats] = {}

    def apply(self, op: str, x: Tensor, other: Tensor | Floats | float | None = None) -> Tensor:
        """An elementwise operator; `other` is broadcast to the shape of `x`."""
        if other is None:
            return self.graph.op(op, [x], x.signature)
        second = other if isinstance(other, Tensor) else self.graph.constant(other, np.float32)
        return self.graph.op(op, [x, second], x.signature)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return self.graph.op("RESHAPE", [x, self.graph.constant(shape)], shape)

    def transpose(self, x: Tensor, *order: int) -> Tensor:
        shape = [x.signature[axis] for axis in order]
        return self.graph.op("TRANSPOSE", [x, self.graph.constant(order)], shape)

    def first_row(self, x: Tensor) -> Tensor:
        shape = (1, x.signature[1])
        corners = [self.graph.constant((0, 0)), self.graph.constant(shape)]
        return self.graph.op("SLICE", [x, *corners], shape)

    def matmul(self, a: Tensor, b: Tensor, *, transposed: bool = False) -> Tensor:
        shape = (*a.signature[:-1], b.signature[-2 if transposed else -1])
        return self.graph.op("BATCH_MATMUL", [a, b], shape, adj_y=transposed)

    def softmax(self, x: Tensor) -> Tensor:
        return self.graph.op("SOFTMAX", [x], x.signature, beta=1.0)

    def activate(self, x: Tensor, activation: str) -> Tensor:
        if activation in ("gelu", "gelu_tanh"):
            return self.graph.op("GELU", [x], x.signature, approximate=activation == "gelu_tanh")
        if activation == "silu":
            return self.apply("MUL", x, self.apply("LOGISTIC", x))
        return self.apply({"relu": "RELU", "tanh": "TANH"}[activation], x)

    def normalize(self, x: Tensor, norm: Norm, epsilon: float) -> Tensor:
        centred = self.apply("SUB", x, self._row_means(x))
        variance = self._row_means(self.apply("MUL", centred, centred))
        unit = self.apply("MUL", centred, self.apply("RSQRT", self.apply("ADD", variance, epsilon)))
        scaled = self.apply("MUL", unit, self._store(norm.gain, int8=False))
        return self.apply("ADD", scaled, self._store(norm.bias, int8=False))

    def linear(self, x: Tensor, layer: Linear, *, exact: bool = False) -> Tensor:
        """With `exact`, the weights stay float32 in an int8 model too."""
        if exact or not self.int8:
            bias = self._store(layer.bias, int8=False)
            return self._multiply(x, self._store(layer.weight, int8=False), bias)
        scales = self._row_scales(layer.weight)
        bias = self.graph.constant(layer.bias.read() / scales)
        return self.apply(
            "MUL", self._multiply(x, self._store(layer.weight, int8=True), bias), scales
        )

    def look_up(self, table: Weight, indices: Tensor, *, exact: bool = False) -> Tensor:
        """The rows of `table` at `indices`."""
        if exact or not self.int8:
            return self._gather(self._store(table, int8=False), indices)
        rows = self._gather(self._store(table, int8=True), indices)
        real = self.graph.op("DEQUANTIZE", [rows], rows.signature, np.float32, version=2)
        scales = self.graph.constant(self._row_scales(table)[:, None])
        return self.apply("MUL", real, self._gather(scales, indices))

    def _multiply(self, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        int8 = weights.dtype == "int8"
        return self.graph.op(
            "FULLY_CONNECTED",
            [x, weights, bias],
            (x.signature[0], weights.shape[0]),
            version=9 if int8 else 1,
            asymmetric_quantize_inputs=int8,
        )

    def _gather(self, table: Tensor, indices: Tensor) -> Tensor:
        shape = (*indices.signature, table.shape[1])
        version = 2 if table.dtype == "int8" else 1
        return self.graph.op(
            "GATHER", [table, indices], shape, None, table.quantization, version=version
        )

    def _row_means(self, x: Tensor) -> Tensor:
        inputs = [x, self.graph.constant([1])]
        return self.graph.op("MEAN", inputs, (x.signature[0], 1), keep_dims=True)

    def _row_scales(self, weight: Weight) -> Floats:
        if weight not in self._scales:
            self._scales[weight] = np.concatenate([_scales_of(rows) for rows in weight.blocks()])
        return self._scales[weight]

    def _store(self, weight: Weight, *, int8: bool) -> Tensor:
        if weight not in self._stored:
            add = self.graph.streamed_constant
            self._stored[weight] = (
                add(weight.shape, np.int8, lambda: _quantize(weight), _UNIT_SCALE)
                if int8
                else add(weight.shape, np.float32, weight.blocks)
            )
        return self._stored[weight]


def _scales_of(rows: Floats) -> Floats:
    scales: Floats = np.maximum(np.abs(rows).max(axis=1) / np.float32(127), _SMALLEST_SCALE)
    return scales


def _quantize(weight: Weight) -> Iterator[NDArray[Any]]:
    for rows in weight.blocks():
        yield np.rint(rows / _scales_of(rows)[:, None])
