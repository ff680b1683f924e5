"""The Task Library of tflite-support 0.4.4, on edgetask. See docs/migrating.md."""

from edgetask.compat.tflite_support import task

__all__ = ["task"]
