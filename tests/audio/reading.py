"""Shortcuts through the sound layer."""

import io

import numpy as np

from edgetask.media.sound import WindowSpec, cut_windows, read_clip, read_stream


def samples_of(source, sample_rate=None):
    return np.concatenate([block.samples for block in read_clip(source, sample_rate)])


def resample(samples, source_rate, target_rate, length=3000):
    """Mono sound at the new rate, put together again from its windows."""
    spec = WindowSpec(target_rate, 1, length, length)
    windows = list(cut_windows(read_stream(samples, source_rate), spec))
    whole = np.zeros(round(windows[-1].end * target_rate), np.float32)
    for window in windows:
        part = whole[round(window.start * target_rate) :][:length]
        part[:] = window.samples[: len(part), 0]
    return whole


class Pipe(io.RawIOBase):
    """Cannot seek, and gives at most `step` bytes a read."""

    def __init__(self, data, step=1001):
        self.data, self.step = io.BytesIO(data), step

    def readable(self):
        return True

    def read(self, size=-1):
        return self.data.read(size if size < 0 else min(size, self.step))
