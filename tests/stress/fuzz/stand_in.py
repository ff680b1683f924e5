"""Takes the native runtime's place, so that tasks can be loaded and called on any model."""

import math
from types import SimpleNamespace

import numpy as np

from edgetask.errors import ModelError
from edgetask.runtime.memory import check_memory

_MAX_MEMORY = 1 << 20
_TYPES = {"float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool", "string"}


class StandInSession:
    """Gives outputs of the declared shapes, filled with 0, 0.5 and 1 in turn."""

    backend = SimpleNamespace(name="stand-in")
    delegate = "cpu"

    def __init__(self, model, *, threads=None, **_):
        check_memory(model, _MAX_MEMORY)
        model.check_structure()
        for tensor in model.inputs + model.outputs:
            absurd = len(tensor.shape) > 8 or math.prod(filter(None, tensor.shape)) > _MAX_MEMORY
            if absurd or tensor.dtype not in _TYPES:
                raise ModelError("A runtime would not get as far as this.")
        self.model, self.threads = model, threads or 1
        self.inputs, self.outputs = model.inputs, model.outputs

    def run(self, inputs):
        length = inputs[0].shape[-1] if inputs and inputs[0].ndim else 1
        return [_filled(tensor, length) for tensor in self.outputs]

    def check_open(self):
        pass

    def close(self):
        pass


def _filled(tensor, length):
    shape = list(tensor.shape)
    if tensor.signature[1:2] == (-1,):
        shape[1:2] = [length]
    values = (np.arange(math.prod(shape)) % 3 / 2).reshape(shape)
    return values.astype("S" if tensor.dtype == "string" else tensor.dtype)
