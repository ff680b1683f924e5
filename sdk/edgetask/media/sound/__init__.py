"""Sound files, arrays and live chunks in, a model's windows out."""

from edgetask.media.sound.samples import Block, Samples
from edgetask.media.sound.sources import SoundSource, read_clip, read_stream
from edgetask.media.sound.windows import Window, WindowSpec, cut_windows

__all__ = [
    "Block",
    "Samples",
    "SoundSource",
    "Window",
    "WindowSpec",
    "cut_windows",
    "read_clip",
    "read_stream",
]
