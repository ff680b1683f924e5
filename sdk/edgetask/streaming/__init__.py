"""Frames read on one thread while a model runs on another."""

from edgetask.streaming.frames import FrameSource
from edgetask.streaming.stream import FrameStream

__all__ = ["FrameSource", "FrameStream"]
