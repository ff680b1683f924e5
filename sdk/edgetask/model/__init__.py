"""The .tflite file: mapping, checking, reading and writing it."""

from edgetask.model.graph import Quantization, Tensor
from edgetask.model.model import Model
from edgetask.model.source import ModelSource

__all__ = ["Model", "ModelSource", "Quantization", "Tensor"]
