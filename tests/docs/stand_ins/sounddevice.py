"""The blocking input stream of sounddevice, in a silent room."""

import contextlib
import time

import numpy as np


class InputStream(contextlib.nullcontext):
    def __init__(self, *, samplerate, channels):
        super().__init__(self)
        self._rate, self._channels = samplerate, channels

    def read(self, frames):
        time.sleep(frames / self._rate / 10)
        return np.zeros((frames, self._channels), np.float32), False
