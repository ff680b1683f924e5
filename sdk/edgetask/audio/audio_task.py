"""What all audio tasks share: the way from sound to the model's outputs, window by window."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.audio.audio_input import AudioInput
from edgetask.errors import InputError
from edgetask.media.sound import Block, Samples, SoundSource, Window, WindowSpec, cut_windows
from edgetask.media.sound.samples import MAX_CHANNELS
from edgetask.model import Tensor
from edgetask.options import check_many
from edgetask.task import Task

DEFAULT_OVERLAP = 0.5


class AudioTask(Task):
    modality = "audio"
    _input: AudioInput

    @property
    def input_spec(self) -> WindowSpec:
        """The model's `sample_rate` and `channels`, and the windows' `length` and `hop`."""
        return self._input.spec

    def _windows(self, blocks: Iterable[Block]) -> Iterator[Window]:
        self._session.check_open()
        return cut_windows(blocks, self._input.spec)

    def _infer(
        self,
        samples: Samples,
        position: int,
        output: Tensor,
        decode: Callable[[Sequence[NDArray[Any]]], NDArray[np.float32]],
    ) -> NDArray[np.float32]:
        """One decoded row for one window of length x channels."""
        outputs = self._session.run([self._input.prepare(samples)])
        rows = outputs[position]
        if rows.size <= output.size or rows.shape[-1] != output.size:
            return decode(outputs)
        # A model of free length, such as the original YAMNet, may give a row for each frame.
        decoded = [decode([row] * len(outputs)) for row in rows.reshape(-1, output.size)]
        mean: NDArray[np.float32] = np.mean(decoded, axis=0)
        return mean

    def describe(self) -> dict[str, Any]:
        spec = self._input.spec
        return {
            "sample_rate": spec.sample_rate,
            "channels": spec.channels,
            "window_seconds": spec.length / spec.sample_rate,
            "hop_seconds": spec.hop / spec.sample_rate,
        }


def check_clips(clips: Iterable[SoundSource], verb: str) -> Iterable[SoundSource]:
    """Refuse one clip where many are expected: its frames would pass for very short clips."""
    single = hasattr(clips, "read")
    if isinstance(clips, np.ndarray) and clips.dtype.kind in "fiu":
        single = clips.ndim < 2 or (clips.ndim == 2 and clips.shape[1] <= MAX_CHANNELS)
    if single:
        raise InputError(f"{verb}_many takes many clips, got one. For one clip, call {verb}.")
    return check_many(clips, verb)
